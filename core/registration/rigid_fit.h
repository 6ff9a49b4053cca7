/* One step of a rigid registration, whatever it matches: the terms of the match add up normal
 * equations, and their solution moves a pose. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_REGISTRATION_RIGID_FIT_H
#define PETREL_CORE_REGISTRATION_RIGID_FIT_H

#include "core/geometry/pose.h"

/* A shift and a turn. A fit may have one more unknown of its own. */
enum { RIGID_UNKNOWNS = 6, MOST_UNKNOWNS = 7 };

/* Turns are about the center, and are measured by how far they move a point at the radius. So all
 * six unknowns are in mm, and shifts and turns hardly correlate. */
struct pivot {
    double center_mm[3];
    double radius_mm;
};

struct normal_equations {
    double matrix[MOST_UNKNOWNS][MOST_UNKNOWNS]; /* symmetric */
    double right[MOST_UNKNOWNS];
};

/* How far each unknown moves a point along a vector. */
static inline void pivot_leverage(const struct pivot *pivot, const double point_mm[3],
                                  const double vector[3], double leverage[RIGID_UNKNOWNS])
{
    double arm[3];
    for (int axis = 0; axis < 3; axis++) {
        arm[axis] = (point_mm[axis] - pivot->center_mm[axis]) / pivot->radius_mm;
        leverage[axis] = vector[axis];
    }
    cross3(arm, vector, leverage + 3);
}

/* For the first `count` unknowns. False unless their matrix is positive definite. */
bool normal_equations_solve(const struct normal_equations *equations, int count, double *solution);

/* The pose after the object has taken a step in its own frame. */
struct pose pivot_step(const struct pivot *pivot, const struct pose *pose,
                       const double step_mm[RIGID_UNKNOWNS]);

/* A pose as six numbers that can be averaged, and back. They turn about x, then y, then z. */
void pivot_coordinates(const struct pivot *pivot, const struct pose *pose,
                       double coordinates_mm[RIGID_UNKNOWNS]);
struct pose pivot_pose(const struct pivot *pivot, const double coordinates_mm[RIGID_UNKNOWNS]);

/* What a coordinate's square adds to the mean square move of the points at the radius. */
static inline double pivot_share(int unknown)
{
    return unknown < 3 ? 1 : 2.0 / 3;
}

/* The RMS of how far a pose moves the points at the radius. */
double pivot_distance_mm(const struct pivot *pivot, const struct pose *pose);
double pivot_distance_between_mm(const struct pivot *pivot, const struct pose *a,
                                 const struct pose *b);

#endif
