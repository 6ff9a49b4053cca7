/* How lines pull on the edges of an image. Valid as both C11 and CUDA.
 *
 * A line's score is the slope, by the object's pose, of the logarithm of its projection: a term of
 * the list-mode likelihood's gradient. There is an image for each half of the lines, and a line is
 * scored against the other half's. Otherwise its own noise would hold it where it was first put.
 * Sums are made in runs of lines that do not depend on the device or its threads. */
#ifndef PETREL_CORE_REGISTRATION_SCORE_STEPS_H
#define PETREL_CORE_REGISTRATION_SCORE_STEPS_H

#include "core/registration/aperture_view.h"
#include "core/registration/line_walk.h"
#include "core/registration/rigid_fit.h"

enum { SCORE_RUN = 32, SCORE_GROUPS = 32 };
/* After the pose's scores come those of tilts: smooth factors on the counts, which rise with x, y
 * and z of the decay, and with the line's projection. */
enum { TILTS = 4, SCORES = RIGID_UNKNOWNS + TILTS };

#define HALVING_CHANGE 0.03f /* of a projection, for the weight of its line */

/* The slopes along x, y and z, then the activity. */
struct __attribute__((aligned(16))) edge_voxel {
    float values[4];
};

/* A line in the object's frame. */
struct scored_line {
    float center_mm[3], direction[3];
    bool is_stray;
    float weight, scores[SCORES];
};

/* Where a run keeps its sums, which are all by the lines' weights. */
enum {
    SUM_WEIGHT = 0,
    SUM_SCORE = 1,
    SCORE_SUMS = SUM_SCORE + SCORES,
    /* Of a pull. */
    SUM_SQUARE_SCORE = SCORE_SUMS,
    SUM_SQUARE_WEIGHT = SUM_SQUARE_SCORE + RIGID_UNKNOWNS,
    SUM_PROJECTION = SUM_SQUARE_WEIGHT + 1,
    SUM_LOG_PROJECTION = SUM_PROJECTION + 1,
    PULL_SUMS = SUM_LOG_PROJECTION + 1,
    /* Or of the products of a line's scores: in both images, and twice in its own. */
    SUM_COMMON = SUM_SCORE + RIGID_UNKNOWNS,
    SUM_OWN = SUM_COMMON + RIGID_UNKNOWNS * RIGID_UNKNOWNS,
    MOMENT_SUMS = SUM_OWN + RIGID_UNKNOWNS * RIGID_UNKNOWNS,
    /* Or of the products of each score with each tilt's. */
    SUM_BY_TILT = SCORE_SUMS,
    TILT_SUMS = SUM_BY_TILT + SCORES * TILTS,
    MOST_SUMS = MOMENT_SUMS,
};

struct scoring {
    struct grid grid;
    const struct edge_voxel *voxels; /* the image of the even lines, then that of the odd ones */
    size_t voxel_count;              /* of each */
    const float *trust;              /* that the slopes have been given, from 0 to 1 */
    const float *changes;            /* activity that comes or goes with time; NULL: none */
    struct pivot pivot;
    float floor; /* is added to every projection */
    const struct sampled_line *lines;
    struct scored_line *scored; /* one for each line, in the steps that name them */
    size_t line_count;
    struct line_mover mover;
    struct aperture_view view; /* in which a line must lie to count */
    size_t run_count;          /* if they are too few for all lines, they still span them */
    int sum_count;
    float *sums;    /* [run][sum] */
    double *totals; /* [group of runs][sum] */
};

/* Along a line: of the voxels' values, of those times the distance, and of the changes. */
struct walk_sums {
    float values[4], moments[4];
    float change;
};

