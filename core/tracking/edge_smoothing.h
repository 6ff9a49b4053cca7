/* Smooths along an image's edges and not across them, by diffusion that follows the structure
 * tensor. A head is nearly round, so a turn mostly slides its edges along themselves. There, any
 * slope of the noise would drown the few slopes that tell the turn. */
#ifndef PETREL_CORE_TRACKING_EDGE_SMOOTHING_H
#define PETREL_CORE_TRACKING_EDGE_SMOOTHING_H

#include "core/base/error.h"
#include "core/geometry/grid.h"

/* In place, for two images of one object with noise of their own, which they keep to themselves.
 * An edge is what stands out from their difference, where `trust` is above 0. */
bool edge_smoothing_apply(const struct volume halves[2], const float *trust, struct error *error);

#endif
