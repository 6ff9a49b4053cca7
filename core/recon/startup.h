/* An open back end, with what one frame after the other uses on it. */
#ifndef PETREL_CORE_RECON_STARTUP_H
#define PETREL_CORE_RECON_STARTUP_H

#include "core/corrections/scatter/workspace.h"
#include "core/events/ray_store.h"
#include "core/recon/live_sensitivity.h"
#include "core/recon/model.h"

struct startup {
    const struct recon_model *model;
    struct backend *backend;
    struct blur post_filter;
    struct mirror mirror; /* of the scanner and its parts */
    uint64_t host_bytes;  /* that are spare for rows and rays */
    struct ray_room room;
    struct sensitivity_stage sensitivity;
    bool keeps_sensitivity; /* on the device; only for one that all frames share */
    struct live_sensitivity live_sensitivity;
    struct scatter_workspace scatter;
};

/* The startup must not move afterwards. Free it either way. */
bool startup_open(struct startup *startup, const struct recon_model *model, struct error *error);
/* The same for all ranks, which must have one kind of device. */
bool startup_open_together(struct startup *startup, const struct recon_model *model,
                           struct error *error);
void startup_free(struct startup *startup);

#endif
