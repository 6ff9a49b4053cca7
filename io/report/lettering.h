/* Labels on a canvas, in pen strokes: compute nodes have no fonts. */
#ifndef PETREL_IO_REPORT_LETTERING_H
#define PETREL_IO_REPORT_LETTERING_H

#include "io/report/canvas.h"

enum { LETTERING_HEIGHT = 13 }; /* of a capital, in pixels */

/* Characters other than letters, digits and + - . , / = % ( ) leave a space. */
void lettering_draw(struct canvas *canvas, double left, double baseline, const char *text);

double lettering_width(const char *text);

#endif
