/* Reads the rows of a reconstruction into a ray store, in as many subsets as they can fill. */
#ifndef PETREL_CORE_LOADING_H
#define PETREL_CORE_LOADING_H

#include "core/ray_store.h"
#include "core/reconstruction.h"

#include <stdatomic.h>

struct loading {
    const struct reconstruction *request;
    const struct projector *projector;
    struct memory_budget budget;
    const atomic_bool *abandoned; /* once another thread sets it, loading fails with no message */

    struct ray_store *store; /* free it either way */
    uint64_t fates[FATE_COUNT];
};

bool loading_run(struct loading *loading, struct error *error);

#endif
