/* What one pass over the time column finds: the times in each run of rows, and their
 * histogram. Nothing in it depends on ranks, threads or the size of a block. */
#ifndef PETREL_CORE_EVENTS_TIME_INDEX_H
#define PETREL_CORE_EVENTS_TIME_INDEX_H

#include "core/events/frames.h"
#include "core/events/time_histogram.h"

struct time_range {
    double first_s, last_s;
};

struct time_run {
    struct time_range range;
    double head_s, tail_s; /* its first and last finite times, in the order of rows */
    double falls_s;        /* the sum of the steps back in time, from the run before on */
    double largest_fall_s;
    uint64_t largest_fall_row;
};

struct time_index {
    const struct timeline_request *request;
    uint64_t run_rows;
    struct time_run *runs;
    struct time_range
        *envelope; /* for each run: the first time from it on, and the last up to it */
    size_t run_count;
    struct time_interval *union_of_frames;
    int union_count;
    double frames_end_s; /* the latest that a list or a gate asks for, or 0 */
    uint64_t not_finite;
    int64_t outside_quanta; /* of the weights of the rows that are in no frame */
    uint64_t *bins;         /* of the histogram */
    struct time_histogram histogram;
    struct time_range all;
    double tick_s;     /* the least step forward, or 0 if the clock takes none */
    bool needs_double; /* some time is not a single-precision number */
    bool has_equal_stamps;
};

/* Free the index either way. */
bool time_index_create(struct time_index *index, const struct timeline_request *request,
                       const struct timeline *timeline, struct error *error);
void time_index_free(struct time_index *index);

/* Also rounds the ends of the timeline's frames as the stamps were rounded. */
bool time_index_read(struct time_index *index, struct timeline *timeline,
                     const struct observer *observer, struct error *error);

/* Sets the frame's first and last row, and its own rows if it can. */
void time_index_find_rows(struct frame *frame, const struct time_index *index);

/* Whether the clock is so coarse that most of its ticks stamp several events. */
static inline bool time_index_has_ticks(const struct time_index *index)
{
    const double span_s = index->all.last_s - index->all.first_s;
    return index->has_equal_stamps && index->tick_s > 0 &&
           (double)index->histogram.events * index->tick_s >= 2 * span_s;
}

static inline uint64_t time_index_rows(const struct time_index *index)
{
    return index->request->end_row - index->request->first_row;
}

#endif
