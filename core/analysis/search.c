#include "core/analysis/search.h"

#include "core/analysis/correlation.h"
#include "core/base/memory.h"
#include "core/geometry/resample.h"

#include <stdlib.h>

/* Below this share of a feature in the image, a good correlation may be chance. */
static const double LEAST_COVERAGE = 0.5;
/* A mirrored or reversed placement must correlate better by this much to be believed. */
static const double HANDEDNESS_MARGIN = 0.005;

enum { MOVE_ROTATION = 3, MOVE_COUNT }; /* after the three shifts */
enum { MOST_CELLS = 64 }; /* across a feature, which bounds the work for any phantom */
enum { CLIMB_HALVINGS = 6, CLIMB_MAX_ROUNDS = 200 };

struct probe {
    double position_mm[3]; /* in the phantom's frame */
    double activity;
};

/* The feature and the image, both averaged over cells of one size. */
struct level {
    struct probe *probes;
    int probe_count;
    struct volume image;
    double steps[MOVE_COUNT]; /* each moves a probe by about a cell; 0 for what is fixed */
};

static void level_free(struct level *level)
{
    free(level->probes);
    free(level->image.values);
}

static bool sample_feature(const struct phantom *phantom, const struct feature *feature,
                           const double cell_mm[3], struct level *level, struct error *error)
{
    const int side = (int)ceil(2 * feature->outer_radius_mm / cell_mm[0]);
    const int layers = (int)MAX(round(feature->length_mm / cell_mm[2]), 1);
    struct volume cells = {
        grid_centered((int[]){side, side, layers}, cell_mm, (double[]){0, 0, feature->z_mm}), NULL};
    const size_t count = grid_voxel_count(&cells.grid);
    cells.values = memory_allocate(count, sizeof(float), error);
    level->probes = cells.values ? memory_allocate(count, sizeof(struct probe), error) : NULL;
    const bool ok = level->probes && phantom_voxelize(phantom, PHANTOM_ACTIVITY, &cells, error);

    for (size_t i = 0; ok && i < count; i++) {
        struct probe probe = {.activity = cells.values[i]};
        grid_voxel_position(&cells.grid, i, probe.position_mm);
        const double radius_mm = hypot(probe.position_mm[0], probe.position_mm[1]);
        if (radius_mm >= feature->inner_radius_mm && radius_mm <= feature->outer_radius_mm)
            level->probes[level->probe_count++] = probe;
    }
    free(cells.values);
    return ok;
}

/* Averages the part of the image that the feature can reach from `start`. */
static bool average_image(const struct volume *image, const struct feature *feature,
                          const struct freedom *freedom, const struct placement *start,
                          const double cell_mm[3], struct level *level, struct error *error)
{
    const struct pose pose = placement_pose(start);
    double middle_mm[3];
    pose_point_outward(&pose, (double[]){0, 0, feature->z_mm}, middle_mm);
    const double across_mm = feature->outer_radius_mm + freedom->across_mm + 4 * cell_mm[0];
    const struct grid *from = &image->grid;
    /* Reversing moves the feature to the other side of the phantom's origin. */
    const double along_mm = freedom->along_mm > 0
                                ? freedom->along_mm + 2 * fabs(feature->z_mm) + feature->length_mm
                                : from->voxel_mm[2];

    struct grid *to = &level->image.grid;
    double window_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        const double reach_mm = axis < 2 ? across_mm : along_mm;
        const int first = grid_nearest(from, axis, middle_mm[axis] - reach_mm);
        const int last = grid_nearest(from, axis, middle_mm[axis] + reach_mm);
        const double extent_mm = (last - first + 1) * from->voxel_mm[axis];
        window_mm[axis] = MAX(cell_mm[axis], from->voxel_mm[axis]);
        to->size[axis] = (int)ceil(extent_mm / MAX(0.5 * cell_mm[axis], from->voxel_mm[axis]));
        to->voxel_mm[axis] = extent_mm / to->size[axis];
        to->origin_mm[axis] = grid_position_mm(from, axis, first - 0.5) + 0.5 * to->voxel_mm[axis];
    }
    return resample_mean(image, window_mm, &level->image, error);
}

/* Free the level either way. */
static bool level_build(const struct volume *image, const struct phantom *phantom,
                        const struct feature *feature, const struct freedom *freedom,
                        const struct placement *start, double cell_mm, struct level *level,
                        struct error *error)
{
    const double cell_sides_mm[3] = {cell_mm, cell_mm,
                                     freedom->along_mm > 0 ? cell_mm : feature->length_mm};
    level->steps[0] = level->steps[1] = freedom->across_mm > 0 ? cell_mm : 0;
    level->steps[2] = freedom->along_mm > 0 ? cell_mm : 0;
    level->steps[MOVE_ROTATION] =
        freedom->rotation_deg > 0 ? cell_mm / feature->outer_radius_mm * 180 / M_PI : 0;
    return sample_feature(phantom, feature, cell_sides_mm, level, error) &&
           average_image(image, feature, freedom, start, cell_sides_mm, level, error);
}

