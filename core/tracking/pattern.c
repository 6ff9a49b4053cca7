#include "core/tracking/pattern.h"

#include "core/base/memory.h"
#include "core/geometry/rebin.h"
#include "core/registration/smoothing.h"
#include "core/registration/steps.h"
#include "core/tracking/leaning.h"

#include <stdlib.h>

enum {
    MOST_RUNS = MOST_FRAME_LINES / SCORE_RUN,
    LEVEL_LINES = 1 << 13,
    LEARNING_LINES = 1 << 17,
    TRIAL_LINES = 1 << 16,
    TURN_TRIAL_LINES = 1 << 17,
    COARSE_MARGIN_VOXELS = 2
};
enum { N = RIGID_UNKNOWNS };
/* The band of detail that counts, as two Gaussians in voxels, by coarseness. Turns are so faint
 * that broad structure misleads them: the middle scale has a narrow band, and the coarsest finds
 * only shifts. */
static const double BAND_SIGMAS[][2] = {
    [PATTERN_FINE] = {0.7, 3.5}, [PATTERN_MIDDLE] = {0.6, 1.8}, [PATTERN_COARSE] = {0.6, 3.5}};
static const double FLOOR_SHARE = 1; /* of the usual projection */
static const double TRIAL_VOXELS = 0.3, LEAST_STIFFENING = 0.7, MOST_STIFFENING = 8;
/* A turn's, as a share of that for shifts: the usual one, and its limits. */
static const double USUAL_TURN_SHARE = 0.7, TURN_SHARES[2] = {0.2, 1.2};
/* Its trial is so many times as long as the lines' noise, within these limits. */
static const double TURN_TRIAL_NOISES = 6, TURN_TRIAL_VOXELS[2] = {0.9, 5};
static const double LEAST_STIFFNESS_SHARE = 0.0007; /* of the stiffest unknown's */

bool pattern_create(struct pattern *pattern, struct device *device, const struct grid *images,
                    int coarseness, const struct pivot *pivot, const struct aperture *aperture,
                    struct error *error)
{
    int size[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = images->size[axis] / coarseness + (coarseness > 1 ? COARSE_MARGIN_VOXELS : 0);
        center_mm[axis] = grid_center_mm(images, axis);
    }
    const double mm = coarseness * images->voxel_mm[0];
    const struct grid grid = grid_centered(size, (double[]){mm, mm, mm}, center_mm);
    *pattern = (struct pattern){
        .grid = grid,
        .pivot = *pivot,
        .coarseness = coarseness,
        .device = device,
        .voxels =
            device_allocate(device, 2 * grid_voxel_count(&grid), sizeof *pattern->voxels, error),
        .trust = device_allocate(device, grid_voxel_count(&grid), sizeof(float), error),
        .changes = device_allocate(device, grid_voxel_count(&grid), sizeof(float), error),
        .sums = device_allocate(device, MOST_RUNS, MOST_SUMS * sizeof(float), error),
        .totals = device_allocate(device, SCORE_GROUPS, MOST_SUMS * sizeof(double), error),
        .floor = 1,
        .aperture = *aperture,
    };
    return pattern->voxels && pattern->trust && pattern->changes && pattern->sums &&
           pattern->totals;
}

void pattern_free(struct pattern *pattern)
{
    device_release(pattern->device, pattern->voxels);
    device_release(pattern->device, pattern->trust);
    device_release(pattern->device, pattern->changes);
    device_release(pattern->device, pattern->sums);
    device_release(pattern->device, pattern->totals);
    device_release(pattern->device, pattern->anchor.lines);
}

static void take_slopes(const struct grid *grid, const float *activity, const float *detail,
                        struct edge_voxel *voxels)
{
    const float per_mm = (float)(0.5 / grid->voxel_mm[0]);
#pragma omp parallel for
    for (int z = 0; z < grid->size[2]; z++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int x = 0; x < grid->size[0]; x++) {
                const int at[3] = {x, y, z};
                const size_t voxel = grid_index(grid, x, y, z);
                for (int axis = 0; axis < 3; axis++) {
                    const size_t stride = grid_index(grid, axis == 0, axis == 1, axis == 2);
                    const float next = at[axis] + 1 < grid->size[axis] ? detail[voxel + stride] : 0;
                    voxels[voxel].values[axis] =
                        per_mm * (next - (at[axis] ? detail[voxel - stride] : 0));
                }
                voxels[voxel].values[3] = activity[voxel];
            }
}

