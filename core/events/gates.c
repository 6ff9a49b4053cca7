#include "core/events/gates.h"

#include "core/base/memory.h"

#include <stdlib.h>

static const double USUAL_TOLERANCE = 0.25;
static const double NOTABLE_UNUSED_SHARE = 0.3;
static const double LEAST_SHARE_MET = 0.1;
/* A cycle is judged by this many on either side, or fewer near an end, so the rate may drift. */
enum { NEIGHBORS = 15, FEWEST_NEIGHBORS = 3 };

/* A signal is interpolated in pieces of about this length, and not across this many steps. */
static const double PIECE_S = 0.01;
static const double GAP_STEPS = 10;
enum { MOST_PIECES_IN_STEP = 16 };
/* Its usual range leaves out this share of the time at each end. */
static const double UNUSUAL_SHARE = 0.05;
/* It drifts if it keeps turning, yet stays away from each outer quarter for this share of the time.
 * Noise makes no turns, as it is smoothed and must go back by a share of the quartiles' gap. */
static const double LONG_ABSENCE_SHARE = 0.25;
static const double SMOOTHING_S = 0.2, TURN_SHARE = 0.2;
enum { FEWEST_TURNS = 10 };

struct cutter {
    struct gates *gates;
    const struct gating *gating;
    const struct gated_scan *scan;
    double tolerance;
};

/* A gate holds whole ticks, so its duration must too. */
static double next_tick_s(const struct gated_scan *scan, double time_s)
{
    if (scan->tick_s == 0)
        return rounded_time_s(time_s);
    const double ticks = ceil((time_s - scan->first_tick_s) / scan->tick_s - 1e-6);
    return rounded_time_s(scan->first_tick_s + ticks * scan->tick_s);
}

