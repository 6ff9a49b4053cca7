/* The search for a hot organ beyond each end of the field, within the rounds of the scatter
 * estimate.
 *
 * A patch in the end slices puts point sources behind it. With TOF, the likelihood finds their
 * strengths (source_fit.h), and the shape of their haze improves on that where it can (haze_fit.h).
 * Without TOF there is only the shape. */
#ifndef PETREL_CORE_RECON_ORGAN_SEARCH_H
#define PETREL_CORE_RECON_ORGAN_SEARCH_H

#include "core/corrections/scatter/outside.h"
#include "core/recon/frame_run.h"

/* Gives the prescan the samples that it had when a checkpoint's round was saved. */
bool organ_search_resume(struct frame_run *run, struct error *error);

/* The round's image of the samples. A patch may make it take more of them, in a new workspace. */
bool organ_search_reconstruct(struct frame_run *run, struct error *error);

/* Improves the sources, and that image with them. The frame's tables are used up. */
bool organ_search_fit(struct frame_run *run, const struct tail_problem *frame, struct error *error);

/* The fit has found the sources' scatter at the run's scale, and this keeps that at a new one.
 * Returns whether any have decays. */
bool organ_search_rescale(struct frame_run *run, double scale);

/* The patch that the image has now. There is none where the activity beyond is given. */
bool organ_search_patch(const struct frame_run *run, int end, struct end_patch *patch,
                        struct error *error);

#endif