static bool draw(const struct pattern *pattern, const struct volume halves[2],
                 const struct volume *trust, const struct volume *changes, struct error *error)
{
    const size_t count = grid_voxel_count(&pattern->grid);
    float *memory = memory_allocate(8 * count, sizeof *memory, error);
    if (!memory)
        return false;
    const struct volume activity = {pattern->grid, memory};
    const struct volume detail = {pattern->grid, memory + count};
    const struct volume weights = {pattern->grid, memory + 2 * count};
    float *spare = memory + 3 * count;
    struct edge_voxel *voxels = (struct edge_voxel *)(memory + 4 * count);
    rebin_add(trust, 1, &weights);
    device_write(pattern->device, pattern->trust, weights.values, count * sizeof *memory);
    rebin_add(changes, 1, &activity);
    device_write(pattern->device, pattern->changes, activity.values, count * sizeof *memory);
    for (int half = 0; half < 2; half++) {
        memset(activity.values, 0, count * sizeof *memory);
        rebin_add(&halves[half], 1, &activity);
        smooth_volume(&activity, BAND_SIGMAS[pattern->coarseness][0], spare);
        memcpy(detail.values, activity.values, count * sizeof *memory);
        smooth_volume(&detail, BAND_SIGMAS[pattern->coarseness][1], spare);
        for (size_t i = 0; i < count; i++)
            detail.values[i] = weights.values[i] * (activity.values[i] - detail.values[i]);
        take_slopes(&pattern->grid, activity.values, detail.values, voxels);
        device_write(pattern->device, pattern->voxels + half * count, voxels,
                     count * sizeof *voxels);
    }
    free(memory);
    return true;
}

static struct scoring scoring_of(const struct pattern *pattern, const struct event_sample *lines,
                                 size_t most_lines, const struct pose *pose)
{
    const size_t runs = 2 * divide_up(MIN(lines->count, most_lines), 2 * (size_t)SCORE_RUN);
    return (struct scoring){
        .grid = pattern->grid,
        .voxels = pattern->voxels,
        .voxel_count = grid_voxel_count(&pattern->grid),
        .trust = pattern->trust,
        .changes = pattern->coarseness == PATTERN_FINE ? pattern->changes : NULL,
        .pivot = pattern->pivot,
        .floor = pattern->floor,
        .lines = lines->lines,
        .line_count = lines->count,
        .mover = line_mover_of(pose),
        .run_count = MIN(runs, MOST_RUNS),
        .sums = pattern->sums,
        .totals = pattern->totals,
    };
}

/* Adds a step's sums, of which it has so many. */
static void add_sums(const struct pattern *pattern, enum registration_step step,
                     struct scoring scoring, int sum_count, double *sums)
{
    scoring.sum_count = sum_count;
    const int count = SCORE_GROUPS * sum_count;
    registration_run(pattern->device, step, &scoring, scoring.run_count);
    registration_run(pattern->device, STEP_score_total, &scoring, count);
    double totals[SCORE_GROUPS * MOST_SUMS];
    const bool is_read = device_read(pattern->device, totals, pattern->totals,
                                     count * sizeof *totals, &(struct error){0});
    for (int i = 0; is_read && i < count; i++)
        sums[i % sum_count] += totals[i];
}

/* The mean score of the anchor's lines, had they been recorded like these, and with their tilts. */
static void expect_scores(const struct pattern *pattern, const struct event_sample *lines,
                          const struct pose *pose, const double pull_sums[PULL_SUMS],
                          double scores[N])
{
    const struct anchor *anchor = &pattern->anchor;
    struct scoring scoring =
        scoring_of(pattern, &(struct event_sample){.count = anchor->count}, SIZE_MAX, pose);
    scoring.scored = anchor->lines;
    scoring.view = aperture_view_of(&pattern->aperture, lines->poses, pose);
    double sums[TILT_SUMS] = {[SUM_WEIGHT] = 1e-30};
    add_sums(pattern, STEP_score_sum_tilts, scoring, TILT_SUMS, sums);
    leaning_predict(sums, pull_sums, scores);
}

struct pull pattern_pull(const struct pattern *pattern, const struct event_sample *lines,
                         size_t most_lines, const struct pose *pose)
{
    struct scoring scoring = scoring_of(pattern, lines, most_lines, pose);
    scoring.view = pattern->anchor.view;
    double sums[PULL_SUMS] = {[SUM_WEIGHT] = 1e-30};
    add_sums(pattern, STEP_score_sum_pull, scoring, PULL_SUMS, sums);
    double expected[N];
    memcpy(expected, pattern->score, sizeof expected);
    if (pattern->anchor.count > 0)
        expect_scores(pattern, lines, pose, sums, expected);
    struct pull pull = {.projection = sums[SUM_PROJECTION],
                        .weight = sums[SUM_WEIGHT],
                        .square_weight = sums[SUM_SQUARE_WEIGHT]};
    for (int i = 0; i < N; i++)
        pull.score[i] = sums[SUM_SCORE + i] - pull.weight * expected[i];
    memcpy(pull.square_score, sums + SUM_SQUARE_SCORE, sizeof pull.square_score);
    return pull;
}

