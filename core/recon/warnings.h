/* Signs that an image which looks plausible is wrong. Each function warns if it finds its sign. */
#ifndef PETREL_CORE_RECON_WARNINGS_H
#define PETREL_CORE_RECON_WARNINGS_H

#include "core/base/observer.h"
#include "core/corrections/attenuation/attenuation.h"
#include "core/corrections/scatter/outside.h"
#include "core/corrections/scatter/tail_fit.h"
#include "core/device/image_digest.h"
#include "core/geometry/label_map.h"

/* A voxel that no event of a subset crosses becomes zero for good, and with it go the events that
 * only such voxels could explain. */
void warn_of_lost_events(double explained, double events, int subsets,
                         const struct observer *observer);

/* The simulation misses little of the scatter, so a scale far above 1 is something else. */
void warn_of_scatter_scale(double scale, const struct observer *observer);

/* Of corrections.outside_activity that adds nothing. */
void warn_of_unused_outside(enum outside_use use, const struct observer *observer);

/* Unless it has no decays. */
void remark_on_fitted_organ(struct point_source organ, bool has_tof,
                            const struct observer *observer);

/* The patch may be real, but the scan cannot tell. */
void warn_of_end_patch(const struct end_patch *patch, const struct observer *observer);

/* Of the part of the tails that the scatter explains worst. */
void warn_of_misfit(const struct tail_fit *fit, const struct observer *observer);

/* With few events to a voxel, maximum likelihood fits each one with voxels of its own, scattered
 * or not. `body` is 1 where the map has dense matter. */
void warn_of_sparse_scatter(uint64_t events, const struct volume *body, const struct grid *image,
                            const struct observer *observer);

/* If the events are too few to raise it to the additive terms' level. */
void warn_of_shallow_lower_bound(double events, const struct observer *observer);

/* `noise` is the ratio of the deviations to the values over the whole image; see pooling.h. */
void warn_of_noisy_bootstrap(double noise, const struct observer *observer);

/* Masked voxels stay zero, and lower the mean of a region that has them. */
void warn_of_unseen_regions(const struct label_map *regions, const struct volume *sensitivity,
                            double mask_threshold, const struct observer *observer);

/* Of scatter whose scale rests on too few lines, and of activity where the map has no matter. */
void warn_of_tails(double tail_share, double stray_share, const struct scanner *scanner,
                   const struct observer *observer);

/* The same from the finished image, unless the tails have shown it already. */
void warn_of_misplaced_maps(const struct image_digest *digest, const struct attenuation_maps *maps,
                            double tails_stray_share, const struct observer *observer);

/* Activity outside the grid has nowhere to go but the grid's outermost voxels. */
void warn_of_edge_activity(const struct image_digest *digest, const struct observer *observer);

#endif
