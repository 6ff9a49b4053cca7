#include "core/registration/outline_fit.h"

#include "core/base/memory.h"
#include "core/registration/map_outline.h"
#include "core/registration/smoothing.h"

#include <stdlib.h>

enum {
    VOXELS_PER_POINT = 80,
    VOXELS_PER_TURNING_POINT = 20,
    LEAST_POINTS = 50,
    LOOK_STEPS = 4,
    MOST_ROUNDS = 24,
    MOST_LAYERS = 32,
    CEILING_ROUNDS = 4,
    TURN_PARTS = 8
};
enum { WALL = RIGID_UNKNOWNS };
static const float LEAST_SENSITIVITY = 0.12f;
/* A fall counts against the activity inside it, and this share of the usual one. */
static const double HAZE_SHARE = 0.3;
static const double FIRST_CEILING_SHARE = 0.35, FAINT_SKIN_SHARE = 0.85; /* of the usual activity */
static const double CLEAR_CONTRAST = 0.15;
static const double LEAST_CLEAR_SHARE = 0.12, ALL_ROUND_SHARE = 0.7, NEARLY_ALL_SHARE = 0.9;
/* Of the reach. Edges that lie deeper are those of something within the body. */
static const double MOST_WALL_SHARE = 0.65;
static const double CLEARLY_BETTER = 1.03, NEARLY_AS_GOOD = 0.999;
static const double TURN_COST = 0.1;        /* a turn of 18 degrees must sharpen by 1% */
static const double LEAST_SKIN_SHARE = 0.3; /* of the steepest fall */
/* Shares of the weight that must resist a shift, and a turn, for it to be measured. */
static const double LEAST_GRIP[2] = {0.02, 0.001};
static const double PROTRUSION_VOXELS = 0.45, PROTRUSION_MM = 1.5;
static const double LEAST_TELLING_SHARE = 0.04; /* of the clear points */

struct fitting {
    struct outline_point *points;
    size_t count;
    struct pivot pivot;
    struct volume roots; /* of the activity, which tames hot spots; NAN where it is unknown */
    double usual_root;
    double most_root; /* see set_ceiling */
    double reach_mm;
};

static double root_along(const struct fitting *fitting, const double point_mm[3],
                         const double direction[3], double distance_mm)
{
    const double root = value_along(&fitting->roots, point_mm, direction, distance_mm);
    return root > fitting->most_root ? fitting->most_root : root; /* NAN stays */
}

static double last_look_mm(const struct fitting *fitting)
{
    return 1.2 * fitting->roots.grid.voxel_mm[0];
}

/* Through a Gaussian window of sigma `look_mm` about where the fit expects the fall. */
static void look_for_fall(const struct fitting *fitting, const struct outline_fit *fit,
                          double look_mm, struct outline_point *point)
{
    static const double window[LOOK_STEPS] = {0.956, 0.667, 0.325, 0.110};
    const double step_mm = 0.6 * look_mm;
    double at_mm[3];
    double normal[3];
    pose_point_outward(&fit->pose, point->mm, at_mm);
    pose_direction_outward(&fit->pose, point->normal, normal);
    double inner = root_along(fitting, at_mm, normal, -LOOK_STEPS * step_mm - fit->wall_mm);
    double top = 0;
    double fall = 0;
    double squares = 0;
    double moment_mm = 0;
    for (int step = 1 - LOOK_STEPS; step <= LOOK_STEPS; step++) {
        const double outer = root_along(fitting, at_mm, normal, step * step_mm - fit->wall_mm);
        const double drop = inner - outer;
        if (!isnan(drop)) {
            const double weight = window[step > 0 ? step - 1 : -step];
            const double square = drop > 0 ? weight * drop * drop : 0;
            top = MAX(top, inner);
            fall += weight * drop;
            squares += square;
            moment_mm += square * (step - 0.5) * step_mm;
        }
        inner = outer;
    }
    point->offset_mm = squares > 0 ? moment_mm / squares : 0;
    point->contrast =
        fall > 0 ? fall / (top + HAZE_SHARE * fmin(fitting->usual_root, fitting->most_root)) : 0;
    /* At the end, a fall at the window's rim is another's. */
    const double rim = look_mm > last_look_mm(fitting) ? 0 : point->offset_mm / look_mm;
    const double trust = point->contrast * exp(-rim * rim);
    point->weight = trust * trust;
}

