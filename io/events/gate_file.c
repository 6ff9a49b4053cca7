#include "io/events/gate_file.h"

#include "io/text/text_table.h"

#include <stdlib.h>

enum { TIME, AMPLITUDE };
static const double LATEST_S = 1e8;
/* No heart beats faster than the first, and few signals are sampled more slowly than the second. */
static const double SHORTEST_CYCLE_S = 0.06;
static const double LONGEST_SAMPLING_S = 0.25;

#define TIME_NAMES "time t timestamp onset"
#define AMPLITUDE_NAMES "amplitude signal value position displacement resp respiration respiratory"

static const struct text_column trigger_columns[] = {
    [TIME] = {TIME_NAMES " triggertime", "s", true}, [AMPLITUDE] = {AMPLITUDE_NAMES}, {0}};
static const struct text_column signal_columns[] = {
    [TIME] = {TIME_NAMES, "s", true}, [AMPLITUDE] = {AMPLITUDE_NAMES, NULL, true}, {0}};

/* A row with the time of the one before adds nothing. */
static bool add_sample(struct gating *gating, const double *row, struct error *error)
{
    if (!(fabs(row[TIME]) <= LATEST_S))
        return FAIL(error, ERROR_BAD_DATA,
                    "time is %g, but must be within %g s of the start of the scan", row[TIME],
                    LATEST_S);
    const int count = gating->sample_count;
    const double time_s = rounded_time_s(row[TIME]);
    const double before_s = count > 0 ? gating->samples[count - 1].time_s : -INFINITY;
    if (time_s <= before_s)
        return time_s == before_s ||
               FAIL(error, ERROR_BAD_DATA,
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

/* The samples of a waveform would pass for very regular triggers, and make all gates alike. */
static void warn_of_waveform(const struct gating *gating, bool has_more_columns,
                             const struct observer *observer)
{
    const int cycles = gating->sample_count - 1;
    const double mean_s = (gating->samples[cycles].time_s - gating->samples->time_s) / cycles;
    if (mean_s < (has_more_columns ? LONGEST_SAMPLING_S : SHORTEST_CYCLE_S))
        observer_remark(observer, REMARK_WARNING,
                        "%s has a row every %.3g s, and each is taken as a trigger; if it is a "
                        "waveform, keep one row for each cycle, or give it as gates.signal",
                        gating->name, mean_s);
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
    const double *row = NULL;
    bool read = true;
    while (read && (read = text_table_next(table, &row, error)) && row)
        read = add_sample(gating, row, error) || text_table_blame(table, error);
    read = read && (gating->sample_count > 1 ||
                    FAIL(error, ERROR_BAD_DATA, "%s has one time, and gates need two at least",
                         gating->name));
    if (read && by_phase)
        warn_of_waveform(gating, *ignored || text_table_has(table, AMPLITUDE), observer);
    text_table_close(table);
    return read;
}
