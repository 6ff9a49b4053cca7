#include "core/frames.h"

#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

/* Frames start and end at multiples of a run of rows, and these many runs cover the file. */
enum { LEAST_RUN_ROWS = 256, MOST_RUNS = 1 << 16 };
/* A pause of this many mean gaps between events is no chance. */
static const double TELLING_GAPS = 30;
static const double MOST_DECAY_FACTOR = 1e15;
/* Reading the file this many times over, and this many rows in all, is worth a note. */
static const double NOTABLE_READINGS = 8;
static const double NOTABLE_ROWS = 1e8;

struct time_range {
    double first_s, last_s;
};

static const struct time_range NO_TIMES = {INFINITY, -INFINITY};

/* What one pass over the time column finds. */
struct time_index {
    const struct timeline_request *request;
    uint64_t run_rows;
    struct time_range *runs;
    size_t run_count;
    struct time_range *union_of_frames; /* in order and apart; the ends are not included */
    int union_count;
    uint64_t not_finite, outside;
    double tick_s;     /* the least step forward within a run */
    bool needs_double; /* some time is not a single-precision number */
};

static int compare_starts(const void *a, const void *b)
{
    const double gap =
        ((const struct time_range *)a)->first_s - ((const struct time_range *)b)->first_s;
    return (gap > 0) - (gap < 0);
}

static void unite_frames(struct time_index *index, const struct timeline *timeline)
{
    struct time_range *ranges = index->union_of_frames;
    for (int i = 0; i < timeline->count; i++)
        ranges[i] =
            (struct time_range){timeline->frames[i].stamps_s[0], timeline->frames[i].stamps_s[1]};
    qsort(ranges, timeline->count, sizeof *ranges, compare_starts);
    int last = 0;
    for (int i = 1; i < timeline->count; i++)
        if (ranges[i].first_s <= ranges[last].last_s)
            ranges[last].last_s = MAX(ranges[last].last_s, ranges[i].last_s);
        else
            ranges[++last] = ranges[i];
    index->union_count = last + 1;
}

static bool in_a_frame(const struct time_index *index, double time_s)
{
    const struct time_range *range = index->union_of_frames;
    for (int left = index->union_count; left > 1; left -= left / 2)
        if (range[left / 2].first_s <= time_s)
            range += left / 2;
    return time_s >= range->first_s && time_s < range->last_s;
}

/* `done` rows came before these. */
static void index_block(struct time_index *index, const double *clock_s, uint64_t done,
                        size_t count)
{
    const uint64_t run_rows = index->run_rows;
    uint64_t not_finite = 0;
    uint64_t outside = 0;
    double tick_s = index->tick_s;
    bool needs_double = index->needs_double;
#pragma omp parallel for reduction(+ : not_finite, outside) reduction(min : tick_s) reduction(|| : needs_double)
    for (uint64_t run = done / run_rows; run <= (done + count - 1) / run_rows; run++) {
        struct time_range range = index->runs[run];
        for (uint64_t row = MAX(run * run_rows, done);
             row < MIN((run + 1) * run_rows, done + count); row++) {
            const double stamp_s = clock_s[row - done];
            const double time_s = rounded_time_s(stamp_s - index->request->events->start_s);
            if (!isfinite(time_s)) {
                not_finite++;
                continue;
            }
            outside += !in_a_frame(index, time_s);
            needs_double = needs_double || (float)stamp_s != stamp_s;
            if (time_s > range.last_s)
                tick_s = MIN(tick_s, time_s - range.last_s);
            range = (struct time_range){MIN(range.first_s, time_s), MAX(range.last_s, time_s)};
        }
        index->runs[run] = range;
    }
    index->not_finite += not_finite;
    index->outside += outside;
    index->tick_s = tick_s;
    index->needs_double = needs_double;
}

static bool index_create(struct time_index *index, const struct timeline_request *request,
                         int frame_count, struct error *error)
{
    const uint64_t rows = request->end_row - request->first_row;
    *index = (struct time_index){.request = request,
                                 .run_rows = MAX(divide_up(rows, MOST_RUNS), LEAST_RUN_ROWS)};
    index->run_count = divide_up(rows, index->run_rows);
    index->runs = memory_allocate(index->run_count, sizeof *index->runs, error);
    index->union_of_frames = memory_allocate(frame_count, sizeof(struct time_range), error);
    return index->runs && index->union_of_frames;
}

