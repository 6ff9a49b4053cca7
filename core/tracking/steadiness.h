/* Where two images of one object have the same structure. A vessel that is hot in one of them,
 * beside an edge that both have, would pass for a move of that edge. */
#ifndef PETREL_CORE_TRACKING_STEADINESS_H
#define PETREL_CORE_TRACKING_STEADINESS_H

#include "core/base/error.h"
#include "core/geometry/grid.h"

/* Lowers `trust` about the places where the fine detail of one image is no multiple of the other's,
 * and that stands out from the rest of the object. `changes` becomes the size of their difference
 * there. All four are on one grid. */
bool steadiness_weigh(const struct volume *trust, float *changes, const float *early,
                      const float *late, struct error *error);

#endif
