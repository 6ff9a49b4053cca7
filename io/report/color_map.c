#include "io/report/color_map.h"

#include "core/base/maths.h"

static uint8_t encode_srgb(double linear)
{
    linear = CLAMP(linear, 0, 1);
    const double encoded =
        linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
    return (uint8_t)lround(255 * encoded);
}

static double cube(double value)
{
    return value * value * value;
}

/* Oklab is Björn Ottosson's color space in which equal steps look equal. */
static struct color from_oklab(double lightness, double a, double b)
{
    const double l = cube(lightness + 0.3963378 * a + 0.2158038 * b);
    const double m = cube(lightness - 0.1055613 * a - 0.0638542 * b);
    const double s = cube(lightness - 0.0894842 * a - 1.2914855 * b);
    return (struct color){encode_srgb(4.0767417 * l - 3.3077116 * m + 0.2309699 * s),
                          encode_srgb(-1.2684380 * l + 2.6097574 * m - 0.3413194 * s),
                          encode_srgb(-0.0041961 * l - 0.7034186 * m + 1.7076147 * s)};
}

struct color color_map(double level)
{
    level = level > 0 ? MIN(level, 1) : 0;
    /* A spiral whose chroma peaks halfway and stays within what a screen can show. */
    const double lightness = 0.15 + 0.83 * level;
    const double chroma = 0.02 + 0.05 * level + 0.54 * level * (1 - level);
    const double hue = (265 + 200 * level) * M_PI / 180;
    return from_oklab(lightness, chroma * cos(hue), chroma * sin(hue));
}
