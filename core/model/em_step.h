/* EM's step, for one voxel. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_MODEL_EM_STEP_H
#define PETREL_CORE_MODEL_EM_STEP_H

#include "core/base/maths.h"

/* x + h <- (x + h) correction / (s share) */
struct em_step {
    float *image;
    const float *depth; /* h, how far a voxel may sink below zero; NULL: not at all */
    const float *sensitivity;
    /* In quanta. Without it, the step takes the projector's sums, and clears them. */
    const float *correction;
    uint64_t *sums;
};

/* Returns the new x + h. Values that could only slow a processor down become zero. */
HOST_DEVICE float em_step_voxel(const struct em_step *step, size_t j, float sensitivity,
                                float units_per_quantum, float share)
{
    const float lift = step->depth ? step->depth[j] : 0;
    const float before = step->image[j];
    const float value = before + lift;
    const float quanta = step->correction ? step->correction[j] : (float)(double)step->sums[j];
    if (!step->correction && quanta != 0)
        step->sums[j] = 0;
    const float updated =
        sensitivity > 0 ? value * (quanta * units_per_quantum / (sensitivity * share)) : 0;
    const float lifted = updated > 1e-24f ? updated : 0;
    if (lifted - lift != before) /* most of an image stays at zero */
        step->image[j] = lifted - lift;
    return lifted;
}

#endif