double pattern_match(const struct pattern *pattern, const struct event_sample *lines,
                     size_t most_lines, const struct pose *pose)
{
    struct scoring scoring = scoring_of(pattern, lines, most_lines, pose);
    scoring.changes = NULL;
    double sums[PULL_SUMS] = {0};
    add_sums(pattern, STEP_score_sum_pull, scoring, PULL_SUMS, sums);
    return sums[SUM_LOG_PROJECTION] / sqrt(sums[SUM_SQUARE_WEIGHT]);
}

static bool cast_anchor(struct pattern *pattern, const struct event_sample *lines,
                        struct error *error)
{
    const struct pose rest = POSE_AT_REST;
    struct anchor *anchor = &pattern->anchor;
    if (lines->count > anchor->capacity) {
        device_release(pattern->device, anchor->lines);
        *anchor = (struct anchor){
            device_allocate(pattern->device, lines->count, sizeof *anchor->lines, error),
            .capacity = lines->count};
        if (!anchor->lines)
            return false;
    }
    for (size_t first = 0; first < lines->count; first += MOST_FRAME_LINES) {
        const struct event_sample part = {.lines = lines->lines + first,
                                          .count = MIN(lines->count - first, MOST_FRAME_LINES)};
        struct scoring scoring = scoring_of(pattern, &part, SIZE_MAX, &rest);
        scoring.scored = anchor->lines + first;
        registration_run(pattern->device, STEP_score_keep, &scoring, scoring.run_count);
    }
    anchor->count = lines->count;
    anchor->view = aperture_view_of(&pattern->aperture, lines->poses, &rest);
    return true;
}

static void find_level(struct pattern *pattern, const struct event_sample *own)
{
    double sums[PULL_SUMS] = {0};
    add_sums(pattern, STEP_score_sum_pull,
             scoring_of(pattern, own, LEVEL_LINES, &(struct pose)POSE_AT_REST), PULL_SUMS, sums);
    pattern->usual_projection = fmax(sums[SUM_PROJECTION] / sums[SUM_WEIGHT], 1e-30);
    pattern->floor = (float)(FLOOR_SHARE * pattern->usual_projection);
}

/* What the two halves' scores have in common is the object's, and not their noise. */
static void find_moments(struct pattern *pattern, const struct event_sample *own)
{
    double sums[MOMENT_SUMS] = {0};
    add_sums(
        pattern, STEP_score_sum_moments,
        scoring_of(pattern, own, LEARNING_LINES / pattern->coarseness, &(struct pose)POSE_AT_REST),
        MOMENT_SUMS, sums);
    const double weight = sums[SUM_WEIGHT] + 1e-30;
    for (int i = 0; i < N; i++) {
        pattern->score[i] = sums[SUM_SCORE + i] / weight;
        for (int j = 0; j < N; j++) {
            pattern->stiffness[i][j] =
                (sums[SUM_COMMON + i * N + j] + sums[SUM_COMMON + j * N + i]) / (2 * weight);
            pattern->noise[i][j] = sums[SUM_OWN + i * N + j] / weight;
        }
    }
}

/* Lines are sharper than their image, and so pull harder than it says. A trial step in some of the
 * unknowns tells by what factor. */
static double find_stiffening(const struct pattern *pattern, const struct event_sample *own,
                              size_t most_lines, struct share unknowns, double trial_voxels)
{
    double found = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        double mm[N] = {0};
        for (size_t i = unknowns.first; i < unknowns.end; i++)
            mm[i] = sign * trial_voxels * pattern->grid.voxel_mm[0];
        const struct pose pose = pivot_pose(&pattern->pivot, mm);
        const struct pull pull = pattern_pull(pattern, own, most_lines, &pose);
        for (size_t i = unknowns.first; i < unknowns.end; i++)
            found -= pull.score[i] / (2 * mm[i] * pull.weight);
    }
    double expected = 0;
    for (size_t i = unknowns.first; i < unknowns.end; i++)
        for (size_t j = unknowns.first; j < unknowns.end; j++)
            expected += pattern->stiffness[i][j];
    return found / expected;
}

