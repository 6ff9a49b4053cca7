#include "core/tracking/pose_pieces.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* The chi-square that a cut must save, and a coordinate's slope: noise alone next to never does. */
static const double CUT_COST = 28, SLOPE_COST = 10;

/* Of one coordinate over time, updated in Welford's way. */
struct trend {
    double weight, time, mm; /* the last two are means */
    double spread, covariance, scatter;
};

static void extend(struct trend *trend, int time, double mm, double weight)
{
    if (weight == 0)
        return;
    const double share = weight / (trend->weight + weight);
    const double later = time - trend->time;
    const double farther_mm = mm - trend->mm;
    const double novelty = trend->weight * share;
    trend->weight += weight;
    trend->time += share * later;
    trend->mm += share * farther_mm;
    trend->spread += novelty * later * later;
    trend->covariance += novelty * later * farther_mm;
    trend->scatter += novelty * farther_mm * farther_mm;
}

/* Beyond its cost; 0 for a slope that does not pay. */
static double slope_gain(const struct trend *trend)
{
    const double square = trend->covariance * trend->covariance;
    return square > SLOPE_COST * trend->spread ? square / trend->spread - SLOPE_COST : 0;
}

/* `costs` are those of the best ways to cut all that is before a frame, and gain one more. */
static struct pose_piece best_last_piece(const struct measured_pose *measured, int end,
                                         double *costs)
{
    struct trend trends[RIGID_UNKNOWNS] = {0};
    struct pose_piece best = {0, end, false};
    costs[end] = INFINITY;
    for (int first = end - 1; first >= 0; first--) {
        double cost = costs[first] + CUT_COST;
        double gain = 0;
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            extend(&trends[i], first, measured[first].mm[i], measured[first].weights[i]);
            cost += trends[i].scatter;
            gain += slope_gain(&trends[i]);
        }
        if (cost - gain < costs[end]) {
            costs[end] = cost - gain;
            best = (struct pose_piece){first, end, gain > 0};
        }
        /* A piece that fits this badly only gets worse as it grows. */
        if (cost - gain > costs[end] + CUT_COST + RIGID_UNKNOWNS * SLOPE_COST)
            break;
    }
    return best;
}

struct pose_piece *pose_pieces_find(const struct measured_pose *measured, int count,
                                    struct error *error)
{
    double *costs = memory_allocate(count + 1, sizeof *costs, error);
    struct pose_piece *pieces = costs ? memory_allocate(count, sizeof *pieces, error) : NULL;
    for (int end = 1; pieces && end <= count; end++)
        pieces[end - 1] = best_last_piece(measured, end, costs);
    for (int frame = count - 1; pieces && frame > 0; frame--)
        if (pieces[frame].first < frame)
            pieces[frame - 1] = pieces[frame];
    free(costs);
    return pieces;
}
