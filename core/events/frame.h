/* A frame is a set of intervals: one for a plain time frame, and one in each cycle for a gate. */
#ifndef PETREL_CORE_EVENTS_FRAME_H
#define PETREL_CORE_EVENTS_FRAME_H

#include "core/base/comm.h"
#include "core/events/intervals.h"
#include "core/events/survey.h"
#include "core/physics/isotope.h"

/* Times are from the start of the scan. */
struct frame {
    int interval_count; /* at least 1 */
    struct time_interval *asked;
    struct time_interval *stamps;  /* the same, rounded as the file's time stamps were */
    struct time_interval *covered; /* the part of each in which the scanner ran; it may be empty */
    /* Before each covered interval, and then of all: the seconds, and the decays for each Bq at the
     * start of the first. */
    double *before_s, *exposure_s;
    double asked_s[2], covered_s[2]; /* from the first start to the last end */
    uint64_t first_row, end_row;     /* hold all its rows, and maybe others */
    struct share own_rows; /* all of its own and no others, if the times allow that; or empty */
    struct isotope isotope;
    struct column_survey survey; /* of the whole scan */
};

/* Gives the frame a copy of at least one interval, in any order, and covers them all. The isotope
 * must be set. Free the frame either way. */
bool frame_set_intervals(struct frame *frame, const struct time_interval *intervals, int count,
                         struct error *error);
void frame_free(struct frame *frame);

/* Covers only what lies in that span. */
void frame_cover(struct frame *frame, struct time_interval span);

/* Then nothing needs the times to tell which rows are the frame's. */
static inline bool frame_knows_own_rows(const struct frame *frame)
{
    return frame->own_rows.first < frame->own_rows.end;
}

/* The covered time, without the gaps. */
static inline double frame_duration_s(const struct frame *frame)
{
    return frame->before_s[frame->interval_count];
}

static inline double frame_seconds_before(const struct frame *frame, double time_s)
{
    return intervals_seconds_before(frame->covered, frame->before_s, frame->interval_count, time_s);
}

/* The inverse: the time at which the frame has lasted so long. */
double frame_time_after(const struct frame *frame, double seconds);

double frame_asked_duration_s(const struct frame *frame);

/* The activity at time 0 over the mean activity in the frame. */
double frame_decay_factor(const struct frame *frame);

/* The share of the frame's decays that happen before a time. */
double frame_share_before(const struct frame *frame, double time_s);

/* What one decay in a voxel of that size is in Bq/mL; 0 for a frame that the scan misses. */
double frame_bq_ml_per_decay(const struct frame *frame, double voxel_mm3);

#endif
