/* A request as a lane's thread may use it: whatever needs a file's library becomes an errand. */
#ifndef PETREL_CORE_RECON_LANE_SOURCES_H
#define PETREL_CORE_RECON_LANE_SOURCES_H

#include "core/base/errands.h"
#include "core/recon/startup.h"

/* Fill in the first two members. */
struct lane_sources {
    const struct startup *host; /* with its back end, and with any sensitivity that frames share */
    struct errands *errands;
    struct event_source events;
};

/* Replaces the events and the sources in a copy of the host's request. `sources` must not move
 * afterwards. */
void lane_sources_apply(struct lane_sources *sources, struct recon_request *request);

#endif