HOST_DEVICE struct walk_sums walk_sums_of(const struct scoring *work, const struct line_walk *walk,
                                          size_t half)
{
    const struct edge_voxel *voxels = work->voxels + half * work->voxel_count;
    struct walk_sums sums = {{0, 0, 0, 0}, {0, 0, 0, 0}, 0};
    for (int first = 0; first < walk->count; first += STRIDE_STEPS) {
        struct stride stride;
        line_walk_stride(walk, &work->grid, first, &stride);
        for (int step = 0; step < STRIDE_STEPS; step++) {
            const struct edge_voxel voxel = voxels[stride.voxels[step]];
            const float weight = stride.weights[step];
            const float at_mm = stride.at_mm[step];
            IN_LANES
            for (int i = 0; i < 4; i++) {
                sums.values[i] += weight * voxel.values[i];
                sums.moments[i] += at_mm * (weight * voxel.values[i]);
            }
        }
        for (int step = 0; work->changes && step < STRIDE_STEPS; step++)
            sums.change += stride.weights[step] * work->changes[stride.voxels[step]];
    }
    return sums;
}

struct line_score {
    float scores[SCORES];
    float projection;
    float weight; /* the line's own, or less if it meets activity that changes */
};

HOST_DEVICE struct line_score score_line(const struct scoring *work, size_t number, size_t half)
{
    const struct sampled_line line = line_moved_inward(&work->mover, &work->lines[number]);
    const struct line_walk walk = line_walk_of(&work->grid, &line, 2 * number + half);
    const struct walk_sums walked = walk_sums_of(work, &walk, half);
    const float *sums = walked.values;
    const float *moments = walked.moments;
    /* Without TOF, the slopes along the line add up to nothing but the error of the steps. */
    const float along = line.tof_sigma_mm > 0 ? 0 : dot3f(sums, line.direction);
    const float scale = -1 / (sums[3] + work->floor);
    const float doubt = scale * walked.change / HALVING_CHANGE;
    struct line_score result = {{0}, sums[3], line.weight / (1 + doubt * doubt)};
    float *score = result.scores;
    float arm_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        score[axis] = scale * (sums[axis] - along * line.direction[axis]);
        arm_mm[axis] = line.center_mm[axis] - (float)work->pivot.center_mm[axis];
    }
    /* Where the decay probably was, and the chance that it was in a part of the object that pulls.
     */
    const float haze_share = 0.15f; /* of the floor */
    float decay_at_mm = 0;
    float chance = 0;
    if (sums[3] > 0) {
        const float last_mm = walk.first_mm + (float)(walk.count - 1) * walk.step_mm;
        decay_at_mm = CLAMP(moments[3] / sums[3], walk.first_mm, last_mm);
        chance = work->trust[line_walk_voxel(&walk, &work->grid, decay_at_mm)] * sums[3] /
                 (sums[3] + haze_share * work->floor);
    }
    const float per_radius = 1 / (float)work->pivot.radius_mm;
    for (int axis = 0; axis < 3; axis++) {
        const int u = (axis + 1) % 3;
        const int v = (axis + 2) % 3;
        score[3 + axis] = scale * per_radius *
                          (arm_mm[u] * sums[v] - arm_mm[v] * sums[u] +
                           line.direction[u] * moments[v] - line.direction[v] * moments[u]);
        score[RIGID_UNKNOWNS + axis] =
            chance * per_radius * (arm_mm[axis] + decay_at_mm * line.direction[axis]);
    }
    score[SCORES - 1] = -scale * sums[3];
    return result;
}

/* Every other line of a stretch. The runs take one half after the other, so that only one image has
 * to fit a cache. */
struct half_run {
    size_t first, end, half; /* the last is the image's */
};

HOST_DEVICE struct half_run half_run_of(const struct scoring *work, size_t run)
{
    const size_t parts = work->run_count / 2;
    const size_t half = run / parts;
    const size_t first = work->line_count * (run % parts) / parts;
    const size_t end = work->line_count * (run % parts + 1) / parts;
    const struct half_run lines = {first + (first + half + 1) % 2,
                                   MIN(end, first + 2 * (size_t)SCORE_RUN), half};
    return lines;
}

