#include "core/corrections/singles_table.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* A table without times follows the isotope's decay in so many spans. */
enum { DECAY_SPANS = 4096 };

static int detector_of(const struct singles_table *table, const struct detector_cells *cells,
                       int cell)
{
    return table->detectors == SINGLES_OF_BLOCKS ? cells_block(cells, cell)
                                                 : cell % table->detector_count;
}

int singles_table_span_at(const struct singles_table *table, double time_s)
{
    return last_begun(&table->spans->start_s, sizeof *table->spans, table->span_count, time_s);
}

static int compare_spans(const void *first, const void *second)
{
    const struct singles_span *a = first;
    const struct singles_span *b = second;
    return (a->start_s > b->start_s) - (a->start_s < b->start_s);
}

/* Detectors mostly share their times, so a time that the detector before had is not listed again.
 */
static bool list_changes(struct singles_table *table, struct error *error)
{
    struct singles_span *spans = table->spans = memory_allocate(table->count, sizeof *spans, error);
    if (!spans)
        return false;
    const size_t stride = table->firsts[1];
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        if (i < stride || table->steps[i].time_s != table->steps[i - stride].time_s)
            spans[count++] = (struct singles_span){.start_s = table->steps[i].time_s, .scale = 1};
    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || spans[i].start_s > spans[table->span_count - 1].start_s)
            spans[table->span_count++] = spans[i];
    return true;
}

static bool list_decay(struct singles_table *table, struct isotope isotope, const double scan_s[2],
                       struct error *error)
{
    table->span_count = isotope_decays(isotope) && scan_s[1] > scan_s[0] ? DECAY_SPANS : 1;
    table->spans = memory_allocate(table->span_count, sizeof *table->spans, error);
    const double span_s = (scan_s[1] - scan_s[0]) / table->span_count;
    const double first = table->span_count == 1
                             ? 1
                             : DECAY_SPANS * isotope_exposure_s(isotope, span_s) /
                                   isotope_exposure_s(isotope, scan_s[1] - scan_s[0]);
    for (int i = 0; table->spans && i < table->span_count; i++)
        table->spans[i] = (struct singles_span){
            .start_s = scan_s[0] + i * span_s,
            .scale = first * exp(-isotope_decay_per_s(isotope) * i * span_s),
        };
    return table->spans;
}

static void add_up_spans(struct singles_table *table)
{
    struct singles_span *spans = table->spans;
    for (size_t i = 0; i < table->count; i++) {
        const struct singles_step *step = &table->steps[i];
        if (i == table->firsts[step->detector])
            spans[0].total_per_s += step->per_s;
        else
            spans[singles_table_span_at(table, step->time_s)].total_per_s +=
                (double)step->per_s - step[-1].per_s;
    }
    double total_per_s = 0;
    for (int i = 0; i < table->span_count; i++) {
        total_per_s += spans[i].total_per_s;
        spans[i].total_per_s = spans[i].scale * fmax(total_per_s, 0);
    }
}

bool singles_table_prepare(struct singles_table *table, struct isotope isotope,
                           const double scan_s[2], struct error *error)
{
    table->firsts = memory_allocate(table->detector_count + 1, sizeof *table->firsts, error);
    if (!table->firsts)
        return false;
    for (size_t i = 0; i < table->count; i++)
        table->firsts[table->steps[i].detector + 1] = i + 1;
    if (!(singles_table_has_times(table) ? list_changes(table, error)
                                         : list_decay(table, isotope, scan_s, error)))
        return false;
    add_up_spans(table);
    return true;
}

/* The spans that a frame meets, with a value for each and one more. */
struct course {
    int first, count;
    double *values;
};

