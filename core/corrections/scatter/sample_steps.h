/* A sample of a frame's events, and OSEM for it on coarse voxels. Valid as both C11 and CUDA.
 *
 * Each event is shared out among the voxels of its walk and its additive term, in proportion to
 * what they expect on its line. A voxel's share of all events over its sensitivity is its next
 * value. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_STEPS_H
#define PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_STEPS_H

#include "core/corrections/lookup/additive_job.h"
#include "core/device/sample_sums.h"
#include "core/events/lor.h"
#include "core/events/motion.h"

#define QUANTA_PER_SAMPLE 0x1p20f

/* The weights along a walk are a Gaussian, so each is the last times a factor that shrinks evenly.
 */
struct sample_path {
    struct voxel_walk walk;
    float first_weight, first_factor, shrinking;
    float events;      /* in the survey's unit */
    float per_density; /* turns randoms and scatter into the additive term */
};

struct samples {
    const struct lor *lines;
    int count;
    float weight_unit;
    float *randoms, *scatter; /* the densities of additive_job.h */
};

struct path_work {
    struct samples samples;
    struct sample_path *paths;
    struct projector_geometry fine, coarse;
    struct additive_job additive; /* without rows */
    float step_mm;
    float per_density; /* before a line's own factors */
};

/* From -1/2 to 1/2. It follows from the line, so that the order of the events does not matter. */
HOST_DEVICE float sample_jitter(const struct lor *line, int which)
{
    const float mix = line->end_mm[0][0] + 3 * line->end_mm[0][1] + 5 * line->end_mm[0][2] +
                      7 * line->end_mm[1][0] + 11 * line->end_mm[1][1] + 13 * line->end_mm[1][2];
    uint32_t bits;
    memcpy(&bits, &mix, sizeof bits);
    return (float)pick_below(1 << 16, (uint64_t)bits << 2 | (uint64_t)which) * 0x1p-16f - 0.5f;
}

/* The line moves by up to half a fine voxel, which blurs it as the sensitivity's lines are. */
HOST_DEVICE struct sample_path sample_path_of(const struct path_work *work, const struct lor *line)
{
    float stride_mm[3];
    for (int axis = 0; axis < 3; axis++)
        stride_mm[axis] = line->end_mm[1][axis] - line->end_mm[0][axis];
    const float length = sqrtf(dot3f(stride_mm, stride_mm)) / work->step_mm;
    const float phase = sample_jitter(line, 3);
    float from_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        stride_mm[axis] /= length;
        from_mm[axis] = 0.5f * (line->end_mm[0][axis] + line->end_mm[1][axis]) +
                        sample_jitter(line, axis) * work->fine.voxel_mm[axis] +
                        phase * stride_mm[axis];
    }

    const bool with_tof = work->fine.tof_sigma_mm > 0;
    const float sigma_mm = line->tof_sigma_mm > 0 ? line->tof_sigma_mm : work->fine.tof_sigma_mm;
    const float sigma = MAX(sigma_mm / work->step_mm, 0.5f);
    const float peak = line->tof_mm / work->step_mm - phase;
    struct interval range = {-0.5f * length - phase, 0.5f * length - phase};
    if (with_tof) {
        range.low = MAX(range.low, peak - work->fine.tof_cut_sigmas * sigma);
        range.high = MIN(range.high, peak + work->fine.tof_cut_sigmas * sigma);
    }
    int first;
    struct sample_path path = {walk_through(&work->coarse, from_mm, stride_mm, range, &first),
                               work->step_mm,
                               1,
                               1,
                               line->weight / work->samples.weight_unit,
                               0};
    if (with_tof) {
        const float rate = GAUSSIAN_RATE / sigma;
        const float offset = rate * ((float)first - peak);
        path.first_weight =
            plain_exp2(-MIN(offset * offset, 100.0f)) / (work->fine.tof_cut_length * sigma);
        path.first_factor = plain_exp2(CLAMP(-rate * (2 * offset + rate), -100.0f, 100.0f));
        path.shrinking = plain_exp2(-2 * rate * rate);
    }
    return path;
}

/* Items: the samples. */
HOST_DEVICE void sample_make_path(const struct path_work *work, size_t i)
{
    const struct lor line = work->samples.lines[i];
    const struct densities none = {0, 0};
    const struct densities densities =
        is_prompt(&line) ? additive_densities(&work->additive.lookup, &line) : none;
    work->samples.randoms[i] = (float)densities.randoms;
    work->samples.scatter[i] = (float)densities.scatter;
    work->paths[i].walk.steps = 0;
    if (line.fate != FATE_PROJECTED)
        return;
    struct sample_path path = sample_path_of(work, &line);
    const float seen = line.geometry * transmission(additive_mu_integral(&work->additive, &line));
    path.per_density = MIN(work->per_density / seen, 1e30f);
    work->paths[i] = path;
}

