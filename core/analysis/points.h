/* The pieces of the analysis of point sources. */
#ifndef PETREL_CORE_ANALYSIS_POINTS_H
#define PETREL_CORE_ANALYSIS_POINTS_H

#include "core/analysis/study.h"

/* How far around itself a point is read: at most halfway to the next one. */
double points_reach_mm(const struct parts *points);

bool points_locate(struct study *study, struct error *error);

#endif
