/* One reconstruction, from an event source to an image: the front door of core/. */
#ifndef PETREL_CORE_RECONSTRUCTION_H
#define PETREL_CORE_RECONSTRUCTION_H

#include "core/backend.h"
#include "core/em.h"
#include "core/event_source.h"
#include "core/grid.h"
#include "core/observer.h"
#include "core/scanner.h"
#include "core/setup.h"

struct reconstruction {
    const struct event_source *events;
    uint64_t first_row, end_row; /* the rows to use; the end is not included */
    const struct scanner *scanner;
    struct grid grid;
    struct system_model model;
    struct em_settings algorithm;
    double post_filter_fwhm_mm[3]; /* zeros: none */
    const float *sensitivity;      /* an earlier run's for this scanner, grid and model, or NULL */

    /* Runs on a thread of its own while the events are read, so it must not print. */
    struct backend *(*open_backend)(void *context, const struct backend_setup *setup,
                                    struct error *error);
    uint64_t memory_limit_bytes; /* for events, on the host and on the device; 0: most of it */
    const char *scratch_folder;  /* for the events that do not fit */

    /* Called after every iteration. `image` is the result so far, post-filter included, on every
     * `save_every`-th iteration and NULL on the others. May be NULL. */
    bool (*after_iteration)(void *context, int iteration, const struct em_record *record,
                            const float *image, struct error *error);
    int save_every; /* 0: never */
    void *context;
    struct observer observer;
};

enum stage { STAGE_START, STAGE_READ, STAGE_SENSITIVITY, STAGE_PLAN, STAGE_ITERATE, STAGE_COUNT };

struct reconstruction_result {
    float *image; /* decays per voxel */
    float *sensitivity;
    struct em_record *history; /* one per iteration */
    int iterations;            /* as run */
    int subsets;               /* as run */
    bool stopped_early;
    bool used_tof;
    uint64_t fates[FATE_COUNT];
    char device[BACKEND_NAME_SIZE];
    double
        stage_seconds[STAGE_COUNT]; /* on a GPU, reading overlaps the start and the sensitivity */
};

/* Everything that can be refused is refused before the long work. Free the result either way. */
bool reconstruct(const struct reconstruction *request, struct reconstruction_result *result,
                 struct error *error);
void reconstruction_result_free(struct reconstruction_result *result);

#endif