/* Scaled so that the weights add up to 1. */
static struct normal_equations gather(const struct fitting *fitting, const struct outline_fit *fit,
                                      double look_mm)
{
#pragma omp parallel for
    for (size_t i = 0; i < fitting->count; i++)
        look_for_fall(fitting, fit, look_mm, &fitting->points[i]);
    double total = 1e-30;
    for (size_t i = 0; i < fitting->count; i++)
        total += fitting->points[i].weight;
    struct normal_equations equations = {0};
    for (const struct outline_point *point = fitting->points;
         point < fitting->points + fitting->count; point++) {
        const double weight = point->weight / total;
        double leverage[MOST_UNKNOWNS] = {[WALL] = -1};
        pivot_leverage(&fitting->pivot, point->mm, point->normal, leverage);
        for (int i = 0; weight > 0 && i < MOST_UNKNOWNS; i++) {
            equations.right[i] += weight * leverage[i] * point->offset_mm;
            for (int j = 0; j < MOST_UNKNOWNS; j++)
                equations.matrix[i][j] += weight * leverage[i] * leverage[j];
        }
    }
    return equations;
}

static void settle(const struct fitting *fitting, bool may_turn, double look_mm,
                   struct outline_fit *fit)
{
    /* The window holds back each offset, so steps are stretched. */
    const double stretch = 1.5;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct normal_equations equations = gather(fitting, fit, look_mm);
        double coordinates_mm[RIGID_UNKNOWNS];
        pivot_coordinates(&fitting->pivot, &fit->pose, coordinates_mm);
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            const double least = LEAST_GRIP[i / 3];
            fit->is_measured[i] = (i < 3 || may_turn) && equations.matrix[i][i] > least;
            const double hold = fit->is_measured[i] ? 0.2 * least : 1e9;
            equations.matrix[i][i] += hold;
            equations.right[i] -= fit->is_measured[i] ? 0 : hold * coordinates_mm[i] / stretch;
        }
        double step_mm[MOST_UNKNOWNS];
        if (!normal_equations_solve(&equations, MOST_UNKNOWNS, step_mm))
            return;
        double largest_mm = 0;
        for (int i = 0; i < MOST_UNKNOWNS; i++) {
            step_mm[i] *= stretch;
            largest_mm = fmax(largest_mm, fabs(step_mm[i]));
        }
        fit->pose = pivot_step(&fitting->pivot, &fit->pose, step_mm);
        fit->wall_mm += step_mm[WALL];
        if (largest_mm < 0.01 * look_mm)
            return;
    }
}

/* Of the points, in the last look. */
static double clear_share(const struct fitting *fitting)
{
    double clear = 0;
    for (size_t i = 0; i < fitting->count; i++)
        clear += fitting->points[i].contrast > CLEAR_CONTRAST;
    return clear / (double)fitting->count;
}

static double travel_mm(const struct outline_point *point, const struct pose *pose)
{
    double moved_mm[3];
    pose_point_outward(pose, point->mm, moved_mm);
    return dot3(moved_mm, point->normal) - dot3(point->mm, point->normal);
}

static void judge(const struct fitting *fitting, struct outline_fit *fit)
{
    double sums[3] = {1e-30, 0, 0};
    for (const struct outline_point *point = fitting->points;
         point < fitting->points + fitting->count; point++) {
        sums[0] += point->weight;
        sums[1] += point->weight * pow(travel_mm(point, &fit->pose), 2);
        sums[2] += point->weight * pow(point->offset_mm, 2);
    }
    fit->travel_mm = sqrt(sums[1] / sums[0]);
    fit->misfit_mm = sqrt(sums[2] / sums[0]);
}

static bool protrudes(const struct fitting *fitting, const struct outline_fit *fit)
{
    double clear = 0;
    double outside = 0;
    for (const struct outline_point *point = fitting->points;
         point < fitting->points + fitting->count; point++) {
        const double beyond_mm =
            travel_mm(point, &fit->pose) - fmax(fit->wall_mm, 0) + fmin(point->offset_mm, 0);
        clear += point->contrast > CLEAR_CONTRAST;
        outside +=
            point->contrast > CLEAR_CONTRAST &&
            beyond_mm > fmax(PROTRUSION_VOXELS * fitting->roots.grid.voxel_mm[0], PROTRUSION_MM);
    }
    return outside > LEAST_TELLING_SHARE * clear;
}

/* In a partly active body, an edge that only draws the outline inward may border on a cold part. */
static void drop_inward_shifts(const struct fitting *fitting, struct outline_fit *fit)
{
    for (int axis = 0; axis < 3; axis++) {
        double clear = 0;
        double leading = 0;
        for (const struct outline_point *point = fitting->points;
             point < fitting->points + fitting->count; point++) {
            clear += point->contrast > CLEAR_CONTRAST;
            leading += point->contrast > CLEAR_CONTRAST &&
                       copysign(1, fit->pose.shift_mm[axis]) * point->normal[axis] > 0.5;
        }
        if (leading < LEAST_TELLING_SHARE * clear) {
            fit->pose.shift_mm[axis] = 0;
            fit->is_measured[axis] = false;
        }
    }
}