static void add_seconds(const struct singles_table *table, const struct frame *frame,
                        struct time_interval stay, struct course *course)
{
    const int first = MAX(singles_table_span_at(table, stay.start_s), course->first);
    const int last =
        MIN(singles_table_span_at(table, stay.end_s), course->first + course->count - 1);
    for (int span = first; span <= last; span++) {
        const double from_s = span == first ? stay.start_s : table->spans[span].start_s;
        const double to_s = span == last ? stay.end_s : table->spans[span + 1].start_s;
        course->values[span - course->first] +=
            frame_seconds_before(frame, to_s) - frame_seconds_before(frame, from_s);
    }
}

/* Gives each span the seconds that it shares with the frame and the pose group. */
static bool time_spans(const struct singles_table *table, const struct frame *frame,
                       const struct frame_motion *motion, int pose_group, struct course *course,
                       struct error *error)
{
    const double *covered_s = frame->covered_s;
    course->first = singles_table_span_at(table, covered_s[0]);
    course->count = singles_table_span_at(table, covered_s[1]) - course->first + 1;
    course->values = memory_allocate(course->count + 1, sizeof *course->values, error);
    const int poses = motion ? motion->pose_count : 0;
    for (int pose = 0; course->values && pose < MAX(poses, 1); pose++) {
        const struct time_interval stay = {
            pose > 0 ? motion->poses[pose].time_s : covered_s[0],
            pose + 1 < poses ? motion->poses[pose + 1].time_s : covered_s[1],
        };
        if (poses == 0 || motion->group_of_pose[pose] == pose_group)
            add_seconds(table, frame, stay, course);
    }
    return course->values;
}

/* Turns the seconds into the sum of the weights before each span. Returns the integral of the
 * square of the scanner's rate. */
static double weigh_spans(const struct singles_table *table, struct course *course)
{
    double weight = 0;
    double square = 0;
    for (int i = 0; i < course->count; i++) {
        const struct singles_span *span = &table->spans[course->first + i];
        const double singles = course->values[i] * span->total_per_s;
        course->values[i] = weight;
        weight += singles * span->scale;
        square += singles * span->total_per_s;
    }
    course->values[course->count] = weight;
    return square;
}

static double weighted_sum(const struct singles_table *table, int detector,
                           const struct course *course)
{
    const struct singles_step *step = &table->steps[table->firsts[detector]];
    const struct singles_step *const end = &table->steps[table->firsts[detector + 1]];
    step += last_begun(&step->time_s, sizeof *step, (int)(end - step),
                       table->spans[course->first].start_s);
    double sum = 0;
    for (int from = 0, to; from < course->count; from = to, step++) {
        to = step + 1 < end
                 ? MIN(singles_table_span_at(table, step[1].time_s) - course->first, course->count)
                 : course->count;
        sum += step->per_s * (course->values[to] - course->values[from]);
    }
    return sum;
}

bool singles_table_factors(const struct singles_table *table, const struct detector_cells *cells,
                           const struct frame *frame, const struct frame_motion *motion,
                           int pose_group, float *factors, struct error *error)
{
    struct course course = {0};
    double *values = memory_allocate(table->detector_count, sizeof *values, error);
    const bool done = values && time_spans(table, frame, motion, pose_group, &course, error);
    if (done) {
        const double square = weigh_spans(table, &course);
        const double scale = square > 0 ? sqrt(1e-12 * cells->scanner->window_ps / square) : 0;
        for (int cell = 0; cell < cells->count; cell++)
            values[detector_of(table, cells, cell)] += cells_exposure(cells, cell);
        for (int detector = 0; detector < table->detector_count; detector++)
            if (values[detector] > 0)
                values[detector] =
                    scale * weighted_sum(table, detector, &course) / values[detector];
        for (int cell = 0; cell < cells->count; cell++)
            factors[cell] = (float)values[detector_of(table, cells, cell)];
    }
    free(course.values);
    free(values);
    return done;
}

void singles_table_free(struct singles_table *table)
{
    free(table->steps);
    free(table->spans);
    free(table->firsts);
    free(table->frame_randoms);
    *table = (struct singles_table){0};
}