static bool add_to_gate(const struct cutter *cutter, int gate, struct time_interval span,
                        struct error *error)
{
    return time_set_add(&cutter->gates->sets[gate],
                        (struct time_interval){next_tick_s(cutter->scan, span.start_s),
                                               next_tick_s(cutter->scan, span.end_s)},
                        error);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of the steps from one sample to the next, for the samples from `first` to before `end`. */
static double median_step_s(const struct gating *gating, int first, int end, double *room)
{
    const int count = end - first;
    for (int i = 0; i < count; i++)
        room[i] = gating->samples[first + i + 1].time_s - gating->samples[first + i].time_s;
    qsort(room, count, sizeof *room, compare_numbers);
    return 0.5 * (room[(count - 1) / 2] + room[count / 2]);
}

static bool is_regular(const struct cutter *cutter, int cycle, double length_s)
{
    double room[2 * NEIGHBORS + 1];
    const int cycles = cutter->gating->sample_count - 1;
    const int reach = CLAMP(MIN(cycle, cycles - 1 - cycle), FEWEST_NEIGHBORS, NEIGHBORS);
    const int first = MAX(MIN(cycle - reach, cycles - 2 * reach - 1), 0);
    const double usual_s =
        median_step_s(cutter->gating, first, MIN(first + 2 * reach + 1, cycles), room);
    return fabs(length_s - usual_s) <= cutter->tolerance * usual_s;
}

static bool cut_by_phase(const struct cutter *cutter, struct error *error)
{
    struct gates *gates = cutter->gates;
    const struct gate_sample *triggers = cutter->gating->samples;
    double sum_s = 0;
    gates->shortest_cycle_s = INFINITY;
    for (int i = 0; i + 1 < cutter->gating->sample_count; i++) {
        const struct time_interval cycle = {triggers[i].time_s, triggers[i + 1].time_s};
        const double length_s = cycle.end_s - cycle.start_s;
        if (time_set_seconds_in(cutter->scan->used, cycle) == 0)
            continue;
        if (!is_regular(cutter, i, length_s)) {
            gates->rejected_cycles++;
            continue;
        }
        gates->accepted_cycles++;
        sum_s += length_s;
        gates->shortest_cycle_s = fmin(gates->shortest_cycle_s, length_s);
        gates->longest_cycle_s = fmax(gates->longest_cycle_s, length_s);
        const double step_s = length_s / gates->count;
        for (int gate = 0; gate < gates->count; gate++) {
            const double end_s =
                gate + 1 < gates->count ? cycle.start_s + (gate + 1) * step_s : cycle.end_s;
            if (!add_to_gate(cutter, gate,
                             (struct time_interval){cycle.start_s + gate * step_s, end_s}, error))
                return false;
        }
    }
    gates->mean_cycle_s = sum_s / MAX(gates->accepted_cycles, 1);
    return true;
}

/* A stretch of the signal, so short that it has one amplitude. */
struct piece {
    struct time_interval span;
    double amplitude;
    double seconds; /* that are used */
    int gate;       /* -1: none */
};

/* Returns their number. `pieces` may be NULL. */
static size_t list_pieces(const struct cutter *cutter, double usual_step_s, struct piece *pieces)
{
    const struct gate_sample *from = cutter->gating->samples;
    const struct gate_sample *last = from + cutter->gating->sample_count - 1;
    /* An even number, so that half of a step goes with each of its samples. */
    const int parts =
        2 * (int)CLAMP(round(usual_step_s / (2 * PIECE_S)), 1, 0.5 * MOST_PIECES_IN_STEP);
    size_t count = 0;
    for (; from < last; from++) {
        const double step_s = from[1].time_s - from->time_s;
        const double rise = from[1].amplitude - from->amplitude;
        for (int i = 0; i < parts && isfinite(rise) && step_s <= GAP_STEPS * usual_step_s; i++) {
            const struct time_interval span = {
                from->time_s + step_s * i / parts,
                i + 1 < parts ? from->time_s + step_s * (i + 1) / parts : from[1].time_s};
            const double seconds = time_set_seconds_in(cutter->scan->used, span);
            if (seconds > 0 && pieces)
                pieces[count] =
                    (struct piece){span, from->amplitude + rise * (i + 0.5) / parts, seconds, -1};
            count += seconds > 0;
        }
    }
    return count;
}

static int compare_times(const void *a, const void *b)
{
    return compare_numbers(&((const struct piece *)a)->span.start_s,
                           &((const struct piece *)b)->span.start_s);
}

static int compare_amplitudes(const void *a, const void *b)
{
    const int order = compare_numbers(&((const struct piece *)a)->amplitude,
                                      &((const struct piece *)b)->amplitude);
    return order != 0 ? order : compare_times(a, b);
}

static double seconds_of(const struct piece *first, const struct piece *end)
{
    double seconds = 0;
    for (; first < end; first++)
        seconds += first->seconds;
    return seconds;
}

/* Of pieces in the order of amplitude: the one below which that share of the time is spent. */
static double quantile(const struct piece *pieces, size_t count, double share)
{
    double left_s = share * seconds_of(pieces, pieces + count);
    size_t i = 0;
    while (i + 1 < count && left_s > pieces[i].seconds)
        left_s -= pieces[i++].seconds;
    return pieces[i].amplitude;
}

/* The gates get equal times, as far as pieces of one amplitude can stay together. */
static void deal_pieces(const struct cutter *cutter, struct piece *pieces, size_t count)
{
    struct gates *gates = cutter->gates;
    const double low = quantile(pieces, count, UNUSUAL_SHARE);
    const double high = quantile(pieces, count, 1 - UNUSUAL_SHARE);
    const double margin = cutter->tolerance * (high - low);
    struct piece *first = pieces;
    struct piece *end = pieces + count;
    while (first < end && first->amplitude < low - margin)
        first++;
    while (end > first && end[-1].amplitude > high + margin)
        end--;
    const double total_s = seconds_of(first, end);
    double below_s = 0;
    int last_gate = -1;
    while (first < end) {
        struct piece *next = first + 1;
        while (next < end && next->amplitude == first->amplitude)
            next++;
        const double seconds = seconds_of(first, next);
        const int gate =
            MIN((int)((below_s + 0.5 * seconds) / total_s * gates->count), gates->count - 1);
        if (gate != last_gate)
            gates->amplitudes[gate][0] = first->amplitude;
        gates->amplitudes[gate][1] = first->amplitude;
        last_gate = gate;
        below_s += seconds;
        while (first < next)
            first++->gate = gate;
    }
}

/* Of pieces in the order of time. Shallow breaths or a short hold miss one quarter at most. */
static bool is_drifting(const struct piece *pieces, size_t count, const double quartiles[2])
{
    double away_s[2] = {0};
    double longest_s[2] = {0};
    double smooth = pieces->amplitude;
    double farthest = smooth;
    int turns = 0;
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        away_s[0] = piece->amplitude > quartiles[0] ? away_s[0] + piece->seconds : 0;
        away_s[1] = piece->amplitude < quartiles[1] ? away_s[1] + piece->seconds : 0;
        for (int side = 0; side < 2; side++)
            longest_s[side] = fmax(longest_s[side], away_s[side]);
        smooth += (piece->amplitude - smooth) * fmin(piece->seconds / SMOOTHING_S, 1);
        const double back = turns % 2 ? smooth - farthest : farthest - smooth;
        const bool is_turn = back > TURN_SHARE * (quartiles[1] - quartiles[0]);
        farthest = is_turn || back < 0 ? smooth : farthest;
        turns += is_turn;
    }
    return turns >= FEWEST_TURNS && fmin(longest_s[0], longest_s[1]) >
                                        LONG_ABSENCE_SHARE * seconds_of(pieces, pieces + count);
}