static double find_turn_share(const struct pattern *pattern, const struct event_sample *own,
                              int turn, double of_shifts)
{
    if (pattern->coarseness != PATTERN_FINE)
        return USUAL_TURN_SHARE;
    const double noise_mm =
        sqrt(pattern->noise[turn][turn] / (double)MIN(own->count, TURN_TRIAL_LINES)) /
        (USUAL_TURN_SHARE * of_shifts * pattern->stiffness[turn][turn]);
    const double voxels =
        fmin(fmax(TURN_TRIAL_NOISES * noise_mm / pattern->grid.voxel_mm[0], TURN_TRIAL_VOXELS[0]),
             TURN_TRIAL_VOXELS[1]);
    const double found =
        find_stiffening(pattern, own, TURN_TRIAL_LINES, (struct share){turn, turn + 1}, voxels);
    /* Otherwise the model's errors outweigh what the turn shows, and may even drive it away. */
    return found / of_shifts > TURN_SHARES[0] ? fmin(found / of_shifts, TURN_SHARES[1]) : 0;
}

static void stiffen(struct pattern *pattern, const struct event_sample *own)
{
    const double found =
        find_stiffening(pattern, own, TRIAL_LINES, (struct share){0, 3}, TRIAL_VOXELS);
    const double of_shifts = fmin(fmax(found, LEAST_STIFFENING), MOST_STIFFENING);
    double factors[N];
    for (int i = 0; i < N; i++)
        factors[i] = of_shifts * (i < 3 ? 1 : find_turn_share(pattern, own, i, of_shifts));
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            pattern->stiffness[i][j] *= sqrt(factors[i] * factors[j]);
}

bool pattern_learn(struct pattern *pattern, const struct volume halves[2],
                   const struct volume *trust, const struct volume *changes,
                   const struct event_sample *own, const struct event_sample *anchor,
                   struct error *error)
{
    if (!draw(pattern, halves, trust, changes, error))
        return false;
    find_level(pattern, own);
    find_moments(pattern, own);
    if (pattern->coarseness == PATTERN_FINE && !cast_anchor(pattern, anchor, error))
        return false;
    stiffen(pattern, own);
    return true;
}

bool pattern_fixes(const struct pattern *pattern, int unknown)
{
    if (unknown >= 3 && pattern->coarseness == PATTERN_COARSE)
        return false;
    double stiffest = 0;
    for (int i = 0; i < N; i++)
        stiffest = fmax(stiffest, pattern->stiffness[i][i]);
    return pattern->stiffness[unknown][unknown] > LEAST_STIFFNESS_SHARE * stiffest;
}

/* Weighted least squares: the score is the stiffness times the step, plus the noise. Both are
 * larger in a frame that has more of its lines on the edges, as on vessels that are still hot. */
static bool weigh_pull(const struct pattern *pattern, const struct pull *pull,
                       struct normal_equations *equations)
{
    double emphasis[N];
    for (int i = 0; i < N; i++)
        emphasis[i] = sqrt(fmax(pull->square_score[i] / (pull->weight * pattern->noise[i][i]), 1));
    struct normal_equations noise = {0};
    double stiffness[N][N];
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            const double factor = emphasis[i] * emphasis[j];
            noise.matrix[i][j] = factor * pull->square_weight * pattern->noise[i][j];
            stiffness[i][j] =
                pattern_fixes(pattern, i) ? factor * pull->weight * pattern->stiffness[i][j] : 0;
        }
        noise.matrix[i][i] *= 1 + 1e-6;
    }
    *equations = (struct normal_equations){0};
    for (int i = 0; i < N; i++) {
        memcpy(noise.right, stiffness[i], sizeof stiffness[i]);
        double weights[N];
        if (!normal_equations_solve(&noise, N, weights))
            return false;
        for (int k = 0; k < N; k++) {
            equations->right[i] += weights[k] * pull->score[k];
            for (int j = 0; j < N; j++)
                equations->matrix[i][j] += weights[k] * stiffness[j][k];
        }
    }
    return true;
}

struct pose_step pattern_step(const struct pattern *pattern, const struct pull *pull,
                              double prior_mm)
{
    struct normal_equations equations;
    if (!weigh_pull(pattern, pull, &equations))
        equations = (struct normal_equations){0};
    for (int i = 0; i < N; i++)
        equations.matrix[i][i] += 1 / (prior_mm * prior_mm);
    struct pose_step step = {0};
    normal_equations_solve(&equations, N, step.mm);
    for (int i = 0; i < N; i++) {
        step.force[i] = equations.right[i];
        step.evidence += step.mm[i] * step.force[i];
    }
    step.length_mm = sqrt(dot3(step.mm, step.mm) + dot3(step.mm + 3, step.mm + 3));
    for (int i = 0; i < N; i++) {
        double column[N] = {0};
        for (int j = 0; j < N; j++)
            equations.right[j] = i == j;
        normal_equations_solve(&equations, N, column);
        step.variance_mm2[i] = column[i];
    }
    return step;
}
