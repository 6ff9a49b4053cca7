#include "core/tracking/frame_fit.h"

enum {
    LEAST_LINES = 200,
    COARSE_LINES = 1 << 16,
    MATCH_LINES = 1 << 16,
    MOST_STEPS = 16,
    TURN_TRIALS = 12
};
static const double CLEAR_EVIDENCE = 20, CLEAR_PART_EVIDENCE = 3, TORN_EVIDENCE = 40,
                    TRIAL_RAD = 0.22;
/* What a pose must gain in its match, for the root of each line. Less is the noise of the walks. */
static const double CLEAR_GAIN = 0.06;
/* In voxels of the pattern at hand. A descent begins with a step of the first length, goes on with
 * the second, and takes none longer than the third. */
static const double FIRST_STEP = 0.25, FURTHER_STEP = 0.15, LONGEST_STEP = 1.2;
/* In voxels of the finest: how far off it finds its way alone, how far is a jump, and how far
 * apart the halves of a torn frame are. */
static const double NEAR = 1.5, JUMP = 5, TEAR = 1;
/* Again: what a pose may be off by, what it usually changes by in a frame, and the error that no
 * number of lines makes up for. */
static const double REACH = 3, USUAL_CHANGE = 0.15, MODEL_ERROR = 0.015;
/* Of the usual projection. A frame with less is mostly randoms, or shows something else. */
static const double LEAST_LIKENESS = 0.35;

struct descent {
    const struct pattern *pattern;
    struct pose pose;
    struct pull pull; /* in that pose */
    double stride;    /* the share of a step that is taken, since the last ones overshot */
};

static struct pose_step next_step(const struct descent *descent, double prior_voxels)
{
    const struct pattern *pattern = descent->pattern;
    return pattern_step(pattern, &descent->pull, prior_voxels * pattern->grid.voxel_mm[0]);
}

static struct pose pose_after(const struct descent *descent, const struct pose_step *step,
                              double share)
{
    double mm[RIGID_UNKNOWNS];
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        mm[i] = share * step->mm[i];
    return pivot_step(&descent->pattern->pivot, &descent->pose, mm);
}

/* A coordinate that is mostly noise would wander off, step by step, while the others converge. */
static struct pose_step clear_part(struct pose_step step)
{
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        step.mm[i] *= fmax(
            1 - CLEAR_PART_EVIDENCE * step.variance_mm2[i] / (step.mm[i] * step.mm[i] + 1e-30), 0);
    step.length_mm = sqrt(dot3(step.mm, step.mm) + dot3(step.mm + 3, step.mm + 3));
    step.evidence = dot3(step.force, step.mm) + dot3(step.force + 3, step.mm + 3);
    return step;
}

static struct descent descend(const struct pattern *pattern, const struct event_sample *lines,
                              const struct pose *start)
{
    const double voxel_mm = pattern->grid.voxel_mm[0];
    const size_t most =
        pattern->coarseness > PATTERN_FINE ? (size_t)COARSE_LINES / pattern->coarseness : SIZE_MAX;
    struct descent descent = {pattern, *start, pattern_pull(pattern, lines, most, start), 1};
    struct pose_step step = clear_part(next_step(&descent, REACH));
    /* Far from its place a frame pulls only weakly, so the coarsest pattern follows any pull. */
    double least_mm = pattern->coarseness == PATTERN_COARSE ? 0 : FIRST_STEP * voxel_mm;
    for (int steps = 0; steps < MOST_STEPS && step.evidence > CLEAR_EVIDENCE &&
                        descent.stride * step.length_mm > least_mm;
         steps++) {
        const double share = fmin(descent.stride, LONGEST_STEP * voxel_mm / step.length_mm);
        descent.pose = pose_after(&descent, &step, share);
        descent.pull = pattern_pull(pattern, lines, most, &descent.pose);
        const struct pose_step next = clear_part(next_step(&descent, REACH));
        const double left =
            (dot3(next.force, step.mm) + dot3(next.force + 3, step.mm + 3)) / step.evidence;
        if (left < 0)
            descent.stride = share / (1 - left);
        least_mm = left < 0.7 ? FURTHER_STEP * voxel_mm : 0;
        step = next;
    }
    return descent;
}

/* How much better the fine pattern explains the lines than the coarsest, which has no detail. */
static double match_of(const struct pattern *patterns, int count, const struct event_sample *lines,
                       const struct pose *pose)
{
    return pattern_match(patterns, lines, MATCH_LINES, pose) -
           pattern_match(&patterns[count - 1], lines, MATCH_LINES, pose);
}

