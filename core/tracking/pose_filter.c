#include "core/tracking/pose_filter.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* A coordinate has a position and a rate. A step changes the first, and a kink the second. */
enum { STEP, KINK, CHANGES };
enum { ROUNDS = 60, SHORT_PIECE = 6 };
/* The chi-square at which a coordinate begins to take part in a change: any, and one whose
 * chi-square over all coordinates is clear. */
static const double LONE_COST = 9, SHARED_COST = 1, CLEAR_EVIDENCE = 22;
static const double BENDING_COST = 1.15; /* as a factor on what noise would show */
/* Where the variances start, and their range. */
static const double FIRST_MM2[CHANGES] = {0.1, 4}, FIRST_BENDING_MM2 = 0.3;
static const double LEAST_MM2 = 1e-12, MOST_MM2 = 1e5;

/* One coordinate on its way into one frame. */
struct passage {
    double variances[CHANGES]; /* that the changes have beforehand */
    double bending;            /* is added to the kink's, and is the same all through a movement */
    /* The filter's: the measurement's surprise, its weight, and the gains. */
    double surprise_mm, weight, gains[CHANGES];
    /* The slope of the series' likelihood by each change, and the variance of that slope. */
    double scores[CHANGES], information[CHANGES];
};

struct stage {
    bool is_moving; /* or else the rates are zero */
    struct passage passages[RIGID_UNKNOWNS];
};

struct series {
    const struct measured_pose *measured;
    int count;
    struct stage *stages; /* by frame */
};

static double variance_of(const struct passage *passage, int change)
{
    return passage->variances[change] + (change == KINK ? passage->bending : 0);
}

static void filter_forward(const struct series *series, int coordinate)
{
    double mm = 0;
    double rate = 0;
    double mm_variance = 0;
    double covariance = 0;
    double rate_variance = 0;
    for (int time = 0; time < series->count; time++) {
        struct passage *passage = &series->stages[time].passages[coordinate];
        if (!series->stages[time].is_moving)
            rate = covariance = rate_variance = 0;
        mm += rate;
        mm_variance += 2 * covariance + rate_variance + variance_of(passage, STEP);
        covariance += rate_variance;
        rate_variance += variance_of(passage, KINK);

        const double weight = series->measured[time].weights[coordinate];
        const double kept = 1 / (1 + weight * mm_variance);
        passage->surprise_mm = series->measured[time].mm[coordinate] - mm;
        passage->weight = weight * kept;
        passage->gains[STEP] = passage->weight * mm_variance;
        passage->gains[KINK] = passage->weight * covariance;
        mm += passage->gains[STEP] * passage->surprise_mm;
        rate += passage->gains[KINK] * passage->surprise_mm;
        rate_variance -= passage->gains[KINK] * covariance;
        covariance *= kept;
        mm_variance *= kept;
    }
}

/* The disturbance smoother: a change's best value is its variance times its score. */
static void smooth_backward(const struct series *series, int coordinate)
{
    double scores[CHANGES] = {0};
    double information[CHANGES] = {0};
    double mixed = 0;
    for (int time = series->count - 1; time >= 0; time--) {
        struct passage *passage = &series->stages[time].passages[coordinate];
        const double kept = 1 - passage->gains[STEP];
        const double gain = passage->gains[KINK];
        scores[STEP] =
            passage->weight * passage->surprise_mm + kept * scores[STEP] - gain * scores[KINK];
        information[STEP] = passage->weight + kept * kept * information[STEP] -
                            2 * kept * gain * mixed + gain * gain * information[KINK];
        mixed = kept * mixed - gain * information[KINK];
        memcpy(passage->scores, scores, sizeof scores);
        memcpy(passage->information, information, sizeof information);

        scores[KINK] += scores[STEP];
        information[KINK] += 2 * mixed + information[STEP];
        mixed += information[STEP];
        if (!series->stages[time].is_moving)
            scores[KINK] = information[KINK] = mixed = 0;
    }
}

static void smooth(const struct series *series)
{
    for (int coordinate = 0; coordinate < RIGID_UNKNOWNS; coordinate++) {
        filter_forward(series, coordinate);
        smooth_backward(series, coordinate);
    }
}

/* The chi-square that a change saves, if it is free instead of zero. */
static double evidence_of(const struct passage *passage, int change)
{
    const double information = passage->information[change];
    const double unexplained = fmax(1 - passage->variances[change] * information, 1e-9);
    return information > 0 ? pow(passage->scores[change], 2) / (information * unexplained) : 0;
}

/* MacKay's update of a variance. It settles at zero unless the evidence exceeds the cost. */
static double relearned(double variance_mm2, double square_score, double information, double cost)
{
    const double factor = information > 0 ? square_score / (cost * information) : 0;
    return CLAMP(variance_mm2 * CLAMP(factor, 0.5, 4), LEAST_MM2, MOST_MM2);
}

