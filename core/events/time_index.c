#include "core/events/time_index.h"

#include "core/base/memory.h"
#include "core/events/time_kernels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Frames start and end at multiples of a run of rows, and these many runs cover the file. */
enum { LEAST_RUN_ROWS = 256, MOST_RUNS = 1 << 16 };
/* These stay in a core's first cache, and in its second. */
enum { STRETCH_ROWS = 1024, PIECE_ROWS = 1 << 14 };
/* Threads that read for themselves hold no block, so they can go further before they meet. */
enum { DIRECT_BLOCK_ROWS = 1 << 24 };

static const struct time_run NO_TIMES = {{INFINITY, -INFINITY}, .head_s = NAN, .tail_s = NAN};

static void unite_frames(struct time_index *index, const struct timeline *timeline)
{
    int count = 0;
    for (int i = 0; i < timeline->count; i++) {
        const struct frame *frame = &timeline->frames[i];
        memcpy(index->union_of_frames + count, frame->stamps,
               frame->interval_count * sizeof *frame->stamps);
        count += frame->interval_count;
    }
    index->union_count = intervals_unite(index->union_of_frames, count);
}

static void note_fall(struct time_run *run, double fall_s, uint64_t row)
{
    if (fall_s > 0)
        run->falls_s += fall_s;
    if (fall_s > run->largest_fall_s) {
        run->largest_fall_s = fall_s;
        run->largest_fall_row = row;
    }
}

/* One thread's way through some runs of rows. */
struct walk {
    struct time_index *index;
    const struct column_survey *survey;
    const struct time_kernels *kernels;
    struct time_run run; /* the present one */
    uint64_t not_finite;
    int64_t outside_quanta;
    double tick_s;
    bool needs_double, has_equal;
    /* Neighbors tend to share a bin, so threads seldom need to meet. */
    int bin;
    uint64_t events_in_bin;
};

static void hand_in(struct walk *walk)
{
    if (walk->events_in_bin == 0)
        return;
#pragma omp atomic
    walk->index->bins[walk->bin] += walk->events_in_bin;
    walk->events_in_bin = 0;
}

/* Rises with the time, and is odd within a frame. */
static int count_borders_passed(const struct time_index *index, double time_s)
{
    const int found = intervals_find(index->union_of_frames, index->union_count, time_s);
    const struct time_interval interval = index->union_of_frames[found];
    return 2 * found + (time_s >= interval.start_s) + (time_s >= interval.end_s);
}

static void count_alike(struct walk *walk, double time_s, float weight, size_t rows)
{
    if (time_bin(time_s) != walk->bin) {
        hand_in(walk);
        walk->bin = time_bin(time_s);
    }
    walk->events_in_bin += rows * (weight > 1 ? llrintf(weight) : 1);
    if (count_borders_passed(walk->index, time_s) % 2 == 0)
        walk->outside_quanta += (int64_t)rows * survey_quanta(walk->survey, weight);
}

static void count_ordered(struct walk *walk, const double *times_s, size_t rows)
{
    for (size_t first = 0, alike; first < rows; first += alike) {
        const int bin = time_bin(times_s[first]);
        const int borders = count_borders_passed(walk->index, times_s[first]);
        alike = rows - first;
        while (time_bin(times_s[first + alike - 1]) != bin ||
               count_borders_passed(walk->index, times_s[first + alike - 1]) != borders)
            alike /= 2;
        count_alike(walk, times_s[first], 1, alike);
    }
}

static void step_to(struct walk *walk, double time_s, uint64_t row)
{
    struct time_run *run = &walk->run;
    walk->has_equal = walk->has_equal || time_s == run->tail_s;
    if (time_s > run->range.last_s)
        walk->tick_s = MIN(walk->tick_s, time_s - run->range.last_s);
    note_fall(run, run->tail_s - time_s, walk->index->request->first_row + row);
    run->head_s = isnan(run->head_s) ? time_s : run->head_s;
    run->tail_s = time_s;
    run->range =
        (struct time_range){MIN(run->range.first_s, time_s), MAX(run->range.last_s, time_s)};
}

/* `done` rows came before these, and `weights` may be NULL. Most files are in the order of time,
 * and then a few of the rows tell all that there is to know. */
