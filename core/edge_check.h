/* Activity outside the grid has nowhere to go but the grid's outermost voxels. */
#ifndef PETREL_CORE_EDGE_CHECK_H
#define PETREL_CORE_EDGE_CHECK_H

#include "core/grid.h"
#include "core/observer.h"

/* Warns if those voxels explain many counts, and clearly more than a uniform image's would. */
void edge_check(const struct volume *image, const float *sensitivity,
                const struct observer *observer);

#endif
