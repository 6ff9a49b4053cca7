/* What the frames of a reconstruction share, worked out from the request. It does not change. */
#ifndef PETREL_CORE_RECON_MODEL_H
#define PETREL_CORE_RECON_MODEL_H

#include "core/algorithms/algorithm.h"
#include "core/device/budget.h"
#include "core/events/screening.h"
#include "core/recon/request.h"
#include "core/recon/result.h"
#include "core/registration/alignment.h"

struct recon_model {
    const struct recon_request *request;
    const struct algorithm *algorithm;
    bool uses_tof;
    double widest_fwhm_ps; /* of the timing; 0 without TOF */
    struct system_matrix matrix;
    struct filter post_filter;
    struct corrections corrections;
    struct backend_setup setup;
    struct memory_budget budget;
};

/* Checks the request. The model must not move afterwards. Free it either way. */
bool recon_model_create(struct recon_model *model, const struct recon_request *request,
                        struct error *error);
/* The same for a dry run, whose host need not have the memory for the volumes. */
bool recon_model_draft(struct recon_model *model, const struct recon_request *request,
                       struct error *error);
void recon_model_free(struct recon_model *model);

/* Plans anew for the memory that is available, and for the caller's number of threads. */
bool recon_model_share_out(struct recon_model *model, struct error *error);

/* On the leader, begins to check whether the maps lie beside the activity. */
bool recon_begin_alignment(const struct recon_request *request, struct alignment_check *check,
                           struct error *error);

/* With room for each frame's outcome. Free the result either way. */
bool recon_model_begin_result(const struct recon_model *model, struct recon_result *result,
                              struct error *error);

struct memory_needs recon_model_memory_needs(const struct recon_model *model, uint64_t events);

/* For the rows of a frame, whose motion is yet to be filled in. */
struct screening recon_model_screening(const struct recon_model *model, int frame);

#endif
