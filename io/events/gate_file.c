#include "io/events/gate_file.h"

#include "io/text/text_table.h"

#include <stdlib.h>

enum { TIME, AMPLITUDE };
static const double LATEST_S = 1e8;
/* No heart beats faster than the first, and few signals are sampled more slowly than the second. */
static const double SHORTEST_CYCLE_S = 0.06;
static const double LONGEST_SAMPLING_S = 0.26;
/* Steps that differ by less than this share are a clock's, and not a body's. */
static const double EVEN_SHARE = 0.02;
/* So few rows may be lost to repeated times, and a breath hardly moves in so short a step. */
static const double RARE_SHARE = 0.01;
static const double FINE_STEP_S = 0.05;
static const double MOST_FLAGGED_SHARE = 0.7;
enum { WATCHED_CELLS = 16 };

#define TIME_NAMES "time t timestamp onset"
#define AMPLITUDE_NAMES "amplitude signal value position displacement resp respiration respiratory"

static const struct text_column trigger_columns[] = {
    [TIME] = {TIME_NAMES " triggertime", "s", true}, [AMPLITUDE] = {AMPLITUDE_NAMES}, {0}};
static const struct text_column signal_columns[] = {
    [TIME] = {TIME_NAMES, "s", true}, [AMPLITUDE] = {AMPLITUDE_NAMES, NULL, true}, {0}};

/* A column that may flag some rows: it is empty or 0, or else has one value. */
struct flag {
    double value;
    bool varies, is_up;
    int rises, ups;
};

struct reading {
    struct gating *gating;
    size_t repeats; /* rows with the time of the one before; of a signal, with another value */
    struct flag flags[WATCHED_CELLS];
};

static void note_repeat(struct reading *reading, struct gate_sample *kept, double amplitude)
{
    if (!isfinite(kept->amplitude))
        kept->amplitude = amplitude;
    reading->repeats += reading->gating->kind == GATES_BY_PHASE ||
                        (isfinite(amplitude) && amplitude != kept->amplitude);
}

static bool add_sample(struct reading *reading, const double *row, struct error *error)
{
    struct gating *gating = reading->gating;
    if (!(fabs(row[TIME]) <= LATEST_S))
        return FAIL(error, ERROR_BAD_DATA,
                    "time is %g, but must be within %g s of the start of the scan", row[TIME],
                    LATEST_S);
    const int count = gating->sample_count;
    const double time_s = rounded_time_s(row[TIME]);
    const double before_s = count > 0 ? gating->samples[count - 1].time_s : -INFINITY;
    if (time_s == before_s) {
        note_repeat(reading, &gating->samples[count - 1], row[AMPLITUDE]);
        return true;
    }
    if (time_s < before_s)
        return FAIL(error, ERROR_BAD_DATA,
                    "the time %.9g s is before the %.9g s of the row above; the times must rise, "
                    "and count from the start of the scan",
                    time_s, before_s);
    if (count == MAX_GATE_SAMPLES)
        return FAIL(error, ERROR_BAD_DATA, "there may be %d rows at most", MAX_GATE_SAMPLES);
    const bool full = (count & (count - 1)) == 0;
    struct gate_sample *samples =
        full ? reallocarray(gating->samples, 2 * count + 1, sizeof *samples) : gating->samples;
    if (!samples)
        return FAIL(error, ERROR_NO_MEMORY, "out of memory");
    gating->samples = samples;
    samples[gating->sample_count++] = (struct gate_sample){time_s, row[AMPLITUDE]};
    return true;
}

static void watch_flags(struct flag *flags, const struct text_table *table)
{
    for (int i = 0; i < MIN(text_table_header(table)->field_count, WATCHED_CELLS); i++) {
        struct flag *flag = &flags[i];
        const struct field cell = text_table_cell(table, i);
        double value = 0;
        if (flag->varies)
            continue;
        if (!field_number(cell, &value))
            value = cell.length > 0 ? *cell.text : 0;
        const bool is_up = value != 0 && !isnan(value);
        flag->varies = is_up && flag->rises > 0 && value != flag->value;
        flag->rises += is_up && !flag->is_up;
        flag->ups += is_up;
        flag->is_up = is_up;
        flag->value = is_up ? value : flag->value;
    }
}

/* One that is nearly always up marks the rows that are valid. */
static bool marks_triggers(const struct flag *flag, int rows)
{
    return !flag->varies && flag->rises > 1 && flag->ups < MOST_FLAGGED_SHARE * rows;
}

static double step_s(const struct gating *gating, int to)
{
    return gating->samples[to].time_s - gating->samples[to - 1].time_s;
}

static double mean_step_s(const struct gating *gating)
{
    const int steps = gating->sample_count - 1;
    return (gating->samples[steps].time_s - gating->samples->time_s) / steps;
}

/* Whether nine steps in ten are as long as the one before. */
static bool is_evenly_spaced(const struct gating *gating)
{
    int uneven = 0;
    for (int i = 2; i < gating->sample_count; i++)
        uneven += fabs(step_s(gating, i) / step_s(gating, i - 1) - 1) > EVEN_SHARE;
    return 10 * uneven < gating->sample_count;
}

