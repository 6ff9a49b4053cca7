/* The first step in finding a phantom: its outline in the image seen along z. */
#ifndef PETREL_CORE_ANALYSIS_OUTLINE_H
#define PETREL_CORE_ANALYSIS_OUTLINE_H

#include "core/analysis/search.h"

/* Finds x and y, and the rotation if `may_rotate`, by the phantom's cross-section at its own
 * `z_mm`. The shift along z that it gives puts that section at the middle of the activity. */
bool outline_find(const struct volume *image, const struct phantom *phantom, double z_mm,
                  bool may_rotate, struct match *match, struct error *error);

/* Sets the correlation of that cross-section, placed as the match has it. */
bool outline_compare(const struct volume *image, const struct phantom *phantom, double z_mm,
                     struct match *match, struct error *error);

#endif
