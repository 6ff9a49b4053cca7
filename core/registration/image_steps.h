/* The back projection of an update of a rough image. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_REGISTRATION_IMAGE_STEPS_H
#define PETREL_CORE_REGISTRATION_IMAGE_STEPS_H

#include "core/base/shared_sums.h"
#include "core/device/sample_sums.h"
#include "core/registration/line_walk.h"

#define ROUGH_QUANTA 0x1p22f
#define QUANTA_PER_OCTAVE 256

/* Over the lines that meet the image. */
struct rough_tally {
    int64_t lines;
    int64_t octaves; /* the logarithms of their projections */
    int64_t events;  /* that the image explains, in quanta */
};

struct rough_pass {
    struct grid grid;
    const struct sampled_line *lines;
    size_t count, first, stride; /* of all lines; and which of them take part */
    const float *image;          /* NULL: the lines' weights alone are projected back */
    float floor;                 /* is added to every projection */
    struct sample_sums sums;
    struct rough_tally *tally;
    float *collected;
};

HOST_DEVICE float rough_projection(const struct rough_pass *pass, const struct line_walk *walk)
{
    float projection = 0;
    for (int first = 0; first < walk->count; first += STRIDE_STEPS) {
        struct stride stride;
        line_walk_stride(walk, &pass->grid, first, &stride);
        for (int i = 0; i < STRIDE_STEPS; i++)
            projection += stride.weights[i] * pass->image[stride.voxels[i]];
    }
    return projection;
}

HOST_DEVICE void rough_add(const struct rough_pass *pass, const struct line_walk *walk, float value,
                           int64_t *sums)
{
    for (int first = 0; first < walk->count; first += STRIDE_STEPS) {
        struct stride stride;
        line_walk_stride(walk, &pass->grid, first, &stride);
        for (int i = 0; i < STRIDE_STEPS; i++)
            sample_sums_add(&sums[stride.voxels[i]], stride.weights[i] * (value * ROUGH_QUANTA));
    }
}

/* Items: the workers. */
HOST_DEVICE void rough_project(const struct rough_pass *pass, size_t worker)
{
    int64_t *sums = sample_sums_of(&pass->sums, worker);
    const size_t span = pass->sums.per_worker * pass->stride;
    const size_t end = MIN((worker + 1) * span, pass->count);
    struct rough_tally tally = {0, 0, 0};
    for (size_t i = worker * span + pass->first; i < end; i += pass->stride) {
        const struct sampled_line line = pass->lines[i];
        if (line.weight == 0)
            continue;
        const struct line_walk walk = line_walk_of(&pass->grid, &line, i);
        const float projection = pass->image ? rough_projection(pass, &walk) : 0;
        if (pass->image && projection == 0)
            continue;
        const float ratio = line.weight / (projection + pass->floor);
        rough_add(pass, &walk, ratio * pass->floor, sums);
        tally.lines++;
        tally.octaves += (int64_t)(QUANTA_PER_OCTAVE * plain_log2(projection + pass->floor));
        tally.events += (int64_t)(ratio * projection * ROUGH_QUANTA);
    }
    shared_add(&pass->tally->lines, tally.lines);
    shared_add(&pass->tally->octaves, tally.octaves);
    shared_add(&pass->tally->events, tally.events);
}

/* Items: the voxels. */
HOST_DEVICE void rough_collect(const struct rough_pass *pass, size_t voxel)
{
    pass->collected[voxel] = (float)sample_sums_take(&pass->sums, voxel) / ROUGH_QUANTA;
}

#endif
