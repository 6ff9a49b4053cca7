#include "io/report/lettering.h"

#include <stdlib.h>

#define PIXELS_PER_UNIT (LETTERING_HEIGHT / 10.0)
static const double LETTER_GAP = 2.4;
static const double SPACE_WIDTH = 2;

/* Capitals are 10 units high and small letters 7, with y up from the baseline. The commands are:
 *   M x y    move         O x y a b from to    move to the start of an elliptic arc, and draw it
 *   L x y    draw a line  A x y a b from to    draw a line to its start instead
 * An arc has the center (x, y) and the half axes a and b, and its ends are in degrees. */
static const char *const glyphs[128] = {
    ['0'] = "O2.8 5 2.8 5 0 360",
    ['1'] = "M0.8 8L3.2 10L3.2 0M5.2 0",
    ['2'] = "O2.7 7.4 2.6 2.6 160 -35L0 0L5.6 0",
    ['3'] = "O2.7 7.7 2.5 2.3 150 -90A2.7 2.7 2.9 2.7 90 -155",
    ['4'] = "M4.4 0L4.4 10L0 2.8L6 2.8",
    ['5'] = "M5 10L0.9 10A2.6 3.2 3 3.2 130 -145",
    ['6'] = "O2.8 3.1 2.8 3.1 0 360O4.4 3.1 4.4 6.9 180 88",
    ['7'] = "M0 10L5.6 10L1.8 0",
    ['8'] = "O2.8 7.7 2.4 2.3 0 360O2.8 2.7 2.8 2.7 0 360",
    ['9'] = "O2.8 6.9 2.8 3.1 0 360O1.2 6.9 4.4 6.9 0 -92",
    ['+'] = "M0 4.5L6 4.5M3 1.5L3 7.5",
    ['-'] = "M0 4.3L4 4.3",
    ['='] = "M0 3L6 3M0 6L6 6",
    ['.'] = "O0.3 0.2 0.2 0.2 0 360",
    [','] = "M0.7 0.5L0 -1.8",
    ['/'] = "M0 -1L3.6 10",
    ['%'] = "M1.5 0L7.5 10O1.7 7.8 1.7 2.2 0 360O7.3 2.2 1.7 2.2 0 360",
    ['('] = "O5 4 5 7.5 120 240",
    [')'] = "O-2.5 4 5 7.5 60 -60",
    ['a'] = "O3 3.5 3 3.5 0 360M6 7L6 0",
    ['b'] = "O3 3.5 3 3.5 0 360M0 10L0 0",
    ['c'] = "O3 3.5 3 3.5 45 315",
    ['d'] = "O3 3.5 3 3.5 0 360M6 10L6 0",
    ['e'] = "M0 3.7A3 3.5 3 3.5 3 320",
    ['f'] = "M1.2 0A3.2 8 2 2 180 80M0 7L3.4 7",
    ['g'] = "O3 3.5 3 3.5 0 360M6 7A3.1 -0.3 2.9 2.7 0 -145",
    ['h'] = "M0 10L0 0O2.6 4.4 2.6 2.6 180 0L5.2 0",
    ['i'] = "M0.2 7L0.2 0O0.2 9.8 0.2 0.2 0 360",
    ['j'] = "M1.5 7A0 -1.5 1.5 1.5 0 -90O1.5 9.8 0.2 0.2 0 360",
    ['k'] = "M0 10L0 0M4.4 7L0 2.8M1.6 4.2L4.8 0",
    ['l'] = "M0.2 10L0.2 0",
    ['m'] = "M0 7L0 0O2.2 4.8 2.2 2.2 180 0L4.4 0O6.6 4.8 2.2 2.2 180 0L8.8 0",
    ['n'] = "M0 7L0 0O2.6 4.4 2.6 2.6 180 0L5.2 0",
    ['o'] = "O3.1 3.5 3.1 3.5 0 360",
    ['p'] = "O3 3.5 3 3.5 0 360M0 7L0 -3",
    ['q'] = "O3 3.5 3 3.5 0 360M6 7L6 -3",
    ['r'] = "M0 7L0 0O2.8 4.2 2.8 2.8 180 85",
    ['s'] = "O2.3 5.3 2.1 1.7 30 260A2.3 1.8 2.3 1.8 80 -155",
    ['t'] = "M1.2 9A2.8 1.6 1.6 1.6 180 290M0 7L3.4 7",
    ['u'] = "M0 7A2.6 2.6 2.6 2.6 180 360M5.2 7L5.2 0",
    ['v'] = "M0 7L2.7 0L5.4 7",
    ['w'] = "M0 7L2 0L4.2 7L6.4 0L8.4 7",
    ['x'] = "M0 7L5 0M0 0L5 7",
    ['y'] = "M0 7L2.8 0M5.4 7L1.7 -3L0.5 -3",
    ['z'] = "M0.2 7L5 7L0 0L5 0",
    ['A'] = "M0 0L3.8 10L7.6 0M1.2 3L6.4 3",
    ['B'] = "M0 0L0 10A3.2 7.7 2.5 2.3 90 -90L0 5.4A3.4 2.7 2.8 2.7 90 -90L0 0",
    ['C'] = "O4.4 5 4.4 5 45 315",
    ['D'] = "M0 0L0 10A2.6 5 4.6 5 90 -90L0 0",
    ['E'] = "M5.6 10L0 10L0 0L5.6 0M0 5.2L5 5.2",
    ['F'] = "M5.6 10L0 10L0 0M0 5.2L5 5.2",
    ['G'] = "O4.4 5 4.4 5 45 355L5 4.6",
    ['H'] = "M0 0L0 10M6.8 0L6.8 10M0 5.2L6.8 5.2",
    ['I'] = "M0.2 0L0.2 10",
    ['J'] = "M4.4 10A2.2 2.4 2.2 2.4 0 -170",
    ['K'] = "M0 0L0 10M6 10L0 3.8M2 5.8L6.4 0",
    ['L'] = "M0 10L0 0L5.2 0",
    ['M'] = "M0 0L0 10L4.2 1L8.4 10L8.4 0",
    ['N'] = "M0 0L0 10L6.8 0L6.8 10",
    ['O'] = "O4.4 5 4.4 5 0 360",
    ['P'] = "M0 0L0 10A3.2 7.1 2.8 2.9 90 -90L0 4.2",
    ['Q'] = "O4.4 5 4.4 5 0 360M5.2 2.4L8.4 -1",
    ['R'] = "M0 0L0 10A3.2 7.3 2.8 2.7 90 -90L0 4.6M3.2 4.6L6.2 0",
    ['S'] = "O3.1 7.6 2.8 2.4 30 260A3.1 2.6 3.1 2.6 80 -155",
    ['T'] = "M0 10L7 10M3.5 10L3.5 0",
    ['U'] = "M0 10A3.4 3.4 3.4 3.4 180 360L6.8 10",
    ['V'] = "M0 10L3.8 0L7.6 10",
    ['W'] = "M0 10L2.6 0L5.4 10L8.2 0L10.8 10",
    ['X'] = "M0 10L7 0M0 0L7 10",
    ['Y'] = "M0 10L3.6 4.4L7.2 10M3.6 4.4L3.6 0",
    ['Z'] = "M0.2 10L6.6 10L0 0L6.8 0",
};