static bool cut_by_amplitude(const struct cutter *cutter, struct error *error)
{
    const int steps = cutter->gating->sample_count - 1;
    double *room = memory_allocate(steps, sizeof *room, error);
    if (!room)
        return false;
    const double usual_step_s = median_step_s(cutter->gating, 0, steps, room);
    free(room);
    const size_t count = list_pieces(cutter, usual_step_s, NULL);
    struct piece *pieces = memory_allocate(count, sizeof *pieces, error);
    bool done = pieces;
    if (done && count > 0) {
        list_pieces(cutter, usual_step_s, pieces);
        qsort(pieces, count, sizeof *pieces, compare_amplitudes);
        deal_pieces(cutter, pieces, count);
        const double quartiles[] = {quantile(pieces, count, 0.25), quantile(pieces, count, 0.75)};
        qsort(pieces, count, sizeof *pieces, compare_times);
        cutter->gates->drifts = is_drifting(pieces, count, quartiles);
    }
    for (size_t i = 0; done && i < count; i++)
        done = pieces[i].gate < 0 || add_to_gate(cutter, pieces[i].gate, pieces[i].span, error);
    free(pieces);
    return done;
}

static double seconds_in_common(const struct time_set *a, const struct time_set *b)
{
    double seconds = 0;
    for (int i = 0; i < a->count; i++)
        seconds += time_set_seconds_in(b, a->intervals[i]);
    return seconds;
}

static struct time_interval span_of(const struct gating *gating)
{
    return (struct time_interval){gating->samples[0].time_s,
                                  gating->samples[gating->sample_count - 1].time_s};
}

#define CLOCK_TEXT                                                                                 \
    "its times run from %.9g to %.9g s, and must be in seconds from the start of the scan, which " \
    "runs from %.6g to %.6g s"

static bool refuse_empty_gate(const struct cutter *cutter, int gate, double gated_s,
                              struct error *error)
{
    const struct gates *gates = cutter->gates;
    const char *name = cutter->gating->name;
    const struct time_interval table = span_of(cutter->gating);
    const struct time_interval scan = cutter->scan->span;
    if (gates->kind == GATES_BY_AMPLITUDE && gated_s > 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s: the signal keeps one value for so long that gate %d gets no time; take "
                    "fewer gates, or a signal that varies",
                    name, gate);
    if (gates->rejected_cycles > 0 && gates->accepted_cycles == 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s: all %d cycles are irregular; a higher gates.tolerance would keep them",
                    name, gates->rejected_cycles);
    return FAIL(error, ERROR_BAD_DATA, "%s gives gate %d no time; " CLOCK_TEXT, name, gate,
                table.start_s, table.end_s, scan.start_s, scan.end_s);
}

