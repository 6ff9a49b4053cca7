#include "core/algorithms/lower_bound.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum {
    /* Blocks halve from level to level. More levels or steps only fit noise. */
    FIRST_BLOCKS_ACROSS = 5,
    LEVELS = 3,
    STEPS_PER_LEVEL = 4,
    ENOUGH_RAYS = 1 << 20,
};
/* As logs in JSON name it. */
static const char STAGE[] = "pedestal";
/* Added to both sides of a block's ratio, so that one with no events stays as it is. */
static const double STEADYING_EVENTS = 0.1;
/* Shares of `uniform_value`. Where no event raises it, a depth too small does the less harm. */
static const float FIRST_ACTIVITY = 0.5f;
static const float FIRST_DEPTH = 0.05f;

/* With F, D and b an event's activity, depth and additive term, the fit makes the back
 * projections of 1 / (F + b + D) and of 1 / (F + 2 b) equal. They are wherever D = b, whatever F
 * is. So a rough F serves, which only weighs the events as the update will. */
struct fit {
    const struct em *em;
    struct device *device;
    struct subset_range range;
    struct ratio_scale scale;
    struct voxel_blocks blocks;
    float *activity, *depth; /* on the device */
    double *means, *device_means;
    float *factors, *device_factors; /* for the depth, and then for the activity */
};

/* Of what a step averages in the blocks. P is the back projection of 1 / (F + b). */
enum mean {
    BOTH_BY_PLAIN,    /* (activity + depth) P */
    BOTH_BY_ADDITIVE, /* the same, with b added to the denominators */
    BOTH_BY_DEPTH,    /* or with D added */
    ACTIVITY_BY_PLAIN,
    ACTIVITY_BY_SENSITIVITY,
    MEANS
};

static struct subset_range choose_subsets(const struct subsets *subsets)
{
    struct subset_range range = {0};
    for (uint64_t rays = 0; range.end < subsets->count && rays < ENOUGH_RAYS; range.end++) {
        rays += subsets->sizes[range.end].rays;
        range.events += subsets->sizes[range.end].events;
    }
    return range;
}

static struct voxel_blocks cut_into_blocks(const struct grid *grid, int level)
{
    const double longest_mm =
        fmax(grid_extent_mm(grid, 0), fmax(grid_extent_mm(grid, 1), grid_extent_mm(grid, 2)));
    struct voxel_blocks blocks;
    for (int axis = 0; axis < 3; axis++) {
        const double count =
            round(ldexp(FIRST_BLOCKS_ACROSS, level) * grid_extent_mm(grid, axis) / longest_mm);
        blocks.size[axis] = grid->size[axis];
        blocks.count[axis] = (int)CLAMP(count, 1, grid->size[axis]);
    }
    return blocks;
}

static void set_volume(const struct fit *fit, struct scaling scaling)
{
    scaling.masked = fit->em->sensitivity;
    fit->device->ops->scale(fit->device, &scaling, fit->em->backend->voxels);
}

static void average(const struct fit *fit, enum mean mean, const float *image, const float *lift,
                    const float *weights)
{
    double *means = fit->device_means + (size_t)mean * blocks_total(&fit->blocks);
    fit->device->ops->average_blocks(
        fit->device, &(struct block_averaging){fit->blocks, image, lift, weights, means});
}

/* Returns the back projection, in a work volume; or NULL. */
static const float *project_and_average(const struct fit *fit, enum mean mean, const float *image,
                                        float additive_factor, struct error *error)
{
    const struct subsets *subsets = fit->em->problem.subsets;
    struct ratio_scale scale = fit->scale;
    scale.additive_factor *= additive_factor;
    if (!em_project(fit->em, image, fit->range, scale, error))
        return NULL;
    const float *back =
        backend_collect(subsets->backend, scale.quanta_per_unit / subsets->weight_unit);
    average(fit, mean, fit->activity, fit->depth, back);
    return back;
}

static bool fetch_means(const struct fit *fit, int count, struct error *error)
{
    return fit->device->ops->read(fit->device, fit->means, fit->device_means,
                                  sizeof *fit->means * count * blocks_total(&fit->blocks), error);
}

static bool measure(const struct fit *fit, struct error *error)
{
    const float *plain = project_and_average(fit, BOTH_BY_PLAIN, fit->activity, 1, error);
    if (!plain)
        return false;
    average(fit, ACTIVITY_BY_PLAIN, fit->activity, NULL, plain);
    average(fit, ACTIVITY_BY_SENSITIVITY, fit->activity, NULL, fit->em->sensitivity);
    if (!project_and_average(fit, BOTH_BY_ADDITIVE, fit->activity, 2, error))
        return false;
    float *both = fit->em->backend->work[1];
    set_volume(
        fit, (struct scaling){.to = both, .from = fit->activity, .lift = fit->depth, .factor = 1});
    return project_and_average(fit, BOTH_BY_DEPTH, both, 1, error) &&
           fetch_means(fit, MEANS, error);
}