static bool join_ranks(struct time_index *index, struct error *error)
{
    const struct team *team = index->request->team;
    /* Positive doubles are in the order of their bits. */
    int64_t tick_bits;
    memcpy(&tick_bits, &index->tick_s, sizeof tick_bits);
    tick_bits = -tick_bits;
    const bool joined =
        team_merge(team, index->runs, index->run_count * sizeof *index->runs, error) &&
        team_sum(team, &index->not_finite, 1, error) && team_sum(team, &index->outside, 1, error) &&
        team_any(team, &index->needs_double, error) && team_maximum(team, &tick_bits, 1, error);
    tick_bits = -tick_bits;
    memcpy(&index->tick_s, &tick_bits, sizeof tick_bits);
    return joined;
}

static bool read_times(struct time_index *index, const struct timeline *timeline,
                       const struct observer *observer, struct error *error)
{
    const struct timeline_request *request = index->request;
    const uint64_t rows = request->end_row - request->first_row;
    index->not_finite = index->outside = 0;
    index->tick_s = INFINITY;
    const struct share own = team_share(request->team, 0, index->run_count);
    for (size_t run = 0; run < index->run_count; run++)
        index->runs[run] = run >= own.first && run < own.end ? NO_TIMES : (struct time_range){0};
    unite_frames(index, timeline);

    const uint64_t first = own.first * index->run_rows;
    const uint64_t end = MIN(own.end * index->run_rows, rows);
    for (uint64_t done = first; done < end; done += request->block_rows) {
        observer_progress(observer, "reading times",
                          (double)(done - first) / (double)(end - first));
        const size_t count = MIN(request->block_rows, end - done);
        struct event_columns columns = {0};
        if (!team_poll(request->team, error) ||
            !request->events->read(request->events->context, request->first_row + done, count,
                                   COLUMNS_TIME, &columns, error))
            return false;
        index_block(index, columns.time_s, done, count);
    }
    observer_progress(observer, "reading times", 1);
    return join_ranks(index, error);
}

/* A stamp that was meant to be 0.02 s is a little less in single precision, or on a clock that
 * counts from long ago. With the frames' ends rounded alike, it still falls in the frame that
 * starts there. Returns whether an end has changed. */
static bool round_ends(struct timeline *timeline, double start_s, bool to_single)
{
    bool changed = false;
    for (struct frame *frame = timeline->frames; frame < timeline->frames + timeline->count;
         frame++)
        for (int end = 0; end < 2; end++) {
            const double clock_s = start_s + frame->asked_s[end];
            const double stamp_s = rounded_time_s((to_single ? (float)clock_s : clock_s) - start_s);
            changed = changed || stamp_s != frame->stamps_s[end];
            frame->stamps_s[end] = stamp_s;
        }
    return changed;
}

/* Only reading them tells the stamps' precision. */
static bool index_times(struct time_index *index, struct timeline *timeline,
                        const struct observer *observer, struct error *error)
{
    const double start_s = index->request->events->start_s;
    round_ends(timeline, start_s, false);
    if (!read_times(index, timeline, observer, error))
        return false;
    return !timeline->cut || index->needs_double || !round_ends(timeline, start_s, true) ||
           read_times(index, timeline, observer, error);
}

static void find_rows(struct frame *frame, const struct time_index *index)
{
    size_t first = index->run_count;
    size_t end = 0;
    for (size_t run = 0; run < index->run_count; run++)
        if (index->runs[run].last_s >= frame->stamps_s[0] &&
            index->runs[run].first_s < frame->stamps_s[1]) {
            first = MIN(first, run);
            end = run + 1;
        }
    const struct timeline_request *request = index->request;
    frame->end_row = MIN(request->first_row + end * index->run_rows, request->end_row);
    frame->first_row = MIN(request->first_row + first * index->run_rows, frame->end_row);
}

static bool uses_all_rows(const struct timeline_request *request)
{
    return request->end_row - request->first_row == request->events->row_count;
}

/* When the scanner ran, and by how much that may be off. */
struct scan_time {
    double start_s, end_s, doubt_s;
};

/* Whether the times after this one are so few that they may be strays. */
static bool nearly_all_by(const struct time_index *index, double time_s)
{
    size_t later = 0;
    for (size_t run = 0; run < index->run_count; run++)
        later += index->runs[run].last_s > time_s;
    return later <= MIN(1 + index->run_count / 100, index->run_count / 4);
}