struct plotter {
    struct canvas *canvas; /* NULL to measure only */
    double left, baseline; /* the glyph's origin, in pixels */
    double x, y;
    double width; /* the largest x so far */
};

static void plot(struct plotter *plotter, double x, double y, bool is_down)
{
    static const struct pen pen = {.width = 1.5, .gray = 225};
    if (is_down && plotter->canvas)
        canvas_line(plotter->canvas, &pen, plotter->left + PIXELS_PER_UNIT * plotter->x,
                    plotter->baseline - PIXELS_PER_UNIT * plotter->y,
                    plotter->left + PIXELS_PER_UNIT * x, plotter->baseline - PIXELS_PER_UNIT * y);
    plotter->x = x;
    plotter->y = y;
    plotter->width = MAX(plotter->width, x);
}

static void plot_arc(struct plotter *plotter, const double arc[6], bool is_joined)
{
    enum { STEPS = 24 };
    for (int step = 0; step <= STEPS; step++) {
        const double angle = (arc[4] + (arc[5] - arc[4]) * step / STEPS) * M_PI / 180;
        plot(plotter, arc[0] + arc[2] * cos(angle), arc[1] + arc[3] * sin(angle),
             is_joined || step > 0);
    }
}

static void plot_glyph(struct plotter *plotter, const char *path)
{
    while (*path) {
        const char command = *path++;
        const bool is_arc = command == 'O' || command == 'A';
        double numbers[6];
        for (int i = 0; i < (is_arc ? 6 : 2); i++) {
            char *end = NULL;
            numbers[i] = strtod(path, &end);
            path = end;
        }
        if (is_arc)
            plot_arc(plotter, numbers, command == 'A');
        else
            plot(plotter, numbers[0], numbers[1], command == 'L');
    }
}

/* Returns where the text ends. */
static double plot_text(struct canvas *canvas, double left, double baseline, const char *text)
{
    for (; *text; text++) {
        const unsigned char code = *text;
        const char *path = code < COUNT_OF(glyphs) ? glyphs[code] : NULL;
        struct plotter plotter = {canvas, left, baseline, .width = path ? 0 : SPACE_WIDTH};
        plot_glyph(&plotter, path ? path : "");
        left += PIXELS_PER_UNIT * (plotter.width + LETTER_GAP);
    }
    return left;
}

void lettering_draw(struct canvas *canvas, double left, double baseline, const char *text)
{
    plot_text(canvas, left, baseline, text);
}

double lettering_width(const char *text)
{
    return plot_text(NULL, 0, 0, text);
}