static void learn_change(struct stage *stage, int change, bool is_last)
{
    double evidence = 0;
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        evidence += evidence_of(&stage->passages[i], change);
    const double cost = evidence > CLEAR_EVIDENCE ? SHARED_COST : LONE_COST;
    for (struct passage *passage = stage->passages; passage < stage->passages + RIGID_UNKNOWNS;
         passage++)
        passage->variances[change] =
            is_last && evidence_of(passage, change) < 0.5 * cost
                ? 0
                : relearned(passage->variances[change], pow(passage->scores[change], 2),
                            passage->information[change], cost);
}

static void learn_bending(struct stage *first, const struct stage *end, int coordinate)
{
    double square_score = 0;
    double information = 0;
    for (const struct stage *stage = first; stage < end; stage++) {
        square_score += pow(stage->passages[coordinate].scores[KINK], 2);
        information += stage->passages[coordinate].information[KINK];
    }
    const double bending =
        relearned(first->passages[coordinate].bending, square_score, information, BENDING_COST);
    for (struct stage *stage = first; stage < end; stage++)
        stage->passages[coordinate].bending = bending;
}

static void learn(const struct series *series, bool is_last)
{
    struct stage *stages = series->stages;
    for (int time = 0; time < series->count; time++)
        for (int change = time > 0 ? STEP : KINK; change < CHANGES; change++)
            if (stages[time].passages->variances[change] > 0)
                learn_change(&stages[time], change, is_last);
    for (int first = 0, end = 1; first < series->count; first = end++) {
        while (end < series->count && stages[end].is_moving == stages[first].is_moving)
            end++;
        for (int i = 0; stages[first].is_moving && i < RIGID_UNKNOWNS; i++)
            learn_bending(stages + first, stages + end, i);
    }
}

static bool is_short(struct pose_piece piece)
{
    return piece.end - piece.first < SHORT_PIECE;
}

/* A short piece cannot show a drift, so it takes after its neighbors. */
static bool may_move(const struct pose_piece *pieces, int count, int time)
{
    const struct pose_piece piece = pieces[time];
    for (int near = MAX(piece.first - SHORT_PIECE, 0);
         is_short(piece) && near < MIN(piece.end + SHORT_PIECE, count); near++)
        if (pieces[near].is_drifting)
            return true;
    return piece.is_drifting;
}

static void allow_changes(const struct series *series, const struct pose_piece *pieces)
{
    for (int time = 0; time < series->count; time++) {
        struct stage *stage = &series->stages[time];
        stage->is_moving = may_move(pieces, series->count, time);
        struct passage passage = {.bending = stage->is_moving ? FIRST_BENDING_MM2 : 0};
        if (pieces[time].first == time) {
            passage.variances[STEP] = time > 0 ? FIRST_MM2[STEP] : MOST_MM2;
            /* Among short pieces, the bending does better than kinks. */
            const bool is_restless = time > 0 && stage[-1].is_moving &&
                                     is_short(pieces[time - 1]) && is_short(pieces[time]);
            passage.variances[KINK] = stage->is_moving && !is_restless ? FIRST_MM2[KINK] : 0;
        }
        for (int i = 0; i < RIGID_UNKNOWNS; i++)
            stage->passages[i] = passage;
    }
}

static void trace(const struct series *series, const struct pivot *pivot, struct pose *poses)
{
    double mm[RIGID_UNKNOWNS] = {0};
    double rates[RIGID_UNKNOWNS] = {0};
    for (int time = 0; time < series->count; time++) {
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            const struct passage *passage = &series->stages[time].passages[i];
            rates[i] = series->stages[time].is_moving ? rates[i] : 0;
            mm[i] += rates[i] + variance_of(passage, STEP) * passage->scores[STEP];
            rates[i] += variance_of(passage, KINK) * passage->scores[KINK];
        }
        poses[time] = pivot_pose(pivot, mm);
    }
}

static bool fit(const struct measured_pose *measured, int count, const struct pivot *pivot,
                struct pose *poses, struct error *error)
{
    struct pose_piece *pieces = pose_pieces_find(measured, count, error);
    const struct series series = {measured, count,
                                  memory_allocate(count, sizeof *series.stages, error)};
    const bool has_room = pieces && series.stages;
    if (has_room) {
        allow_changes(&series, pieces);
        for (int round = 1; round <= ROUNDS; round++) {
            smooth(&series);
            learn(&series, round == ROUNDS);
        }
        smooth(&series);
        trace(&series, pivot, poses);
    }
    free(series.stages);
    free(pieces);
    return has_room;
}

bool pose_filter_apply(const struct measured_pose *measured, int count, const struct pivot *pivot,
                       struct pose *poses, struct error *error)
{
    /* A drift is not carried on beyond the frames that have a weight. */
    int first = 0;
    int end = count;
    while (first < end && measured[first].weights[0] == 0)
        first++;
    while (first < end && measured[end - 1].weights[0] == 0)
        end--;
    if (first == end)
        return true;
    if (!fit(measured + first, end - first, pivot, poses + first, error))
        return false;
    for (int time = 0; time < count; time++)
        poses[time] = poses[CLAMP(time, first, end - 1)];
    return true;
}