/* What the mean profile across the outline says of a pose. */
struct layers {
    double sharpness; /* the sum of its squared falls, in which deep ones count less */
    double wall_mm;   /* the depth of the outermost fall: the skin's, and not the cortex's */
};

static struct layers find_layers(const struct fitting *fitting, const struct pose *pose)
{
    const double step_mm = fmax(0.6 * last_look_mm(fitting), fitting->reach_mm / MOST_LAYERS);
    const int count = (int)fmin(fitting->reach_mm / step_mm + 2, MOST_LAYERS);
    double falls[MOST_LAYERS + 1] = {0};
    for (size_t i = 0; i < fitting->count; i++) {
        double at_mm[3];
        double normal[3];
        pose_point_outward(pose, fitting->points[i].mm, at_mm);
        pose_direction_outward(pose, fitting->points[i].normal, normal);
        double outer = root_along(fitting, at_mm, normal, 2.5 * step_mm);
        for (int layer = 0; layer < count; layer++) {
            const double inner = root_along(fitting, at_mm, normal, (1.5 - layer) * step_mm);
            falls[layer] += isnan(inner - outer) ? 0 : inner - outer;
            outer = inner;
        }
    }
    struct layers layers = {0};
    double steepest = 0;
    for (int layer = 0; layer < count; layer++) {
        steepest = fmax(steepest, falls[layer]);
        layers.sharpness +=
            pow(fmax(falls[layer], 0), 2) / (1 + 4 * layer * step_mm / fitting->reach_mm);
    }
    int layer = 0;
    while (layer + 1 < count &&
           (falls[layer] < LEAST_SKIN_SHARE * steepest || falls[layer] < falls[layer + 1]))
        layer++;
    layers.wall_mm = (layer - 2) * step_mm;
    return layers;
}

/* From a shift, with looks that begin at about `first_mm`. Returns how well it matches. */
static double descend(const struct fitting *fitting, const double shift_mm[3], double first_mm,
                      struct outline_fit *fit)
{
    *fit = (struct outline_fit){.pose = pose_from_angles((double[3]){0}, shift_mm)};
    const double last_mm = last_look_mm(fitting);
    for (int halvings = (int)fmax(round(log2(first_mm / last_mm)), 0); halvings > 0; halvings--)
        settle(fitting, false, ldexp(last_mm, halvings), fit);
    fit->wall_mm = find_layers(fitting, &fit->pose).wall_mm;
    settle(fitting, false, last_mm, fit);
    return find_layers(fitting, &fit->pose).sharpness;
}

/* A couch or a cold part can hold the fit at a wrong edge, so it starts from several places, unless
 * the map matches all round where it lies. */
static struct outline_fit find_shift(const struct fitting *fitting)
{
    const double reach_mm = fitting->reach_mm;
    struct outline_fit best;
    double sharpest = CLEARLY_BETTER * descend(fitting, (double[3]){0}, 0, &best);
    if (clear_share(fitting) > NEARLY_ALL_SHARE &&
        pivot_distance_mm(&fitting->pivot, &best.pose) + best.wall_mm < 0.4 * last_look_mm(fitting))
        return best;
    for (int start = 0; start < 7; start++) {
        double shift_mm[3] = {0};
        if (start < 6)
            shift_mm[start / 2] = (start % 2 - 0.5) * reach_mm;
        struct outline_fit fit;
        const double sharpness =
            descend(fitting, shift_mm, (start < 6 ? 0.25 : 0.6) * reach_mm, &fit);
        if (sharpness > sharpest) {
            sharpest = sharpness;
            best = fit;
        }
    }
    return best;
}

/* On a nearly round outline the points chase the noise of their own edges, and the turn runs away.
 * The mean profile has no such noise, so each turn is kept only as far as it sharpens that. */
static void restrain_turns(const struct fitting *fitting, struct outline_fit *fit)
{
    const struct pivot *pivot = &fitting->pivot;
    double fitted_mm[RIGID_UNKNOWNS];
    double mm[RIGID_UNKNOWNS];
    pivot_coordinates(pivot, &fit->pose, fitted_mm);
    memcpy(mm, fitted_mm, sizeof mm);
    for (int visit = 0; visit < 2 * 3; visit++) {
        const int turn = 3 + visit % 3;
        double best = 0;
        double kept_mm = 0;
        for (int part = 0; part <= TURN_PARTS; part++) {
            mm[turn] = fitted_mm[turn] * part / TURN_PARTS;
            const struct pose pose = pivot_pose(pivot, mm);
            const double merit = find_layers(fitting, &pose).sharpness /
                                 (1 + TURN_COST * pow(mm[turn] / pivot->radius_mm, 2));
            best = fmax(best, merit);
            if (merit >= NEARLY_AS_GOOD * best)
                kept_mm = mm[turn];
        }
        mm[turn] = kept_mm;
    }
    fit->pose = pivot_pose(pivot, mm);
}

