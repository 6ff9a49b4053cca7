#include "core/tracking/leaning.h"

/* A small source must not lean, since its tilt is its shift. */
static const double LEAST_TILT_VARIANCE = 1e-3;
/* Symmetry makes most coefficients zero, so one counts only beyond this chi-square. */
static const double LEAST_EVIDENCE = 4;

static double covariance_of(const double *sums, int tilt, int score)
{
    const double weight = sums[SUM_WEIGHT];
    return sums[SUM_BY_TILT + tilt * SCORES + score] / weight -
           sums[SUM_SCORE + RIGID_UNKNOWNS + tilt] * sums[SUM_SCORE + score] / (weight * weight);
}

struct leaning leaning_of(const double sums[TILT_SUMS], size_t line_count,
                          const double variances[RIGID_UNKNOWNS])
{
    struct normal_equations equations = {0};
    for (int tilt = 0; tilt < TILTS; tilt++) {
        for (int other = 0; other < TILTS; other++)
            equations.matrix[tilt][other] = covariance_of(sums, tilt, RIGID_UNKNOWNS + other);
        equations.matrix[tilt][tilt] += LEAST_TILT_VARIANCE;
    }
    struct leaning leaning = {0};
    for (int tilt = 0; tilt < TILTS; tilt++) {
        for (int other = 0; other < TILTS; other++)
            equations.right[other] = other == tilt;
        double inverse[TILTS];
        if (!normal_equations_solve(&equations, TILTS, inverse))
            return (struct leaning){0};
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            double found = 0;
            for (int other = 0; other < TILTS; other++)
                found += inverse[other] * covariance_of(sums, other, i);
            const double evidence =
                found * found * (double)line_count / (variances[i] * inverse[tilt]);
            if (evidence > LEAST_EVIDENCE)
                leaning.by_tilt[i][tilt] = found * (1 - pow(LEAST_EVIDENCE / evidence, 2));
        }
    }
    return leaning;
}

double leaning_upright_score(const struct leaning *leaning, const double scores[SCORES],
                             int unknown)
{
    double score = scores[unknown];
    for (int tilt = 0; tilt < TILTS; tilt++)
        score -= leaning->by_tilt[unknown][tilt] * scores[RIGID_UNKNOWNS + tilt];
    return score;
}