static void walk_stretch(struct walk *walk, const double *stamps_s, const float *weights,
                         uint64_t done, size_t count)
{
    double times_s[STRETCH_ROWS];
    const struct time_steps steps =
        walk->kernels->take_steps(stamps_s, count, walk->index->request->events->start_s, times_s);
    if (!weights && steps.is_ordered && times_s[0] >= walk->run.range.last_s) {
        step_to(walk, times_s[0], done);
        walk->run.tail_s = walk->run.range.last_s = times_s[count - 1];
        walk->tick_s = MIN(walk->tick_s, steps.least_rise_s);
        walk->has_equal = walk->has_equal || steps.has_equal;
        walk->needs_double = walk->needs_double || steps.needs_double;
        count_ordered(walk, times_s, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const float weight = weights ? weights[i] : 1;
        if (weight == 0)
            continue;
        if (!isfinite(times_s[i] + weight)) {
            walk->not_finite++;
            continue;
        }
        walk->needs_double = walk->needs_double || (float)stamps_s[i] != stamps_s[i];
        step_to(walk, times_s[i], done + i);
        count_alike(walk, times_s[i], weight, 1);
    }
}

/* The stamps and any weights are those of the first of the rows. */
static void walk_piece(struct walk *walk, const double *stamps_s, const float *weights,
                       struct share rows)
{
    struct time_index *index = walk->index;
    for (uint64_t row = rows.first, end; row < rows.end; row = end) {
        const uint64_t run = row / index->run_rows;
        end = MIN(MIN(row + STRETCH_ROWS, (run + 1) * index->run_rows), rows.end);
        const size_t place = row - rows.first;
        walk->run = index->runs[run];
        walk_stretch(walk, stamps_s + place, weights ? weights + place : NULL, row, end - row);
        index->runs[run] = walk->run;
    }
}

static bool copy_stamps(const struct timeline_request *request, uint64_t done, size_t count,
                        void *stored)
{
    const struct event_source *events = request->events;
    return events->copy_directly && !(events->groups & COLUMNS_WEIGHT) &&
           events->copy_directly(events->context, request->first_row + done, count,
                                 (void *const[FIELD_COUNT]){[FIELD_TIME] = stored});
}

static bool read_and_walk_piece(struct walk *walk, struct share rows)
{
    const struct timeline_request *request = walk->index->request;
    const struct number_format format = request->events->formats[FIELD_TIME];
    const size_t count = rows.end - rows.first;
    double stored[PIECE_ROWS];
    double converted[PIECE_ROWS];
    if (!copy_stamps(request, rows.first, count, stored))
        return false;
    const bool converts = format.kind != NUMBER_F64 || format.scale != 0;
    for (size_t i = 0; converts && i < count; i++)
        converted[i] = stored_number(&format, stored, i);
    walk_piece(walk, converts ? converted : stored, NULL, rows);
    return true;
}

static void end_walk(struct walk *walk)
{
    struct time_index *index = walk->index;
    hand_in(walk);
#pragma omp critical
    {
        index->not_finite += walk->not_finite;
        index->outside_quanta += walk->outside_quanta;
        index->tick_s = MIN(index->tick_s, walk->tick_s);
        index->needs_double = index->needs_double || walk->needs_double;
        index->has_equal_stamps = index->has_equal_stamps || walk->has_equal;
    }
}

/* Without columns, each thread reads its own rows, and that may fail. */
static bool index_block(struct time_index *index, const struct column_survey *survey,
                        const struct event_columns *columns, struct share rows)
{
    const uint64_t part_rows = MAX(PIECE_ROWS / index->run_rows, 1) * index->run_rows;
    bool is_read = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : is_read)
    for (uint64_t part = rows.first / part_rows; part <= (rows.end - 1) / part_rows; part++) {
        struct walk walk = {index, survey, SIMD_CHOOSE(time_kernels), .tick_s = INFINITY};
        const uint64_t end = MIN((part + 1) * part_rows, rows.end);
        for (uint64_t row = MAX(part * part_rows, rows.first); row < end; row += PIECE_ROWS) {
            const struct share piece = {row, MIN(row + PIECE_ROWS, end)};
            const size_t place = row - rows.first;
            if (columns)
                walk_piece(&walk, columns->time_s + place,
                           columns->weight ? columns->weight + place : NULL, piece);
            else
                is_read = is_read && read_and_walk_piece(&walk, piece);
        }
        end_walk(&walk);
    }
    return is_read;
}

static bool read_block(struct time_index *index, const struct column_survey *survey,
                       struct share rows, bool is_direct, struct error *error)
{
    const struct event_source *events = index->request->events;
    const uint64_t first_row = index->request->first_row + rows.first;
    if (is_direct)
        return index_block(index, survey, NULL, rows) ||
               FAIL(error, ERROR_BAD_DATA,
                    "%s: the times are damaged or cut off after row %" PRIu64
                    "; copy or write the file again",
                    events->name, first_row);
    struct event_columns columns = {0};
    return events->read(events->context, first_row, rows.end - rows.first,
                        COLUMNS_TIME | COLUMNS_WEIGHT, &columns, error) &&
           index_block(index, survey, &columns, rows);
}

