/* One frame on its way from rows to an image. frame_load.h and frame_solve.h have the steps. */
#ifndef PETREL_CORE_RECON_FRAME_RUN_H
#define PETREL_CORE_RECON_FRAME_RUN_H

#include "core/algorithms/subset_count.h"
#include "core/corrections/additive.h"
#include "core/corrections/scatter/outside.h"
#include "core/recon/frame_results.h"
#include "core/recon/startup.h"

/* What a round of scatter found. */
struct scatter_round {
    struct tail_fit fit;
    enum outside_use outside_use; /* of corrections.outside_activity */
    struct end_patch patches[2];  /* only in the last round */
};

/* Fill in the members up to the blank line, and zero the rest. */
struct frame_run {
    const struct recon_model *model;
    struct startup *startup; /* NULL in a dry run */
    const struct frame_results *results;
    const struct comm *comm; /* the ranks that share the frame */
    const struct observer *observer;
    int frame;
    struct row_feed *kept_rows; /* from one run of the frame to the next; or NULL */

    struct frame_motion motion;
    struct screening screening;
    struct census census;
    struct prescan prescan;
    struct frame_dead_time dead_time;
    float *sensitivity; /* with that dead time; the startup owns it */
    struct additive_term additive;
    int scatter_rounds, saved_scatter_rounds;
    struct scatter_round round; /* the latest */
    int looks_closely; /* the scatter's rounds have taken more samples, for a patch at an end */
    struct subset_count subset_count;
    struct ray_store *store; /* NULL if the prescan found nothing to project */
    struct subsets subsets;
    struct start_image start;
    struct em em; /* zeroed until the iterations start */
    int64_t saved_updates;
};

void frame_run_free(struct frame_run *run);

static inline struct frame_outcome *frame_run_outcome(const struct frame_run *run)
{
    return &run->results->result->frames[run->frame];
}

/* Runs a step, whose time goes to that stage. */
bool frame_run_timed(struct frame_run *run, enum stage stage,
                     bool (*step)(struct frame_run *run, struct error *error), struct error *error);

/* Awaits the start, and sets `sensitivity` unless it is set. The dead time must be known. */
bool frame_run_find_sensitivity(struct frame_run *run, struct error *error);

/* Fills `start`, with its values in `room`; its values stay NULL if the request has no start image.
 */
bool frame_run_find_start(struct frame_run *run, float *room, struct error *error);

#endif