/* Items: the runs. */
HOST_DEVICE void score_sum_pull(const struct scoring *work, size_t run)
{
    const struct half_run lines = half_run_of(work, run);
    float sums[PULL_SUMS] = {0};
    for (size_t line = lines.first; line < lines.end; line += 2) {
        const struct sampled_line moved = line_moved_inward(&work->mover, &work->lines[line]);
        const float share =
            aperture_view_share(&work->view, moved.center_mm, moved.direction, moved.is_stray);
        if (share == 0)
            continue;
        const struct line_score found = score_line(work, line, lines.half);
        const float weight = share * found.weight;
        const float *score = found.scores;
        for (int i = 0; i < SCORES; i++)
            sums[SUM_SCORE + i] += weight * score[i];
        for (int i = 0; i < RIGID_UNKNOWNS; i++)
            sums[SUM_SQUARE_SCORE + i] += weight * score[i] * score[i];
        sums[SUM_WEIGHT] += weight;
        sums[SUM_SQUARE_WEIGHT] += weight * weight;
        sums[SUM_PROJECTION] += weight * found.projection;
        sums[SUM_LOG_PROJECTION] += weight * plain_log2(found.projection + work->floor);
    }
    for (int i = 0; i < PULL_SUMS; i++)
        work->sums[run * PULL_SUMS + i] = sums[i];
}

/* Items: the runs. */
HOST_DEVICE void score_sum_moments(const struct scoring *work, size_t run)
{
    const size_t first = work->line_count * run / work->run_count;
    const size_t end = MIN(work->line_count * (run + 1) / work->run_count, first + SCORE_RUN);
    float sums[MOMENT_SUMS] = {0};
    for (size_t line = first; line < end; line++) {
        const struct line_score found = score_line(work, line, (line + 1) % 2);
        const struct line_score twin = score_line(work, line, line % 2);
        const float weight = found.weight;
        const float *score = found.scores;
        sums[SUM_WEIGHT] += weight;
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            sums[SUM_SCORE + i] += weight * score[i];
            for (int j = 0; j < RIGID_UNKNOWNS; j++) {
                sums[SUM_COMMON + i * RIGID_UNKNOWNS + j] += weight * score[i] * twin.scores[j];
                sums[SUM_OWN + i * RIGID_UNKNOWNS + j] += weight * score[i] * score[j];
            }
        }
    }
    for (int i = 0; i < MOMENT_SUMS; i++)
        work->sums[run * MOMENT_SUMS + i] = sums[i];
}

/* Fills the scored lines. Items: the runs. */
HOST_DEVICE void score_keep(const struct scoring *work, size_t run)
{
    const struct half_run lines = half_run_of(work, run);
    for (size_t line = lines.first; line < lines.end; line += 2) {
        const struct line_score found = score_line(work, line, lines.half);
        struct scored_line scored;
        for (int axis = 0; axis < 3; axis++) {
            scored.center_mm[axis] = work->lines[line].center_mm[axis];
            scored.direction[axis] = work->lines[line].direction[axis];
        }
        scored.is_stray = work->lines[line].is_stray;
        scored.weight = found.weight;
        for (int i = 0; i < SCORES; i++)
            scored.scores[i] = found.scores[i];
        work->scored[line] = scored;
    }
}

/* Of the scored lines. Items: the runs, which are as long as it takes. */
HOST_DEVICE void score_sum_tilts(const struct scoring *work, size_t run)
{
    const size_t end = work->line_count * (run + 1) / work->run_count;
    float sums[TILT_SUMS] = {0};
    for (size_t line = work->line_count * run / work->run_count; line < end; line++) {
        const struct scored_line *scored = &work->scored[line];
        const float weight =
            scored->weight * aperture_view_share(&work->view, scored->center_mm, scored->direction,
                                                 scored->is_stray);
        sums[SUM_WEIGHT] += weight;
        for (int i = 0; i < SCORES; i++) {
            const float term = weight * scored->scores[i];
            sums[SUM_SCORE + i] += term;
            IN_LANES
            for (int tilt = 0; tilt < TILTS; tilt++)
                sums[SUM_BY_TILT + i * TILTS + tilt] +=
                    term * scored->scores[RIGID_UNKNOWNS + tilt];
        }
    }
    for (int i = 0; i < TILT_SUMS; i++)
        work->sums[run * TILT_SUMS + i] = sums[i];
}

/* Items: the totals. */
HOST_DEVICE void score_total(const struct scoring *work, size_t item)
{
    const size_t stride = (size_t)SCORE_GROUPS * work->sum_count;
    double total = 0;
    for (size_t i = item; i < work->run_count * work->sum_count; i += stride)
        total += work->sums[i];
    work->totals[item] = total;
}

#endif
