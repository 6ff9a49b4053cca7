#include "core/tracking/leaning.h"

/* A small source must not lean, since its tilt is its shift. */
static const double LEAST_TILT_VARIANCE = 1e-3;

static double mean_of(const double *sums, int score)
{
    return sums[SUM_SCORE + score] / sums[SUM_WEIGHT];
}

static double covariance_of(const double *sums, int score, int tilt)
{
    return sums[SUM_BY_TILT + score * TILTS + tilt] / sums[SUM_WEIGHT] -
           mean_of(sums, score) * mean_of(sums, RIGID_UNKNOWNS + tilt);
}

void leaning_predict(const double known[TILT_SUMS], const double other[SCORE_SUMS],
                     double scores[RIGID_UNKNOWNS])
{
    struct normal_equations equations = {0};
    for (int tilt = 0; tilt < TILTS; tilt++) {
        const int score = RIGID_UNKNOWNS + tilt;
        for (int i = 0; i < TILTS; i++)
            equations.matrix[tilt][i] = covariance_of(known, score, i);
        equations.matrix[tilt][tilt] += LEAST_TILT_VARIANCE;
        equations.right[tilt] = mean_of(other, score) - mean_of(known, score);
    }
    double slopes[TILTS];
    const bool is_solved = normal_equations_solve(&equations, TILTS, slopes);
    for (int i = 0; i < RIGID_UNKNOWNS; i++) {
        scores[i] = mean_of(known, i);
        for (int tilt = 0; is_solved && tilt < TILTS; tilt++)
            scores[i] += slopes[tilt] * covariance_of(known, i, tilt);
    }
}