static void note_grip(const struct fitting *fitting, struct outline_fit *fit)
{
    const struct normal_equations equations = gather(fitting, fit, last_look_mm(fitting));
    fit->pivot = fitting->pivot;
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        memcpy(fit->grip[i], equations.matrix[i], sizeof fit->grip[i]);
}

/* The mean just inside the fitted edge. */
static double inner_root(const struct fitting *fitting, const struct outline_fit *fit)
{
    double sum = 0;
    double weights = 1e-30;
    for (const struct outline_point *point = fitting->points;
         point < fitting->points + fitting->count; point++) {
        double at_mm[3];
        pose_point_outward(&fit->pose, point->mm, at_mm);
        const double root = value_along(&fitting->roots, at_mm, point->normal,
                                        -fit->wall_mm - last_look_mm(fitting));
        sum += isnan(root) ? 0 : point->weight * root;
        weights += isnan(root) ? 0 : point->weight;
    }
    return sum / weights;
}

/* A cortex has a steeper edge than the scalp, and is not concentric with it. So if the skin is
 * faint, nothing counts as more active. A low ceiling shows the outermost edge, and is raised to
 * what lies just inside that, until it rests on the skin's level. */
static void set_ceiling(struct fitting *fitting)
{
    fitting->most_root = sqrt(FIRST_CEILING_SHARE) * fitting->usual_root;
    struct outline_fit fit = find_shift(fitting);
    for (int round = 0; round < CEILING_ROUNDS; round++) {
        fitting->most_root = inner_root(fitting, &fit);
        if (clear_share(fitting) < LEAST_CLEAR_SHARE ||
            fitting->most_root > sqrt(FAINT_SKIN_SHARE) * fitting->usual_root) {
            fitting->most_root = INFINITY;
            return;
        }
        settle(fitting, false, last_look_mm(fitting), &fit);
    }
}

static void search(struct fitting *fitting, bool may_turn, struct outline_fit *result)
{
    set_ceiling(fitting);
    struct outline_fit fit = find_shift(fitting);
    settle(fitting, may_turn, last_look_mm(fitting), &fit);
    if (clear_share(fitting) < LEAST_CLEAR_SHARE ||
        fit.wall_mm > MOST_WALL_SHARE * fitting->reach_mm)
        return;
    if (clear_share(fitting) < ALL_ROUND_SHARE)
        drop_inward_shifts(fitting, &fit);
    fit.unrestrained = fit.pose;
    if (may_turn) {
        restrain_turns(fitting, &fit);
        note_grip(fitting, &fit);
    }
    fit.is_found = true;
    judge(fitting, &fit);
    fit.protrudes = protrudes(fitting, &fit);
    fit.distance_mm = pivot_distance_mm(&fitting->pivot, &fit.pose);
    *result = fit;
}

/* Uses up `spare`. */
static void take_roots(struct fitting *fitting, const struct rough_image *image, float *spare)
{
    const size_t voxels = grid_voxel_count(&image->volume.grid);
    float *roots = fitting->roots.values;
    memcpy(roots, image->volume.values, voxels * sizeof *roots);
    smooth_volume(&fitting->roots, OUTLINE_SIGMA_VOXELS, spare);
    for (size_t voxel = 0; voxel < voxels; voxel++)
        roots[voxel] = image->sensitivity[voxel] > LEAST_SENSITIVITY ? sqrtf(roots[voxel]) : NAN;
    fitting->usual_root = sqrt(rough_image_level(image));
}

bool outline_fit_find(const struct attenuation_maps *maps, const struct rough_image *image,
                      double reach_mm, bool may_turn, struct outline_fit *fit, struct error *error)
{
    *fit = (struct outline_fit){.pose = POSE_AT_REST};
    const struct grid *grid = &image->volume.grid;
    const size_t capacity =
        grid_voxel_count(grid) / (may_turn ? VOXELS_PER_TURNING_POINT : VOXELS_PER_POINT) +
        LEAST_POINTS;
    struct fitting fitting = {
        .reach_mm = reach_mm,
        .points = memory_allocate(capacity, sizeof *fitting.points, error),
        .roots = {*grid, memory_allocate(grid_voxel_count(grid), sizeof(float), error)}};
    struct volume filling = {0};
    const bool done =
        fitting.points && fitting.roots.values && map_filling_create(&filling, maps, grid, error);
    if (done) {
        fitting.count = map_outline_trace(&filling, fitting.points, capacity);
        fitting.pivot = map_outline_pivot(fitting.points, fitting.count);
        take_roots(&fitting, image, filling.values);
        if (fitting.count >= LEAST_POINTS)
            search(&fitting, may_turn, fit);
    }
    free(filling.values);
    free(fitting.roots.values);
    free(fitting.points);
    return done;
}
