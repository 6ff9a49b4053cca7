/* What the counts of rows by fate say about a scan. */
#ifndef PETREL_CORE_FATES_H
#define PETREL_CORE_FATES_H

#include "core/reconstruction.h"
#include "core/screening.h"

/* A frame with fewer lines may be all strays or misses by chance. */
enum { TELLING_LINES = 1000 };

/* The rows that are lines at all. */
uint64_t fates_lines(const uint64_t fates[FATE_COUNT]);

/* Fails if more than `share` of the lines so far lie off the scanner. */
bool fates_check_fit(const struct screening *screening, double share, struct error *error);

/* Adds a frame's fates to the whole scan's. After the last, this warns of the rows that were
 * skipped, and fails if the scanner or the grid must be wrong. */
bool fates_add_frame(struct screening *whole, const struct screening *frame, bool last,
                     struct error *error);

/* Of frames that are empty or sparse, and of delayed events that were to give randoms and are not
 * there. */
void fates_warn_of_frames(const struct reconstruction *request,
                          const struct reconstruction_result *result);

#endif
