#include "app/registration/track_picture.h"

#include "io/corrections/pose_writer.h"
#include "io/report/lettering.h"
#include "io/report/ticks.h"

#include <stdlib.h>

enum { WIDTH = 1100, LEFT = 160, RIGHT = 1070, UPPER = 44, PANEL = 110, GAP = 16, FOOTER = 50 };
enum { LOWER = UPPER + POSE_TABLE_VALUES * (PANEL + GAP) - GAP, TIME_TICKS = 6 };

static const char *const labels[POSE_TABLE_VALUES] = {"x (mm)",   "y (mm)",   "z (mm)",
                                                      "rx (deg)", "ry (deg)", "rz (deg)"};
static const struct pen rule_pen = {.width = 1, .gray = 75};
static const struct pen trace_pen = {.width = 2, .gray = 255};
static const struct color panel_color = {32, 34, 42};
static const struct color doubt_color = {110, 30, 20};

static double value_of(const struct track *track, int frame, int column)
{
    double values[POSE_TABLE_VALUES];
    pose_table_values(&track->motion.poses[frame].pose, values);
    return values[column];
}

static double place_of(const struct track *track, double frame)
{
    return LEFT + (RIGHT - LEFT) * frame / track->motion.count;
}

static void paint_panels(struct canvas *canvas, double left, double right, struct color color)
{
    for (int y = UPPER; y < LOWER; y++)
        for (int x = (int)left; (y - UPPER) % (PANEL + GAP) < PANEL && x < right; x++)
            canvas->pixels[y * WIDTH + x] = color;
}

static void draw_background(struct canvas *canvas, const struct track *track)
{
    paint_panels(canvas, LEFT, RIGHT, panel_color);
    bool has_doubts = false;
    for (int frame = 0; frame < track->motion.count; frame++)
        if (track->grades[frame] != GRADE_GOOD) {
            has_doubts = true;
            paint_panels(canvas, place_of(track, frame), place_of(track, frame + 1), doubt_color);
        }
    lettering_draw(
        canvas, LEFT, UPPER - 18,
        has_doubts
            ? "Pose over time. Red frames have few events or a sudden move, or did not settle."
            : "Pose over time");
}

static void draw_time_axis(struct canvas *canvas, const struct track *track, double interval_s)
{
    const double start_s = track->motion.poses->time_s;
    const double length_s = track->motion.count * interval_s;
    const double step_s = ticks_round_step(length_s / TIME_TICKS);
    for (int tick = 0; tick < 3 * TIME_TICKS; tick++) {
        const double time_s = (ceil(start_s / step_s) + tick) * step_s;
        const double x = place_of(track, (time_s - start_s) / interval_s);
        if (x > RIGHT + 1)
            break;
        const struct tick_label label = ticks_label(time_s);
        for (int upper = UPPER; upper < LOWER; upper += PANEL + GAP)
            canvas_line(canvas, &rule_pen, x, upper, x, upper + PANEL);
        lettering_draw(canvas, x - lettering_width(label.text) / 2, LOWER + 22, label.text);
    }
    lettering_draw(canvas, 0.5 * (LEFT + RIGHT - lettering_width("time (s)")), LOWER + 42,
                   "time (s)");
}

static void draw_panel(struct canvas *canvas, const struct track *track, int column)
{
    /* At least a unit each way, so that a still head looks still. */
    double low = -1;
    double high = 1;
    for (int frame = 0; frame < track->motion.count; frame++) {
        low = fmin(low, value_of(track, frame, column));
        high = fmax(high, value_of(track, frame, column));
    }
    const double step = ticks_round_step((high - low) / 2);
    const double margin = 0.12 * (high - low);
    low -= margin;
    high += margin;
    const int lower = UPPER + column * (PANEL + GAP) + PANEL;
    const double per_unit = PANEL / (high - low);
    for (int tick = (int)ceil(low / step); tick * step <= high; tick++) {
        const double y = lower - per_unit * (tick * step - low);
        const struct tick_label label = ticks_label(tick * step);
        canvas_line(canvas, &rule_pen, LEFT - 4, y, RIGHT, y);
        lettering_draw(canvas, LEFT - 10 - lettering_width(label.text), y + 0.5 * LETTERING_HEIGHT,
                       label.text);
    }
    lettering_draw(canvas, 12, lower - 0.5 * (PANEL - LETTERING_HEIGHT), labels[column]);
    for (int frame = 0; frame < track->motion.count; frame++) {
        const double x = place_of(track, frame);
        const double y = lower - per_unit * (value_of(track, frame, column) - low);
        const double before = lower - per_unit * (value_of(track, MAX(frame - 1, 0), column) - low);
        canvas_line(canvas, &trace_pen, x, before, x, y);
        canvas_line(canvas, &trace_pen, x, y, place_of(track, frame + 1), y);
    }
}

bool track_picture_write(const char *path, const struct track *track, double interval_s,
                         struct error *error)
{
    struct canvas canvas;
    if (!canvas_create(&canvas, WIDTH, LOWER + FOOTER, error))
        return false;
    draw_background(&canvas, track);
    draw_time_axis(&canvas, track, interval_s);
    for (int column = 0; column < POSE_TABLE_VALUES; column++)
        draw_panel(&canvas, track, column);
    const bool written = canvas_write(&canvas, path, error);
    free(canvas.pixels);
    return written;
}