struct lookup_work {
    struct samples samples;
    struct scatter_table tables[MOST_POSE_GROUPS];
    float *values;
    int stride; /* between those of two samples */
};

/* Items: the samples. */
HOST_DEVICE void sample_look_up(const struct lookup_work *work, size_t i)
{
    const struct lor *line = &work->samples.lines[i];
    if (is_prompt(line))
        work->values[i * work->stride] =
            scatter_table_on_line(&work->tables[line->pose_group], line);
}

struct update_work {
    struct samples samples;
    const struct sample_path *paths;
    struct sample_sums sums; /* by voxel */
    int size[3];
    float *image;
    const float *sensitivity, *fill;
    float scatter_scale;
    int subset, subset_count;
    float start_value;
    /* One update carries its subset's noise, so the result is the mean over the last pass. */
    float *mean;
    float mean_share; /* that this update takes of it */
    /* These three only while an image is refined. */
    float *trues; /* the density that the image expects, by sample */
    float *image_before;
    float momentum;
};

HOST_DEVICE void sample_share_out(const struct update_work *work, int i, int64_t *sums)
{
    if (work->paths[i].walk.steps == 0)
        return;
    const struct sample_path path = work->paths[i];
    const int size[3] = {work->size[0], work->size[1], work->size[2]};
    const float *image = work->image;
    const float others = work->samples.randoms[i] + work->scatter_scale * work->samples.scatter[i];
    float trues = 0;
    float weight = path.first_weight;
    float factor = path.first_factor;
    for (int step = 0; step < path.walk.steps; step++) {
        trues += weight * image[walk_voxel(&path.walk, size, step)];
        weight *= factor;
        factor *= path.shrinking;
    }
    if (work->trues)
        work->trues[i] = trues / path.per_density;
    const float expected = trues + (others > 0 ? MIN(path.per_density * others, 1e30f) : 0);
    if (!(expected > 1e-18f))
        return;
    const float per_expected = path.events * QUANTA_PER_SAMPLE / expected;
    weight = path.first_weight;
    factor = path.first_factor;
    for (int step = 0; step < path.walk.steps; step++) {
        const int voxel = walk_voxel(&path.walk, size, step);
        sample_sums_add(&sums[voxel], weight * image[voxel] * per_expected);
        weight *= factor;
        factor *= path.shrinking;
    }
}

/* Items: the workers. Each group of samples in a row gives one to each subset, in a random turn. */
HOST_DEVICE void sample_project(const struct update_work *work, size_t worker)
{
    const int subsets = work->subset_count;
    int64_t *sums = sample_sums_of(&work->sums, worker);
    const int first = (int)worker * work->sums.per_worker;
    for (int group = first; group < first + work->sums.per_worker; group++) {
        const int turn = work->subset + (int)pick_below((uint32_t)subsets, (uint64_t)group);
        const int i = group * subsets + (turn < subsets ? turn : turn - subsets);
        if (i < work->samples.count)
            sample_share_out(work, i, sums);
    }
}

/* Items: the voxels. */
HOST_DEVICE void sample_start_image(const struct update_work *work, size_t voxel)
{
    const float least_fill = 0.1f; /* so that a source that the map lacks soon shows */
    work->image[voxel] =
        work->sensitivity[voxel] > 0 ? work->start_value * MAX(work->fill[voxel], least_fill) : 0;
}

HOST_DEVICE void sample_update_image(const struct update_work *work, size_t voxel)
{
    const float events = (float)sample_sums_take(&work->sums, voxel) / QUANTA_PER_SAMPLE;
    const float sensitivity = work->sensitivity[voxel];
    float value = sensitivity > 0 ? events * (float)work->subset_count / sensitivity : 0;
    if (work->image_before) {
        const float last_change = work->image[voxel] - work->image_before[voxel];
        value = MAX(value + work->momentum * last_change, 0.5f * value);
        work->image_before[voxel] = work->image[voxel];
    }
    work->image[voxel] = value;
    work->mean[voxel] = work->mean_share < 1
                            ? work->mean[voxel] + work->mean_share * (value - work->mean[voxel])
                            : value;
}

#endif
