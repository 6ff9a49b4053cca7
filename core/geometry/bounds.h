/* Boxes along the axes, which enclose things so that most points and beams can pass them by. */
#ifndef PETREL_CORE_GEOMETRY_BOUNDS_H
#define PETREL_CORE_GEOMETRY_BOUNDS_H

#include "core/base/maths.h"

struct bounds {
    double low_mm[3];
    double high_mm[3];
};

struct beam {
    double origin_mm[3];
    double direction[3]; /* unit length */
};

/* A stretch of a beam, as distances from its origin. Empty unless `from_mm` < `to_mm`. */
struct span {
    double from_mm;
    double to_mm;
};

static inline void beam_point(const struct beam *beam, double distance_mm, double point_mm[3])
{
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = beam->origin_mm[axis] + distance_mm * beam->direction[axis];
}

/* Keeps the part of `span` in which start + distance x slope lies from `low` to `high`. */
static inline void span_clip(struct span *span, double start, double slope, double low, double high)
{
    if (slope == 0) {
        if (start < low || start > high)
            span->to_mm = -INFINITY;
        return;
    }
    const double inverse = 1 / slope;
    const double at_low = (low - start) * inverse;
    const double at_high = (high - start) * inverse;
    const double from = MIN(at_low, at_high);
    const double to = MAX(at_low, at_high);
    span->from_mm = MAX(span->from_mm, from);
    span->to_mm = MIN(span->to_mm, to);
}

static inline struct bounds bounds_empty(void)
{
    return (struct bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

static inline bool bounds_are_empty(const struct bounds *bounds)
{
    return bounds->low_mm[0] > bounds->high_mm[0];
}

static inline double bounds_size_mm(const struct bounds *bounds, int axis)
{
    return bounds->high_mm[axis] - bounds->low_mm[axis];
}

/* How far from 0 they reach along an axis. */
static inline double bounds_reach_mm(const struct bounds *bounds, int axis)
{
    return MAX(-bounds->low_mm[axis], bounds->high_mm[axis]);
}

static inline int bounds_longest_axis(const struct bounds *bounds)
{
    const int axis = bounds_size_mm(bounds, 1) > bounds_size_mm(bounds, 0) ? 1 : 0;
    return bounds_size_mm(bounds, 2) > bounds_size_mm(bounds, axis) ? 2 : axis;
}

static inline void bounds_include(struct bounds *bounds, const struct bounds *other)
{
    for (int axis = 0; axis < 3; axis++) {
        bounds->low_mm[axis] = MIN(bounds->low_mm[axis], other->low_mm[axis]);
        bounds->high_mm[axis] = MAX(bounds->high_mm[axis], other->high_mm[axis]);
    }
}

static inline void bounds_include_point(struct bounds *bounds, const double point_mm[3])
{
    for (int axis = 0; axis < 3; axis++) {
        bounds->low_mm[axis] = MIN(bounds->low_mm[axis], point_mm[axis]);
        bounds->high_mm[axis] = MAX(bounds->high_mm[axis], point_mm[axis]);
    }
}

/* Bit i of `corner`, from 0 to 7, picks the high end of axis i. */
static inline void bounds_corner(const struct bounds *bounds, int corner, double point_mm[3])
{
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = corner >> axis & 1 ? bounds->high_mm[axis] : bounds->low_mm[axis];
}

static inline bool bounds_overlap(const struct bounds *a, const struct bounds *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->low_mm[axis] > b->high_mm[axis] || b->low_mm[axis] > a->high_mm[axis])
            return false;
    return true;
}

/* Of two that overlap. */
static inline struct bounds bounds_common(const struct bounds *a, const struct bounds *b)
{
    struct bounds common;
    for (int axis = 0; axis < 3; axis++) {
        common.low_mm[axis] = MAX(a->low_mm[axis], b->low_mm[axis]);
        common.high_mm[axis] = MIN(a->high_mm[axis], b->high_mm[axis]);
    }
    return common;
}

#endif
