/* What the counts of rows by fate say about a scan. */
#ifndef PETREL_CORE_FATES_H
#define PETREL_CORE_FATES_H

#include "core/events/screening.h"
#include "core/reconstruction.h"

/* A frame with fewer lines may be all strays or misses by chance. */
enum { TELLING_LINES = 1000 };

/* The rows that are lines at all. */
uint64_t fates_lines(const uint64_t fates[FATE_COUNT]);

/* Fails if more than `share` of the lines so far lie off the scanner. */
bool fates_check_fit(const struct screening *screening, double share, struct error *error);

/* Adds the frames' fates to the result's, warns of the rows that were skipped, and fails if the
 * scanner or the grid must be wrong. `whole` is the screening of any frame. */
bool fates_judge_scan(struct screening whole, struct reconstruction_result *result,
                      struct error *error);

/* Of frames that are empty or sparse, and of delayed events that were to give randoms and are not
 * there. */
void fates_warn_of_frames(const struct reconstruction *request,
                          const struct reconstruction_result *result);

#endif