static float steady_ratio(double wanted, double present, double steadying)
{
    return (float)((fmax(wanted, 0) + steadying) / (fmax(present, 0) + steadying));
}

/* The depth is to take as many of the events as the additive terms do, when either is added to the
 * denominators. The activity gets the EM update. */
static void improve(const struct fit *fit)
{
    const size_t count = blocks_total(&fit->blocks);
    const double steadying = STEADYING_EVENTS * (double)count / (double)fit->em->backend->voxels;
    const double share = fit->range.events / fit->em->problem.subsets->events;
    for (size_t block = 0; block < count; block++) {
        double means[MEANS];
        for (int mean = 0; mean < MEANS; mean++)
            means[mean] = fit->means[mean * count + block];
        fit->factors[block] = steady_ratio(means[BOTH_BY_PLAIN] - means[BOTH_BY_ADDITIVE],
                                           means[BOTH_BY_PLAIN] - means[BOTH_BY_DEPTH], steadying);
        fit->factors[count + block] = steady_ratio(
            means[ACTIVITY_BY_PLAIN], share * means[ACTIVITY_BY_SENSITIVITY], steadying);
    }
    struct device *device = fit->device;
    device->ops->write(device, fit->device_factors, fit->factors, 2 * count * sizeof(float));
    device->ops->scale_blocks(device, &fit->blocks, fit->device_factors, fit->depth);
    device->ops->scale_blocks(device, &fit->blocks, fit->device_factors + count, fit->activity);
}

static bool refine(struct fit *fit, const struct observer *observer, struct error *error)
{
    const float level = (float)fit->em->uniform_value;
    set_volume(fit, (struct scaling){.to = fit->activity, .factor = FIRST_ACTIVITY * level});
    set_volume(fit, (struct scaling){.to = fit->depth, .factor = FIRST_DEPTH * level});
    const int steps = LEVELS * STEPS_PER_LEVEL;
    for (int step = 0; step < steps; step++) {
        observer_progress(observer, STAGE, (double)step / steps);
        fit->blocks = cut_into_blocks(fit->em->problem.grid, step / STEPS_PER_LEVEL);
        if (!measure(fit, error))
            return false;
        improve(fit);
    }
    observer_progress(observer, STAGE, 1);
    return true;
}

static bool hand_over(const struct fit *fit, struct em *em, struct error *error)
{
    average(fit, 0, fit->depth, NULL, em->sensitivity);
    if (!fetch_means(fit, 1, error))
        return false;
    const int count = blocks_total(&fit->blocks);
    double sum = 0;
    for (int block = 0; block < count; block++)
        sum += fit->means[block];
    em->lower_bound_counts = sum / count * (double)em->backend->voxels;
    em->expected_counts += em->lower_bound_counts;
    em_expect_level(em, em->uniform_value * em->expected_counts / em->problem.subsets->events);
    backend_write(em->backend, em->previous, em->image);
    return true;
}

static bool allocate(struct fit *fit, struct error *error)
{
    struct device *device = fit->device;
    const struct voxel_blocks finest = cut_into_blocks(fit->em->problem.grid, LEVELS - 1);
    const size_t mean_bytes = sizeof *fit->means * MEANS * blocks_total(&finest);
    const size_t factor_bytes = sizeof *fit->factors * 2 * blocks_total(&finest);
    fit->means = memory_allocate(mean_bytes, 1, error);
    fit->factors = memory_allocate(factor_bytes, 1, error);
    fit->device_means = device->ops->allocate(device, mean_bytes, error);
    fit->device_factors = device->ops->allocate(device, factor_bytes, error);
    return fit->means && fit->factors && fit->device_means && fit->device_factors;
}

bool lower_bound_fit(struct em *em, float *depth, const struct observer *observer,
                     struct error *error)
{
    em_expect_level(em, em->uniform_value);
    struct fit fit = {
        .em = em,
        .device = em->backend->device,
        .range = choose_subsets(em->problem.subsets),
        .activity = em->previous, /* which is but a copy of the image so far */
    };
    fit.scale = em_range_scale(em, fit.range);
    fit.depth = depth;
    const bool done =
        allocate(&fit, error) && refine(&fit, observer, error) && hand_over(&fit, em, error);
    free(fit.means);
    free(fit.factors);
    fit.device->ops->release(fit.device, fit.device_means);
    fit.device->ops->release(fit.device, fit.device_factors);
    return done;
}
