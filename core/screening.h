/* Turns rows of an event source into rays, and decides the fate of each. */
#ifndef PETREL_CORE_SCREENING_H
#define PETREL_CORE_SCREENING_H

#include "core/event_source.h"
#include "core/observer.h"
#include "core/ray.h"
#include "core/scanner.h"

struct screening {
    const struct event_source *source;
    const struct scanner *scanner;
    const struct projector *projector;
    uint64_t fates[FATE_COUNT];
    float stray_point_mm[3]; /* one that lies off the scanner, for the message */
};

/* Reads the rows. Those that are not to be projected get rays of no planes. */
bool screening_read(struct screening *screening, uint64_t first_row, size_t count, struct ray *rays,
                    struct error *error);

/* Fails if more than `share` of the lines so far lie off the scanner. */
bool screening_check_fit(const struct screening *screening, double share, struct error *error);

/* Warns of the rows that were skipped, and fails if none is left. */
bool screening_conclude(const struct screening *screening, const struct observer *observer,
                        struct error *error);

#endif