bool time_index_create(struct time_index *index, const struct timeline_request *request,
                       const struct timeline *timeline, struct error *error)
{
    const uint64_t rows = request->end_row - request->first_row;
    *index = (struct time_index){.request = request,
                                 .run_rows = MAX(divide_up(rows, MOST_RUNS), LEAST_RUN_ROWS)};
    index->run_count = divide_up(rows, index->run_rows);
    index->runs = memory_allocate(index->run_count, sizeof *index->runs, error);
    index->envelope = memory_allocate(index->run_count, sizeof *index->envelope, error);
    size_t intervals = 0;
    for (int i = 0; i < timeline->count; i++) {
        intervals += timeline->frames[i].interval_count;
        if (timeline->gates.count > 0 || (request->plan && request->plan->count > 0))
            index->frames_end_s = fmax(index->frames_end_s, timeline->frames[i].asked_s[1]);
    }
    index->union_of_frames = memory_allocate(intervals, sizeof(struct time_interval), error);
    index->bins = memory_allocate(TIME_BINS, sizeof *index->bins, error);
    return index->runs && index->envelope && index->union_of_frames && index->bins;
}

void time_index_free(struct time_index *index)
{
    free(index->runs);
    free(index->envelope);
    free(index->bins);
    free(index->histogram.instants);
    free(index->union_of_frames);
}

static bool join_ranks(struct time_index *index, struct error *error)
{
    const struct comm *comm = index->request->comm;
    /* Positive doubles are in the order of their bits. */
    int64_t tick_bits;
    memcpy(&tick_bits, &index->tick_s, sizeof tick_bits);
    tick_bits = -tick_bits;
    const bool joined =
        comm_merge(comm, index->runs, index->run_count * sizeof *index->runs, error) &&
        comm_sum(comm, &index->not_finite, 1, error) &&
        comm_sum(comm, &index->outside_quanta, 1, error) &&
        comm_sum(comm, index->bins, TIME_BINS, error) &&
        comm_any(comm, &index->has_equal_stamps, error) &&
        comm_any(comm, &index->needs_double, error) && comm_maximum(comm, &tick_bits, 1, error);
    tick_bits = -tick_bits;
    memcpy(&index->tick_s, &tick_bits, sizeof tick_bits);
    return joined;
}

static bool read_times(struct time_index *index, const struct timeline *timeline,
                       const struct observer *observer, struct error *error)
{
    const struct timeline_request *request = index->request;
    index->not_finite = index->outside_quanta = 0;
    memset(index->bins, 0, TIME_BINS * sizeof *index->bins);
    index->tick_s = INFINITY;
    const struct share own = comm_share(request->comm, 0, index->run_count);
    for (size_t run = 0; run < index->run_count; run++)
        index->runs[run] = run >= own.first && run < own.end ? NO_TIMES : (struct time_run){0};
    unite_frames(index, timeline);

    const uint64_t first = own.first * index->run_rows;
    const uint64_t end = MIN(own.end * index->run_rows, time_index_rows(index));
    const bool is_direct = first < end && copy_stamps(request, end - 1, 1, &(double){0});
    const uint64_t block_rows = is_direct ? DIRECT_BLOCK_ROWS : request->block_rows;
    for (uint64_t done = first; done < end; done += block_rows) {
        observer_progress(observer, "reading times",
                          (double)(done - first) / (double)(end - first));
        const struct share rows = {done, MIN(done + block_rows, end)};
        if (!comm_poll(request->comm, error) ||
            !read_block(index, &timeline->frames->survey, rows, is_direct, error))
            return false;
    }
    observer_progress(observer, "reading times", 1);
    return join_ranks(index, error);
}

static double as_stamp(double time_s, double start_s, bool to_single)
{
    const double clock_s = start_s + time_s;
    return rounded_time_s((to_single ? (float)clock_s : clock_s) - start_s);
}

/* A stamp that was meant to be 0.02 s is a little less in single precision, or on a clock that
 * counts from long ago. With the frames' ends rounded alike, it still falls in the frame that
 * starts there. Returns whether an end has changed. */
static bool round_ends(struct timeline *timeline, double start_s, bool to_single)
{
    bool changed = false;
    for (struct frame *frame = timeline->frames; frame < timeline->frames + timeline->count;
         frame++)
        for (int i = 0; i < frame->interval_count; i++) {
            const struct time_interval was = frame->stamps[i];
            const struct time_interval is = {as_stamp(frame->asked[i].start_s, start_s, to_single),
                                             as_stamp(frame->asked[i].end_s, start_s, to_single)};
            changed = changed || is.start_s != was.start_s || is.end_s != was.end_s;
            frame->stamps[i] = is;
        }
    return changed;
}

