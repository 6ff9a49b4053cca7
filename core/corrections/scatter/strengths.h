/* The step that both fits of the sources beyond an end take. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_STRENGTHS_H
#define PETREL_CORE_CORRECTIONS_SCATTER_STRENGTHS_H

#include "core/model/single_scatter.h"

/* A log-likelihood near the present strengths. */
struct strength_model {
    double slopes[END_SOURCES];
    double curvature[END_SOURCES][END_SOURCES];
};

/* Adds to `changes` Newton's step that leaves no strength plus its change negative. Returns twice
 * its gain. */
double strengths_step(const struct strength_model *model, const double strengths[END_SOURCES],
                      double changes[END_SOURCES]);

#endif
