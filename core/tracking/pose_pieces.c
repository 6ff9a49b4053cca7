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

static struct trend trend_of(const struct measured_pose *measured, struct pose_piece piece,
                             int coordinate)
{
    struct trend trend = {0};
    for (int frame = piece.first; frame < piece.end; frame++)
        extend(&trend, frame, measured[frame].mm[coordinate], measured[frame].weights[coordinate]);
    return trend;
}

bool pose_pieces_find_variances(const struct measured_pose *measured, int count,
                                double (*variances_mm2)[RIGID_UNKNOWNS], struct error *error)
{
    struct pose_piece *pieces = pose_pieces_find(measured, count, error);
    if (!pieces)
        return false;
    for (int i = 0; i < RIGID_UNKNOWNS; i++) {
        double start_mm2 = 0;
        for (int first = 0; first < count; first = pieces[first].end) {
            const struct pose_piece piece = pieces[first];
            const struct trend trend = trend_of(measured, piece, i);
            const double mean_mm2 = trend.weight > 0 ? 1 / trend.weight : 0;
            const double slope_mm2 = piece.is_drifting && trend.spread > 0 ? 1 / trend.spread : 0;
            if (first == 0)
                start_mm2 = mean_mm2 + slope_mm2 * trend.time * trend.time;
            for (int frame = first; frame < piece.end; frame++)
                variances_mm2[frame][i] =
                    first == 0 ? slope_mm2 * frame * frame
                               : start_mm2 + mean_mm2 + slope_mm2 * pow(frame - trend.time, 2);
        }
    }
    free(pieces);
    return true;
}
