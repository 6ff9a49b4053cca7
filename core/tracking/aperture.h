/* The tube that stands for a scanner in registration/aperture_view.h. */
#ifndef PETREL_CORE_TRACKING_APERTURE_H
#define PETREL_CORE_TRACKING_APERTURE_H

#include "core/geometry/scanner.h"
#include "core/registration/aperture_view.h"

bool aperture_find(struct aperture *aperture, const struct scanner *scanner, struct error *error);

/* For lines that were moved inward by these poses, and then by one more. */
struct aperture_view aperture_view_of(const struct aperture *aperture,
                                      const struct pose poses[SAMPLE_POSES],
                                      const struct pose *last);

#endif