/* A head is nearly round, so after a jump its turn may have settled in the wrong place. */
static struct pose try_turns(const struct pattern *patterns, int count,
                             const struct event_sample *lines, struct pose best)
{
    double best_match = match_of(patterns, count, lines, &best);
    for (int trial = 0; trial < TURN_TRIALS; trial++) {
        double turn_mm[RIGID_UNKNOWNS] = {0};
        turn_mm[3 + trial / 2 % 3] = (trial % 2 ? 1 : -1) * TRIAL_RAD * patterns->pivot.radius_mm;
        const struct pose start = pivot_step(&patterns->pivot, &best, turn_mm);
        const struct pose found = descend(&patterns[count - 2], lines, &start).pose;
        const double match = match_of(patterns, count, lines, &found);
        if (match > best_match + CLEAR_GAIN) {
            best_match = match;
            best = found;
        }
    }
    return best;
}

/* Coarse patterns see far, but what does not move with the object leads them astray. So a pose that
 * they find has to prove itself. */
static void approach(const struct pattern *patterns, int count, const struct event_sample *lines,
                     struct pose *pose)
{
    struct pose found = *pose;
    for (int scale = count - 1; scale > 0; scale--)
        found = descend(&patterns[scale], lines, &found).pose;
    const double voxel_mm = patterns->grid.voxel_mm[0] / patterns->coarseness;
    const double voxels = pivot_distance_between_mm(&patterns->pivot, pose, &found) / voxel_mm;
    if (voxels > NEAR && match_of(patterns, count, lines, &found) >
                             match_of(patterns, count, lines, pose) + CLEAR_GAIN)
        *pose = voxels > JUMP ? try_turns(patterns, count, lines, found) : found;
}

struct measured_pose frame_fit(const struct pattern *patterns, int count,
                               const struct event_sample *lines, struct pose *pose)
{
    struct measured_pose measured = {0};
    if (lines->count < LEAST_LINES)
        return measured;
    struct pose start = *pose;
    approach(patterns, count, lines, &start);
    const struct descent descent = descend(patterns, lines, &start);
    const double likeness =
        descent.pull.projection / descent.pull.weight / patterns->usual_projection;
    if (!(likeness > LEAST_LIKENESS))
        return measured;

    /* The last step is taken however noisy it is, so that the filter gets poses without bias. */
    const struct pose_step last = next_step(&descent, REACH);
    const struct pose result = pose_after(&descent, &last, descent.stride);
    pivot_coordinates(&patterns->pivot, &result, measured.mm);
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        measured.weights[i] =
            fmin(likeness, 1) /
            (last.variance_mm2[i] + pow(MODEL_ERROR * patterns->grid.voxel_mm[0], 2));
    const struct pose_step wary = next_step(&descent, USUAL_CHANGE);
    *pose = pose_after(&descent, &wary, descent.stride);
    return measured;
}

static bool halves_differ(const struct pattern *pattern, const struct event_sample *lines,
                          const struct pose *pose)
{
    const size_t count = lines->count / 4 * 2;
    struct pose_step steps[2];
    for (int half = 0; half < 2; half++) {
        const struct event_sample part = {.lines = lines->lines + half * count, .count = count};
        const struct pull pull = pattern_pull(pattern, &part, COARSE_LINES / 4, pose);
        steps[half] = pattern_step(pattern, &pull, REACH * pattern->grid.voxel_mm[0]);
    }
    double square_mm2 = 0;
    double evidence = 0;
    for (int i = 0; i < RIGID_UNKNOWNS; i++) {
        const double mm2 = pow(steps[1].mm[i] - steps[0].mm[i], 2);
        square_mm2 += mm2;
        evidence += mm2 / (steps[0].variance_mm2[i] + steps[1].variance_mm2[i]);
    }
    return evidence > TORN_EVIDENCE &&
           sqrt(square_mm2) > TEAR * pattern->grid.voxel_mm[0] / pattern->coarseness;
}

bool frame_is_torn(const struct pattern *patterns, int count, const struct event_sample *lines,
                   const struct pose *pose)
{
    for (int scale = 1; scale < count && lines->count >= LEAST_LINES; scale++)
        if (halves_differ(&patterns[scale], lines, pose))
            return true;
    return false;
}
