#include "io/report/chart.h"

#include "io/report/ticks.h"

/* The figure, and the plot within it, in SVG units. */
enum { WIDTH = 440, HEIGHT = 250, LEFT = 66, RIGHT = 424, UPPER = 10, LOWER = 206 };
enum { MOST_MARKERS = 40 };

struct scale {
    double low, step;
    int steps;
    double from, to; /* where its ends are drawn */
};

/* Round ends that hold one coordinate of every point, and 0 in y; no steps without points. */
static struct scale fit_scale(const struct chart *chart, int coordinate, double from, double to)
{
    double low = INFINITY;
    double high = -INFINITY;
    bool is_count = coordinate == 0;
    for (int s = 0; s < chart->series_count; s++)
        for (int i = 0; i < chart->series[s].count; i++) {
            const double value = chart->series[s].points[i][coordinate];
            low = MIN(low, value);
            high = MAX(high, value);
            is_count &= value == round(value);
        }
    if (coordinate == 1 && low <= high) {
        low = MIN(low, 0);
        high = MAX(high, 0);
    }
    if (high - low <= 1e-9 * fabs(high) + 1e-30)
        high += MAX(1, fabs(high));
    if (!isfinite(high - low))
        return (struct scale){0};

    const double step = MAX(ticks_round_step((high - low) / 3.2), is_count ? 1 : 0);
    const double first = floor(low / step + 0.02); /* a hair's overhang is not worth a step */
    return (struct scale){first * step, step, (int)(ceil(high / step - 0.02) - first), from, to};
}

static double place(const struct scale *scale, double value)
{
    return scale->from +
           (scale->to - scale->from) * (value - scale->low) / (scale->steps * scale->step);
}

/* The value of a tick, with no rounding error left at zero. */
static double tick_value(const struct scale *scale, int tick)
{
    return (round(scale->low / scale->step) + tick) * scale->step;
}

static void write_axes(const struct chart *chart, const struct scale *x, const struct scale *y,
                       FILE *stream)
{
    for (int tick = 0; tick <= x->steps; tick++)
        fprintf(stream, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                place(x, tick_value(x, tick)), LOWER + 17, ticks_label(tick_value(x, tick)).text);
    for (int tick = 0; tick <= y->steps; tick++) {
        const double value = tick_value(y, tick);
        fprintf(stream,
                "<path class='%s' d='M%d %.1fH%d'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n",
                value == 0 ? "zero" : "rule", LEFT, place(y, value), RIGHT, LEFT - 7,
                place(y, value) + 4, ticks_label(value).text);
    }
    fprintf(stream,
            "<text x='%d' y='%d' text-anchor='middle'>%s</text>"
            "<text transform='translate(12 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
            (LEFT + RIGHT) / 2, HEIGHT - 6, chart->x_label, (UPPER + LOWER) / 2, chart->y_label);
}

static void write_class(const struct chart *chart, int index, FILE *stream)
{
    if (chart->series[index].style == SERIES_TRUTH)
        fputs("class='truth'", stream);
    else
        fprintf(stream, "class='series%d'", index);
}

static void write_series(const struct chart *chart, int index, const struct scale *x,
                         const struct scale *y, FILE *stream)
{
    const struct series *series = &chart->series[index];
    fputs("<g ", stream);
    write_class(chart, index, stream);
    fputs("><polyline points='", stream);
    for (int i = 0; i < series->count; i++)
        fprintf(stream, "%.1f,%.1f ", place(x, series->points[i][0]),
                place(y, series->points[i][1]));
    fputs("'/>", stream);
    const bool has_markers = series->style == SERIES_MARKERS && series->count <= MOST_MARKERS;
    for (int i = 0; has_markers && i < series->count; i++)
        fprintf(stream, "<circle cx='%.1f' cy='%.1f' r='3.2'/>", place(x, series->points[i][0]),
                place(y, series->points[i][1]));
    fputs("</g>\n", stream);
}

void report_write_chart(const struct chart *chart, FILE *stream)
{
    const struct scale x = fit_scale(chart, 0, LEFT, RIGHT);
    const struct scale y = fit_scale(chart, 1, LOWER, UPPER);
    if (x.steps == 0 || y.steps == 0)
        return;

    fprintf(stream, "<figure class='chart'><figcaption><b>%s</b>", chart->title);
    for (int s = 0; chart->series_count > 1 && s < chart->series_count; s++) {
        fputs("<span><i ", stream);
        write_class(chart, s, stream);
        fprintf(stream, "></i>%s</span>", chart->series[s].name);
    }
    fprintf(stream, "</figcaption>\n<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>\n", WIDTH,
            HEIGHT, chart->title);
    write_axes(chart, &x, &y, stream);
    for (int s = chart->series_count - 1; s >= 0; s--)
        write_series(chart, s, &x, &y, stream);
    fputs("</svg></figure>\n", stream);
}
