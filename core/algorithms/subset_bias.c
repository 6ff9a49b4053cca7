#include "core/algorithms/subset_bias.h"

#include "core/base/sorting.h"

#include <stdlib.h>

enum {
    MOST_RAYS = 2048,
    POINTS_PER_RAY = 12,
    BINS_PER_SIDE = 12,
    BINS = BINS_PER_SIDE * BINS_PER_SIDE * BINS_PER_SIDE
};

/* Weights w act on the noise like (sum w)^2 / sum w^2 equal ones. Across a line, Joseph's are like
 * so many voxels on each axis. */
static const double JOSEPH_WIDTH = 1.5;

/* These four were fitted to simulated scans, which docs/algorithms.md describes. */
static const double LOSS_PER_VARIANCE = 0.5;
static const double HAZE_PER_NOISE = 0.3;
static const double HAZE_SHARE = 0.3; /* of the events, in the emptiest places */
static const double SURVIVAL_PER_TOUCH = 0.85;
/* Leaves room for the estimate's own error. */
static const double MOST_LOSS = 0.016;

/* A ray at a few points. */
struct trace {
    int bins[POINTS_PER_RAY];
    float planes[POINTS_PER_RAY]; /* of equal weights, that each point stands for */
};

static struct trace trace_ray(const struct projector_geometry *geometry, const struct ray *ray)
{
    const int axes[3] = {ray->axis, u_axis(ray->axis), v_axis(ray->axis)};
    const float rate = geometry->tof_sigma_mm > 0 ? ray_tof_rate(geometry, ray) : 0;
    const float spacing = (float)ray->planes / POINTS_PER_RAY;
    struct trace trace = {0};
    float sum = 0;
    float square_sum = 0;
    for (int i = 0; i < POINTS_PER_RAY; i++) {
        const float step = (i + 0.5f) * spacing - 0.5f;
        const float place[3] = {ray->first + step, ray->u + step * ray->du,
                                ray->v + step * ray->dv};
        int bin[3];
        for (int k = 0; k < 3; k++)
            bin[axes[k]] = CLAMP((int)((place[k] + 0.5f) * BINS_PER_SIDE / geometry->size[axes[k]]),
                                 0, BINS_PER_SIDE - 1);
        trace.bins[i] = (bin[2] * BINS_PER_SIDE + bin[1]) * BINS_PER_SIDE + bin[0];
        const float t = (step - ray->tof_plane) * rate;
        trace.planes[i] = plain_exp2(-MIN(t * t, 40.0f));
        sum += trace.planes[i];
        square_sum += trace.planes[i] * trace.planes[i];
    }
    for (int i = 0; i < POINTS_PER_RAY; i++)
        trace.planes[i] *= spacing * sum / square_sum;
    return trace;
}

/* In voxels, with the tube and the PSF. */
static double cross_section(const struct system_matrix *matrix)
{
    const struct projector_geometry *geometry = &matrix->geometry;
    const float *voxel_mm = geometry->voxel_mm;
    const double tube =
        geometry->tube_sigma_mm / cbrt((double)voxel_mm[0] * voxel_mm[1] * voxel_mm[2]);
    return (geometry->model == LINE_TUBE ? 4 * M_PI * tube * tube : JOSEPH_WIDTH * JOSEPH_WIDTH) +
           pow(filter_effective_taps(&matrix->psf), 2.0 / 3) - 1;
}

/* For each sampled ray, the share of all events that meets a voxel where its decay is likely to be.
 * Returns their number. */
static size_t find_shares(const struct census *census, const struct system_matrix *matrix,
                          float shares[MOST_RAYS])
{
    const struct projector_geometry *geometry = &matrix->geometry;
    const size_t count = MIN(census->sample_count, MOST_RAYS);
    double planes[BINS] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct trace trace =
            trace_ray(geometry, &census->samples[i * census->sample_count / count].ray);
        for (int point = 0; point < POINTS_PER_RAY; point++)
            planes[trace.bins[point]] += trace.planes[point];
    }
    const double per_plane =
        cross_section(matrix) * BINS / (double)geometry_voxel_count(geometry) / (double)count;
    for (size_t i = 0; i < count; i++) {
        const struct trace trace =
            trace_ray(geometry, &census->samples[i * census->sample_count / count].ray);
        double sum = 0;
        double square_sum = 0;
        for (int point = 0; point < POINTS_PER_RAY; point++) {
            const double found = planes[trace.bins[point]];
            sum += trace.planes[point] * found;
            square_sum += trace.planes[point] * found * found;
        }
        shares[i] = (float)(per_plane * square_sum / sum);
    }
    return count;
}

/* `found` is how many of all events meet a voxel. Each subset's noise drains some activity into the
 * additive term. In air, there is no more to drain than the haze that MLEM makes of the noise. */
static double loss_to_additive_term(double found, int subsets, bool is_haze)
{
    const double loss = LOSS_PER_VARIANCE * (subsets - 1) / found;
    return fmin(loss, is_haze ? HAZE_PER_NOISE / sqrt(found) : 1);
}

/* Otherwise counts are kept, unless a subset does not touch a voxel at all. */
static double loss_to_empty_voxels(double found, int subsets,
                                   const struct projector_geometry *geometry)
{
    const double across = pow(2 / JOSEPH_WIDTH, 2);
    const double along = geometry->tof_sigma_mm > 0 ? geometry->tof_cut_sigmas / sqrt(M_PI) : 1;
    return exp(-SURVIVAL_PER_TOUCH * across * along * found / subsets);
}

int subset_bias_most_subsets(const struct census *census, uint64_t events,
                             const struct system_matrix *matrix, bool has_additive_term, int most)
{
    float shares[MOST_RAYS];
    const size_t count = find_shares(census, matrix, shares);
    sort_floats(shares, count);
    int fitting = 1;
    for (int tried = most; fitting < most; tried = (fitting + most + 1) / 2) {
        double loss = 0;
        for (size_t i = 0; i < count; i++) {
            const double found = (double)events * shares[i];
            loss +=
                has_additive_term
                    ? loss_to_additive_term(found, tried, (double)i < HAZE_SHARE * (double)count)
                    : loss_to_empty_voxels(found, tried, &matrix->geometry);
        }
        if (loss <= MOST_LOSS * (double)count)
            fitting = tried;
        else
            most = tried - 1;
    }
    return fitting;
}
