/* A rough projector for smooth images of cubic voxels: the nearest voxel at even steps along a
 * line. It needs no plan, so a line may be moved between any two uses. Valid as both C11 and CUDA.
 */
#ifndef PETREL_CORE_REGISTRATION_LINE_WALK_H
#define PETREL_CORE_REGISTRATION_LINE_WALK_H

#include "core/base/lanes.h"
#include "core/geometry/grid.h"
#include "core/registration/sampled_line.h"

enum { WALK_MOST_STEPS = 512, STRIDE_STEPS = 8 };

struct line_walk {
    int count;
    float first_mm, step_mm;  /* along the line, from its center */
    float start[3], slope[3]; /* in voxels: that center, and a mm along the line */
    float peak, fall;         /* of the weights */
};

/* So many steps fill a CPU's vector. Those past the walk's end have no weight. */
struct stride {
    int voxels[STRIDE_STEPS];
    float weights[STRIDE_STEPS], at_mm[STRIDE_STEPS];
};

/* To 2e-4 for a positive number, with the same bits on every processor. */
HOST_DEVICE float plain_log2(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const float f = (float)(bits & 0x7FFFFF) * 0x1p-23f;
    return (float)((int)(bits >> 23) - 127) + f +
           f * (1 - f) * (0.438073f + f * (0.080307f * f - 0.236693f));
}

/* `draw` picks where the steps fall, and moves the line by up to half a voxel along z, so that the
 * scanner's planes do not beat with the grid's. */
HOST_DEVICE struct line_walk line_walk_of(const struct grid *grid, const struct sampled_line *line,
                                          uint64_t draw)
{
    const float voxel_mm = (float)grid->voxel_mm[0];
    const float per_mm = 1 / voxel_mm;
    const bool has_tof = line->tof_sigma_mm > 0;
    const float sigma_mm = MAX(line->tof_sigma_mm, 0.5f * voxel_mm);
    const uint32_t bits = pick_below(1 << 16, draw);
    struct line_walk walk;
    walk.step_mm = has_tof ? MIN(1.5f * voxel_mm, sigma_mm) : 1.5f * voxel_mm;
    float to_mm = has_tof ? 2.5f * sigma_mm : 1e6f;
    float from_mm = -to_mm;
    for (int axis = 0; axis < 3; axis++) {
        const float offset = axis == 2 ? ((float)(bits >> 8) + 0.5f) / 256 : 0.5f;
        walk.start[axis] = (line->center_mm[axis] - (float)grid->origin_mm[axis]) * per_mm + offset;
        walk.slope[axis] = line->direction[axis] * per_mm;
        const float inverse = 1 / (fabsf(walk.slope[axis]) > 1e-12f ? walk.slope[axis] : 1e-12f);
        const float low_mm = (0.05f - walk.start[axis]) * inverse;
        const float high_mm = ((float)grid->size[axis] - 0.05f - walk.start[axis]) * inverse;
        from_mm = MAX(from_mm, MIN(low_mm, high_mm));
        to_mm = MIN(to_mm, MAX(low_mm, high_mm));
    }
    walk.first_mm = from_mm + ((float)(bits & 255) + 0.5f) / 256 * walk.step_mm;
    const float steps = (to_mm - walk.first_mm) / walk.step_mm + 1;
    walk.count = walk.first_mm < to_mm ? (int)MIN(steps, (float)WALK_MOST_STEPS) : 0;
    const float per_sigma = 1 / sigma_mm;
    walk.fall = has_tof ? per_sigma * per_sigma / 16 : 0;
    walk.peak = has_tof ? walk.step_mm * per_sigma : 1;
    return walk;
}

/* From the first step to the last. */
HOST_DEVICE int line_walk_voxel(const struct line_walk *walk, const struct grid *grid, float at_mm)
{
    const int x = (int)(walk->start[0] + at_mm * walk->slope[0]);
    const int y = (int)(walk->start[1] + at_mm * walk->slope[1]);
    const int z = (int)(walk->start[2] + at_mm * walk->slope[2]);
    return x + grid->size[0] * (y + grid->size[1] * z);
}

HOST_DEVICE void line_walk_stride(const struct line_walk *walk, const struct grid *grid,
                                  int first_step, struct stride *stride)
{
    IN_LANES
    for (int i = 0; i < STRIDE_STEPS; i++) {
        const int step = MIN(first_step + i, walk->count - 1);
        const float at_mm = walk->first_mm + (float)step * walk->step_mm;
        stride->voxels[i] = line_walk_voxel(walk, grid, at_mm);
        /* (1 - u / 8)^8 is near enough to exp(-u). */
        const float root = 1 - walk->fall * at_mm * at_mm;
        const float square = root * root * (root * root);
        stride->weights[i] = (step == first_step + i ? walk->peak : 0) * square * square;
        stride->at_mm[i] = at_mm;
    }
}

#endif