static double correlate(const struct level *level, const struct placement *placement)
{
    const struct pose pose = placement_pose(placement);
    struct correlation sums = {0};
    for (int i = 0; i < level->probe_count; i++) {
        double point_mm[3];
        pose_point_outward(&pose, level->probes[i].position_mm, point_mm);
        const double value = resample_at(&level->image, point_mm);
        if (!isnan(value))
            correlation_add(&sums, level->probes[i].activity, value);
    }
    return sums.count >= LEAST_COVERAGE * level->probe_count ? correlation_value(&sums) : 0;
}

static void move(struct placement *placement, int which, double amount)
{
    *(which == MOVE_ROTATION ? &placement->rotation_deg : &placement->shift_mm[which]) += amount;
}

static bool keep_if_better(const struct level *level, const struct placement *placement,
                           struct match *best)
{
    const double correlation = correlate(level, placement);
    if (correlation <= best->correlation)
        return false;
    *best = (struct match){*placement, correlation};
    return true;
}

/* Tries every combination of the moves from `which` on. */
static void scan(const struct level *level, const double ranges[MOVE_COUNT], int which,
                 const struct placement *placement, struct match *best)
{
    if (which == MOVE_COUNT) {
        keep_if_better(level, placement, best);
        return;
    }
    const int reach = ranges[which] > 0 ? (int)round(ranges[which] / level->steps[which]) : 0;
    for (int step = -reach; step <= reach; step++) {
        struct placement moved = *placement;
        move(&moved, which, step * level->steps[which]);
        scan(level, ranges, which + 1, &moved, best);
    }
}

/* A compass search: steps along each move while that helps, then halves the steps. */
static void climb(const struct level *level, struct match *best)
{
    best->correlation = correlate(level, &best->placement);
    int halvings = 1;
    for (int round = 0; round < CLIMB_MAX_ROUNDS && halvings <= CLIMB_HALVINGS; round++) {
        bool has_risen = false;
        for (int which = 0; which < MOVE_COUNT; which++)
            for (int sign = -1; sign <= 1 && level->steps[which] > 0; sign += 2) {
                struct placement moved = best->placement;
                move(&moved, which, ldexp(sign * level->steps[which], -halvings));
                has_risen |= keep_if_better(level, &moved, best);
            }
        halvings += !has_risen;
    }
}

static struct match search_level(const struct level *level, const struct freedom *freedom,
                                 const struct placement *start)
{
    const double ranges[MOVE_COUNT] = {freedom->across_mm, freedom->across_mm, freedom->along_mm,
                                       freedom->rotation_deg};
    struct match best = {*start, 0};
    for (int reverse = 0; reverse <= freedom->may_reverse; reverse++)
        for (int mirror = 0; mirror <= freedom->may_mirror; mirror++) {
            struct placement handed = *start;
            handed.mirrored ^= mirror;
            handed.reversed ^= reverse;
            struct match match = {handed, 0};
            scan(level, ranges, 0, &handed, &match);
            climb(level, &match);
            if (match.correlation > best.correlation + HANDEDNESS_MARGIN)
                best = match;
        }
    return best;
}

bool search_feature(const struct volume *image, const struct phantom *phantom,
                    const struct feature *feature, const struct freedom *freedom,
                    struct match *match, struct error *error)
{
    const double cell_mm =
        MAX(feature->cell_mm, MAX(2 * feature->outer_radius_mm, feature->length_mm) / MOST_CELLS);
    struct level coarse = {0};
    struct level fine = {0};
    bool ok =
        level_build(image, phantom, feature, freedom, &match->placement, cell_mm, &coarse, error);
    if (ok) {
        *match = search_level(&coarse, freedom, &match->placement);
        const struct freedom nearby = {.across_mm = MIN(freedom->across_mm, cell_mm),
                                       .along_mm = MIN(freedom->along_mm, cell_mm),
                                       .rotation_deg = freedom->rotation_deg};
        ok = level_build(image, phantom, feature, &nearby, &match->placement, 0.5 * cell_mm, &fine,
                         error);
    }
    if (ok) {
        climb(&fine, match);
        match->placement.rotation_deg = remainder(match->placement.rotation_deg, 360);
        /* The coarse cells hold less noise, so theirs is the figure to judge by. */
        match->correlation = correlate(&coarse, &match->placement);
    }
    level_free(&fine);
    level_free(&coarse);
    return ok;
}
