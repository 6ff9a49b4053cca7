/* Sets of times, as flat arrays of intervals that are in order and do not overlap. The inline
 * functions are valid as both C11 and CUDA. */
#ifndef PETREL_CORE_EVENTS_INTERVALS_H
#define PETREL_CORE_EVENTS_INTERVALS_H

#include "core/base/bisection.h"

struct time_interval {
    double start_s, end_s; /* the end is not included */
};

/* To the nanosecond, so that neither a clock's offset nor a sum of frame lengths can round an event
 * across a frame's end. */
HOST_DEVICE double rounded_time_s(double time_s)
{
    return rint(time_s * 1e9) / 1e9;
}

/* The last interval that has begun by a time, or else the first. There must be one. */
HOST_DEVICE int intervals_find(const struct time_interval *intervals, int count, double time_s)
{
    return last_begun(&intervals->start_s, sizeof *intervals, count, time_s);
}

HOST_DEVICE bool intervals_hold(const struct time_interval *intervals, int count, double time_s)
{
    const struct time_interval found = intervals[intervals_find(intervals, count, time_s)];
    return time_s >= found.start_s && time_s < found.end_s;
}

/* How much of the set lies before a time. `before_s` has that for the start of each interval. */
HOST_DEVICE double intervals_seconds_before(const struct time_interval *intervals,
                                            const double *before_s, int count, double time_s)
{
    const int index = intervals_find(intervals, count, time_s);
    const struct time_interval found = intervals[index];
    return before_s[index] + (CLAMP(time_s, found.start_s, found.end_s) - found.start_s);
}

/* Makes a set of any intervals, in place: sorts them, and joins those that meet. Returns how many
 * are left. */
int intervals_unite(struct time_interval *intervals, int count);

#endif