/* Adds the steps from each run to the next. */
static void join_runs(struct time_index *index)
{
    struct time_range all = NO_TIMES.range;
    double tail_s = NAN;
    for (size_t i = 0; i < index->run_count; i++) {
        struct time_run *run = &index->runs[i];
        if (run->range.first_s > all.last_s)
            index->tick_s = MIN(index->tick_s, run->range.first_s - all.last_s);
        note_fall(run, tail_s - run->head_s, index->request->first_row + i * index->run_rows);
        tail_s = isnan(run->tail_s) ? tail_s : run->tail_s;
        all = (struct time_range){MIN(all.first_s, run->range.first_s),
                                  MAX(all.last_s, run->range.last_s)};
        index->envelope[i].last_s = all.last_s;
    }
    double earliest_s = INFINITY;
    for (size_t i = index->run_count; i-- > 0;)
        index->envelope[i].first_s = earliest_s = MIN(earliest_s, index->runs[i].range.first_s);
    index->all = all;
    index->tick_s = isfinite(index->tick_s) ? index->tick_s : 0;
}

/* Only reading them tells the stamps' precision. */
bool time_index_read(struct time_index *index, struct timeline *timeline,
                     const struct observer *observer, struct error *error)
{
    const double start_s = index->request->events->start_s;
    round_ends(timeline, start_s, false);
    if (!read_times(index, timeline, observer, error))
        return false;
    if (timeline->cut && !index->needs_double && round_ends(timeline, start_s, true) &&
        !read_times(index, timeline, observer, error))
        return false;
    join_runs(index);
    return time_histogram_create(&index->histogram, index->bins, error);
}

/* The runs before this one all end before that time. */
static size_t find_first_run_until(const struct time_index *index, double time_s)
{
    size_t low = 0;
    for (size_t high = index->run_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (index->envelope[middle].last_s < time_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The rows of a run whose times are in the interval. Empty unless they are neighbors. */
static struct share find_in_run(const struct time_index *index, size_t run,
                                struct time_interval interval)
{
    const struct timeline_request *request = index->request;
    const uint64_t done = run * index->run_rows;
    const size_t count = MIN(index->run_rows, time_index_rows(index) - done);
    double stored[PIECE_ROWS];
    struct share found = {0, 0};
    if (count > PIECE_ROWS || !copy_stamps(request, done, count, stored))
        return found;
    for (uint64_t i = 0, row = request->first_row + done; i < count; i++, row++) {
        const double stamp_s = stored_number(&request->events->formats[FIELD_TIME], stored, i);
        if (!intervals_hold(&interval, 1, rounded_time_s(stamp_s - request->events->start_s)))
            continue;
        if (found.end > 0 && found.end != row)
            return (struct share){0, 0};
        found = (struct share){found.end > 0 ? found.first : row, row + 1};
    }
    return found;
}

/* Of the runs from `first` to `last`, which hold them all. */
static struct share find_own_rows(const struct time_index *index, struct time_interval interval,
                                  size_t first, size_t last)
{
    const struct share none = {0, 0};
    for (size_t run = first + 1; run < last; run++)
        if (index->runs[run].range.first_s < interval.start_s ||
            index->runs[run].range.last_s >= interval.end_s)
            return none;
    const struct share head = find_in_run(index, first, interval);
    if (first == last)
        return head;
    const struct share tail = find_in_run(index, last, interval);
    const bool are_joined =
        tail.end > 0 && tail.first == head.end + (last - first - 1) * index->run_rows;
    return head.end > 0 && are_joined ? (struct share){head.first, tail.end} : none;
}

void time_index_find_rows(struct frame *frame, const struct time_index *index)
{
    const double start_s = frame->stamps[0].start_s;
    const double end_s = frame->stamps[frame->interval_count - 1].end_s;
    size_t first = index->run_count;
    size_t end = 0;
    for (size_t run = find_first_run_until(index, start_s);
         run < index->run_count && index->envelope[run].first_s < end_s; run++)
        if (index->runs[run].range.last_s >= start_s && index->runs[run].range.first_s < end_s) {
            first = MIN(first, run);
            end = run + 1;
        }
    const struct timeline_request *request = index->request;
    frame->end_row = MIN(request->first_row + end * index->run_rows, request->end_row);
    frame->first_row = MIN(request->first_row + first * index->run_rows, frame->end_row);
    if (first < end && frame->interval_count == 1 && index->not_finite == 0)
        frame->own_rows = find_own_rows(index, *frame->stamps, first, end - 1);
}