static void warn_of_doubts(const struct cutter *cutter, double used_s,
                           const struct observer *observer)
{
    const struct gating *gating = cutter->gating;
    const struct time_interval table = span_of(gating);
    const struct time_interval scan = cutter->scan->span;
    int met = 0;
    for (int i = 0; i < gating->sample_count; i++)
        met += gating->samples[i].time_s >= scan.start_s && gating->samples[i].time_s <= scan.end_s;
    const double beyond = 1 - time_set_seconds_in(cutter->scan->used, table) / used_s;
    if (met < LEAST_SHARE_MET * gating->sample_count || beyond > NOTABLE_UNUSED_SHARE)
        observer_remark(observer, REMARK_WARNING, "%s does not fit the scan: " CLOCK_TEXT,
                        gating->name, table.start_s, table.end_s, scan.start_s, scan.end_s);
    else if (cutter->gates->unused_share > NOTABLE_UNUSED_SHARE)
        observer_remark(observer, REMARK_WARNING, "%s: %.0f%% of the time is in no gate, as %s",
                        gating->name, 100 * cutter->gates->unused_share,
                        gating->kind == GATES_BY_PHASE
                            ? "its cycles are irregular; a higher gates.tolerance would keep more"
                            : "the signal has gaps");
    if (cutter->gates->drifts && gating->count > 1)
        observer_remark(observer, REMARK_WARNING,
                        "%s: the low and the high gates hold different parts of the scan, although "
                        "the signal oscillates; a drifting baseline of the sensor does that, so "
                        "remove the drift from the signal unless the body itself moved",
                        gating->name);
}

static bool judge(const struct cutter *cutter, const struct observer *observer, struct error *error)
{
    struct gates *gates = cutter->gates;
    const struct time_set *used = cutter->scan->used;
    const double gate_s = gates->mean_cycle_s / gates->count;
    if (gate_s > 0 && gate_s < cutter->scan->tick_s)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "the events' clock ticks every %.6g s, too coarse for gates of %.3g s; take "
                    "fewer gates",
                    cutter->scan->tick_s, gate_s);
    double gated_s = 0;
    int empty = -1;
    for (int gate = gates->count - 1; gate >= 0; gate--) {
        const double seconds = seconds_in_common(&gates->sets[gate], used);
        empty = seconds > 0 ? empty : gate;
        gated_s += seconds;
    }
    if (empty >= 0)
        return refuse_empty_gate(cutter, empty, gated_s, error);
    const double used_s = seconds_in_common(used, used);
    gates->unused_share = fmax(1 - gated_s / used_s, 0);
    warn_of_doubts(cutter, used_s, observer);
    return true;
}

bool gates_create(struct gates *gates, const struct gating *gating, const struct gated_scan *scan,
                  const struct observer *observer, struct error *error)
{
    *gates = (struct gates){.kind = gating->kind,
                            .count = gating->count,
                            .sets = memory_allocate(gating->count, sizeof *gates->sets, error)};
    const struct cutter cutter = {gates, gating, scan,
                                  gating->tolerance > 0 ? gating->tolerance : USUAL_TOLERANCE};
    return gates->sets &&
           (gating->kind == GATES_BY_PHASE ? cut_by_phase : cut_by_amplitude)(&cutter, error) &&
           judge(&cutter, observer, error);
}

void gates_free(struct gates *gates)
{
    time_sets_free(gates->sets, gates->count);
    gates->sets = NULL;
}

const char *gates_kind_name(const struct gates *gates)
{
    return gates->kind == GATES_BY_PHASE ? "phase" : "amplitude";
}
