/* Scales simulated scatter to the data, so that it covers what the simulation lacks. Prompts in
 * the tails can only be scatter and randoms; the scale makes them most likely. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_TAIL_FIT_H
#define PETREL_CORE_CORRECTIONS_SCATTER_TAIL_FIT_H

#include "core/corrections/scatter/tail_steps.h"
#include "core/corrections/scatter/tails.h"
#include "core/device/mirror.h"

/* What the scaled scatter leaves unexplained in a zone's tails. */
struct misfit {
    double excess; /* as a share of that scatter */
    double sigmas; /* over its noise */
};

struct tail_fit {
    double scale;
    double scatter_counts;           /* on all pairs, once scaled */
    double tail_share;               /* of those */
    double borders_mm[2];            /* between the zones */
    struct misfit zones[ZONE_COUNT]; /* zeros if the scale is not fitted */
};

/* What the fits of a scan share. */
struct tail_fitter {
    struct mirror mirror;
    const struct detector_cells *cells;
    struct tail_count_work counting;
    const struct tail_probe *probes;
    struct probe_sums *probe_sums, *host_sums;
    float *live_values;
};

/* For outlines within the body's grid. Free the fitter either way. */
bool tail_fitter_create(struct tail_fitter *fitter, struct device *device,
                        const struct detector_cells *cells, const struct grid *body,
                        struct error *error);
void tail_fitter_free(struct tail_fitter *fitter);

struct tail_problem {
    const struct tails *tails;
    const struct samples *samples; /* with the scatter of the tables */
    double stride;                 /* the rows for each sample */
    const struct frame_motion *motion;
    struct scatter_table *tables; /* these two by pose group */
    const struct live_fractions *live;
    struct interval well_seen_mm; /* of the object's z */
    bool is_rough;                /* a quarter of the pairs will do */
};

bool tail_fit_run(struct tail_fitter *fitter, const struct tail_problem *problem,
                  struct tail_fit *fit, struct error *error);

/* The counts that tables with TOF expect on the well seen pairs, before they are scaled. */
bool tail_fitter_sum_densities(struct tail_fitter *fitter, const struct tail_problem *problem,
                               double *counts, struct error *error);

#endif
