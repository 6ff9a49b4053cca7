/* What one pass over the time column finds: the times in each run of rows. */
#ifndef PETREL_CORE_EVENTS_TIME_INDEX_H
#define PETREL_CORE_EVENTS_TIME_INDEX_H

#include "core/events/frames.h"

struct time_range {
    double first_s, last_s;
};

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

/* Free the index either way. */
bool time_index_create(struct time_index *index, const struct timeline_request *request,
                       int frame_count, struct error *error);
void time_index_free(struct time_index *index);

/* Also rounds the ends of the timeline's frames as the stamps were rounded. */
bool time_index_read(struct time_index *index, struct timeline *timeline,
                     const struct observer *observer, struct error *error);

/* Sets the frame's first and last row. */
void time_index_find_rows(struct frame *frame, const struct time_index *index);

/* Whether the times after this one are so few that they may be strays. */
bool time_index_nearly_all_by(const struct time_index *index, double time_s);

/* Of all rows. `tick_s` is the clock's least step, or 0 if it takes none. */
struct time_range time_index_range(const struct time_index *index, double *tick_s);

#endif
