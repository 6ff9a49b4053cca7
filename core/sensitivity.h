/* The sensitivity: the probability that a decay in each voxel is recorded. */
#ifndef PETREL_CORE_SENSITIVITY_H
#define PETREL_CORE_SENSITIVITY_H

#include "core/backend.h"
#include "core/line_set.h"
#include "core/observer.h"

#include <stdatomic.h>

/* Back-projects the lines, and applies the adjoint of the PSF. Setting `abandoned`, which may be
 * NULL, from another thread cuts the work short and leaves `sensitivity` unspecified. */
bool sensitivity_compute(struct backend *backend, const struct line_set *lines,
                         const struct volume *sensitivity, const atomic_bool *abandoned,
                         const struct observer *observer, struct error *error);

#endif
