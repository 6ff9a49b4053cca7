/* The color scale of every picture: from black through violet and orange to pale yellow, with
 * lightness that rises evenly, so that it also reads in gray and without color vision. */
#ifndef PETREL_IO_REPORT_COLOR_MAP_H
#define PETREL_IO_REPORT_COLOR_MAP_H

#include <stdint.h>

struct color {
    uint8_t red, green, blue; /* sRGB */
};

/* `level` runs from 0 to 1, and is clamped to that. */
struct color color_map(double level);

#endif