/* `tick_s` is the clock's least step, or 0 if it takes none. */
static struct time_range range_of_times(const struct time_index *index, double *tick_s)
{
    struct time_range all = NO_TIMES;
    double least_s = index->tick_s;
    for (const struct time_range *run = index->runs; run < index->runs + index->run_count; run++) {
        if (run->first_s > all.last_s)
            least_s = MIN(least_s, run->first_s - all.last_s);
        all = (struct time_range){MIN(all.first_s, run->first_s), MAX(all.last_s, run->last_s)};
    }
    *tick_s = isfinite(least_s) ? least_s : 0;
    return all;
}

static bool find_scan_time(const struct time_index *index, struct scan_time *scan,
                           const struct observer *observer, struct error *error)
{
    const struct timeline_request *request = index->request;
    const struct event_source *events = request->events;
    double tick_s;
    const struct time_range all = range_of_times(index, &tick_s);
    if (all.first_s > all.last_s)
        return FAIL(error, ERROR_BAD_DATA, "%s: no row has a finite time", events->name);

    const bool stated = events->duration_s > 0 && uses_all_rows(request);
    const double latest_s = 1.001 * events->duration_s;
    if (stated && nearly_all_by(index, latest_s)) {
        *scan = (struct scan_time){.end_s = rounded_time_s(events->duration_s)};
        if (all.last_s > latest_s)
            observer_remark(observer, REMARK_WARNING,
                            "a few times go up to %.9g s, but the scan is taken to last its "
                            "duration_s of %.9g s",
                            all.last_s, events->duration_s);
        return true;
    }

    const double span_s = all.last_s - all.first_s;
    const double gap_s = span_s / (double)(request->end_row - request->first_row);
    const bool starts_late = all.first_s > fmax(TELLING_GAPS * gap_s, 0.01 * all.last_s);
    /* A coarse clock shows its last value for a whole tick. */
    *scan = (struct scan_time){starts_late ? all.first_s : MIN(all.first_s, 0),
                               all.last_s + fmax(gap_s, tick_s), TELLING_GAPS * gap_s};
    if (stated || (starts_late && uses_all_rows(request)))
        observer_remark(
            observer, REMARK_WARNING,
            "the times run from %.9g to %.9g s%s, and the scan is taken to last that "
            "long; if its clock does not start at 0, give /events the attribute start_s",
            all.first_s, all.last_s, stated ? ", beyond duration_s" : "");
    else if (span_s > 0 && nearly_all_by(index, all.first_s + 0.1 * span_s))
        observer_remark(observer, REMARK_WARNING,
                        "the scan is taken to last until %.9g s, long after nearly all its events; "
                        "if that time is a stray, give /events the attribute duration_s",
                        all.last_s);
    return true;
}

static void cover_frame(struct frame *frame, const struct scan_time *scan)
{
    const double *asked_s = frame->asked_s;
    const double slack_s = fmin(scan->doubt_s, 0.01 * (asked_s[1] - asked_s[0]));
    frame->covered_s[0] = asked_s[0] < scan->start_s - slack_s ? scan->start_s : asked_s[0];
    frame->covered_s[1] = asked_s[1] > scan->end_s + slack_s ? scan->end_s : asked_s[1];
    frame->covered_s[1] = MAX(frame->covered_s[0], frame->covered_s[1]);
}

static void warn_of_short_frames(const struct timeline *timeline, const struct observer *observer)
{
    for (int i = 0; i < timeline->count; i++) {
        const struct frame *frame = &timeline->frames[i];
        const double asked_s = frame->asked_s[1] - frame->asked_s[0];
        if (frame_duration_s(frame) > 0 && frame_duration_s(frame) < 0.999 * asked_s)
            observer_remark(observer, REMARK_WARNING,
                            "frame %d outlasts the scan: only %.6g s of its %.6g s are covered, "
                            "and it is scaled by those",
                            i, frame_duration_s(frame), asked_s);
    }
}

static void note_rereading(const struct timeline *timeline, const struct timeline_request *request,
                           const struct observer *observer)
{
    double rows = 0;
    for (int i = 0; i < timeline->count; i++)
        rows += (double)(timeline->frames[i].end_row - timeline->frames[i].first_row);
    const double readings = rows / (double)(request->end_row - request->first_row);
    if (readings > NOTABLE_READINGS && rows > NOTABLE_ROWS)
        observer_remark(observer, REMARK_NOTE,
                        "%s is read %.0f times over, because the frames overlap or its rows are "
                        "not in the order of time",
                        request->events->name, readings);
}