/* The shortest step if all are multiples of it, as on a clock too coarse for the cycles; or 0. */
static double tick_s(const struct gating *gating)
{
    double shortest_s = INFINITY;
    for (int i = 1; i < gating->sample_count; i++)
        shortest_s = fmin(shortest_s, step_s(gating, i));
    for (int i = 1; i < gating->sample_count; i++)
        if (fabs(remainder(step_s(gating, i) / shortest_s, 1)) > 1e-4)
            return 0;
    return shortest_s;
}

/* Triggers that repeat are mere copies unless the clock is coarse, and even then they may be. */
static bool check_repeats(const struct reading *reading, const struct observer *observer,
                          struct error *error)
{
    const struct gating *gating = reading->gating;
    const size_t kept = gating->sample_count;
    const bool by_phase = gating->kind == GATES_BY_PHASE;
    const double clock_s = by_phase ? tick_s(gating) : mean_step_s(gating);
    if (clock_s == 0 || (double)reading->repeats <= fmax(RARE_SHARE * (double)kept, 1))
        return true;
    struct error doubt;
    error_set(&doubt, ERROR_BAD_DATA,
              "%s: %zu rows repeat the time of the row above%s, and cannot be used; if the times "
              "were rounded to steps of %.3g s, save them with more digits",
              gating->name, reading->repeats, by_phase ? "" : " with another amplitude", clock_s);
    if (!by_phase && clock_s > FINE_STEP_S && 2 * reading->repeats > kept) {
        *error = doubt;
        return false;
    }
    observer_remark(observer, REMARK_WARNING, "%s", doubt.message);
    return true;
}

/* The samples of a waveform would pass for very regular triggers, and make all gates alike. */
static bool check_triggers(const struct reading *reading, bool has_more_columns,
                           const struct observer *observer, struct error *error)
{
    const struct gating *gating = reading->gating;
    const double mean_s = mean_step_s(gating);
    for (int i = 0; i < WATCHED_CELLS; i++)
        if (marks_triggers(&reading->flags[i], gating->sample_count) &&
            (mean_s < LONGEST_SAMPLING_S || is_evenly_spaced(gating)))
            return FAIL(error, ERROR_BAD_DATA,
                        "%s has a row every %.3g s, and column %d flags some of them; keep only "
                        "the times of the triggers, one row for each cycle",
                        gating->name, mean_s, i + 1);
    if (mean_s < (has_more_columns ? LONGEST_SAMPLING_S : SHORTEST_CYCLE_S))
        observer_remark(observer, REMARK_WARNING,
                        "%s has a row every %.3g s, and each is taken as a trigger; if it is a "
                        "waveform, keep one row for each cycle, or give it as gates.signal",
                        gating->name, mean_s);
    return true;
}

/* Where most values stand alone, the rows between belong to a faster channel, and are no gaps. */
static bool drop_unsampled_rows(struct gating *gating, struct error *error)
{
    struct gate_sample *samples = gating->samples;
    int values = 0;
    int pairs = 0;
    for (int i = 0; i < gating->sample_count; i++) {
        values += isfinite(samples[i].amplitude) != 0;
        pairs += i > 0 && isfinite(samples[i].amplitude - samples[i - 1].amplitude);
    }
    if (values < 2)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s has an amplitude in %d of its rows, and gates need two at least",
                    gating->name, values);
    if (2 * pairs >= values)
        return true;
    int kept = 0;
    for (int i = 0; i < gating->sample_count; i++)
        if (isfinite(samples[i].amplitude))
            samples[kept++] = samples[i];
    gating->sample_count = kept;
    return true;
}

bool gate_file_read(struct gating *gating, const struct observer *observer, struct error *error)
{
    const bool by_phase = gating->kind == GATES_BY_PHASE;
    const char *const usual_names[] = {by_phase ? "time" : "time,amplitude", NULL};
    const struct text_layout layout = {
        .columns = by_phase ? trigger_columns : signal_columns,
        .usual_names = usual_names,
        .remedy = by_phase ? "start the table with the row: time"
                           : "start the table with the row: time, amplitude",
        .is_narrow = true,
        .columns_with_gaps = 1 << AMPLITUDE,
        .observer = observer,
    };
    struct text_table *table = text_table_open(gating->name, &layout, error);
    if (!table)
        return false;
    const char *ignored = text_table_ignored(table);
    if (*ignored)
        observer_remark(observer, REMARK_NOTE, "%s: ignoring the columns %s", gating->name,
                        ignored);
    struct reading reading = {.gating = gating};
    const double *row = NULL;
    bool read = true;
    while (read && (read = text_table_next(table, &row, error)) && row) {
        read = add_sample(&reading, row, error) || text_table_blame(table, error);
        if (by_phase)
            watch_flags(reading.flags, table);
    }
    read = read && (gating->sample_count > 1 ||
                    FAIL(error, ERROR_BAD_DATA, "%s has one time, and gates need two at least",
                         gating->name));
    const bool has_more_columns = *ignored || text_table_has(table, AMPLITUDE);
    read = read &&
           (by_phase ? check_triggers(&reading, has_more_columns, observer, error)
                     : drop_unsampled_rows(gating, error)) &&
           check_repeats(&reading, observer, error);
    text_table_close(table);
    return read;
}
