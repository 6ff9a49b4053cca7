/* Finds a frame's sensitivity: it is the last frame's, an earlier run's, in the checkpoint, or it
 * is computed. */
#ifndef PETREL_CORE_RECON_SENSITIVITY_STAGE_H
#define PETREL_CORE_RECON_SENSITIVITY_STAGE_H

#include "core/algorithms/sensitivity.h"
#include "core/recon/request.h"

struct sensitivity_stage {
    const struct recon_request *request;
    struct backend *backend;
    const struct comm *comm; /* that shares the work; at first the request's */
    float *values;

    enum {
        SENSITIVITY_ABSENT,
        SENSITIVITY_UNDER_WAY,
        SENSITIVITY_UNSAVED,
        SENSITIVITY_KEPT, /* in the checkpoint or in an input */
    } state;
    int frame;                  /* or ALL_FRAMES */
    struct frame_motion motion; /* what it is made for */
    struct sensitivity_run run;
    uint64_t lines_saved;
};

/* Free the stage either way. */
bool sensitivity_stage_create(struct sensitivity_stage *stage, const struct recon_request *request,
                              struct backend *backend, struct error *error);
void sensitivity_stage_free(struct sensitivity_stage *stage);

/* Makes `values` that of the frame. Saves its own progress when that is due, or interrupted. */
bool sensitivity_stage_find(struct sensitivity_stage *stage, int frame,
                            const struct observer *observer, struct error *error);

/* Saves what this rank can without the others, if it is the leader. */
bool sensitivity_stage_save(struct sensitivity_stage *stage, struct error *error);

/* Whether none has been found yet, and no file gives it. */
static inline bool sensitivity_stage_has_work(const struct sensitivity_stage *stage)
{
    return stage->state == SENSITIVITY_ABSENT && !stage->request->sources.load_sensitivity;
}

#endif