static bool time_frames(struct timeline *timeline, const struct timeline_request *request,
                        const struct observer *observer, struct error *error)
{
    struct time_index index;
    struct scan_time scan;
    const bool found = index_create(&index, request, timeline->count, error) &&
                       index_times(&index, timeline, observer, error) &&
                       find_scan_time(&index, &scan, observer, error);
    for (struct frame *frame = timeline->frames;
         found && frame < timeline->frames + timeline->count; frame++) {
        if (timeline->cut) {
            find_rows(frame, &index);
        } else {
            frame->asked_s[0] = scan.start_s;
            frame->asked_s[1] = scan.end_s;
        }
        cover_frame(frame, &scan);
    }
    if (found) {
        timeline->scan_s[0] = scan.start_s;
        timeline->scan_s[1] = scan.end_s;
    }
    if (found && timeline->cut) {
        timeline->fates[FATE_NOT_FINITE] = index.not_finite;
        timeline->fates[FATE_OUTSIDE_FRAMES] = index.outside;
        warn_of_short_frames(timeline, observer);
        note_rereading(timeline, request, observer);
    }
    free(index.runs);
    free(index.union_of_frames);
    return found;
}

static bool check_durations(const struct timeline *timeline, const struct timeline_request *request,
                            struct error *error)
{
    const char *name = request->events->name;
    if (!timeline->cut && request->time_needed_by && frame_duration_s(timeline->frames) <= 0)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s needs the scan's duration, and %s has neither a time column that tells it "
                    "nor the attribute duration_s of /events%s",
                    request->time_needed_by, name, uses_all_rows(request) ? "" : " for these rows");
    for (int i = 0; i < timeline->count; i++)
        if (!(frame_decay_factor(&timeline->frames[i]) < MOST_DECAY_FACTOR))
            return FAIL(
                error, ERROR_BAD_DATA,
                "%s: no %s is left at %.9g s; times must be in seconds from the start of the scan",
                name, isotope_names[request->isotope], timeline->frames[i].covered_s[0]);
    return true;
}

bool timeline_create(struct timeline *timeline, const struct timeline_request *request,
                     const struct observer *observer, struct error *error)
{
    const struct event_source *events = request->events;
    *timeline = (struct timeline){.count = MAX(request->frame_count, 1), .cut = request->frames_s};
    const bool has_times = events->groups & COLUMNS_TIME;
    if (request->first_row >= request->end_row)
        return FAIL(error, ERROR_BAD_DATA, "%s holds no events", events->name);
    if (timeline->cut && !has_times)
        return FAIL(error, ERROR_BAD_DATA, "frames need a time column, and %s has none",
                    events->name);
    timeline->frames = memory_allocate(timeline->count, sizeof *timeline->frames, error);
    if (!timeline->frames)
        return false;

    const double duration_s = uses_all_rows(request) ? events->duration_s : 0;
    for (int i = 0; i < timeline->count; i++) {
        struct frame *frame = &timeline->frames[i];
        *frame = (struct frame){.asked_s = {0, duration_s},
                                .covered_s = {0, duration_s},
                                .first_row = request->first_row,
                                .end_row = request->end_row,
                                .isotope = request->isotope};
        for (int end = 0; timeline->cut && end < 2; end++)
            frame->asked_s[end] = rounded_time_s(request->frames_s[i][end]);
    }
    const bool reads_times = timeline->cut || (request->time_needed_by && has_times);
    return (!reads_times || time_frames(timeline, request, observer, error)) &&
           check_durations(timeline, request, error);
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->frames);
    *timeline = (struct timeline){0};
}

double frame_decay_factor(const struct frame *frame)
{
    const double duration_s = frame_duration_s(frame);
    if (duration_s <= 0)
        return 1;
    return exp(isotope_decay_per_s(frame->isotope) * frame->covered_s[0]) * duration_s /
           isotope_exposure_s(frame->isotope, duration_s);
}

double frame_share_before(const struct frame *frame, double time_s)
{
    return isotope_exposure_s(frame->isotope, time_s - frame->covered_s[0]) /
           isotope_exposure_s(frame->isotope, frame_duration_s(frame));
}

double frame_bq_ml_per_decay(const struct frame *frame, double voxel_mm3)
{
    const double duration_s = frame_duration_s(frame);
    if (duration_s <= 0)
        return 0;
    return frame_decay_factor(frame) / isotope_positron_fraction(frame->isotope) /
           (duration_s * 1e-3 * voxel_mm3);
}
