/* What a reconstruction is asked to do, and with what. */
#ifndef PETREL_CORE_RECON_REQUEST_H
#define PETREL_CORE_RECON_REQUEST_H

#include "core/algorithms/settings.h"
#include "core/base/checkpoint.h"
#include "core/corrections/corrections.h"
#include "core/device/backend.h"
#include "core/events/resampling.h"
#include "core/geometry/label_map.h"
#include "core/recon/stage_clock.h"
#include "core/registration/event_sample.h"

enum image_unit { UNIT_DECAYS, UNIT_BQ_ML, UNIT_SUV };

/* What a reconstruction asks for when it needs it. */
struct recon_sources {
    /* Runs on a thread of its own while the events are read, so it must not report. */
    struct backend *(*open_backend)(void *context, const struct backend_setup *setup,
                                    struct error *error);
    /* An earlier run's, for this scanner, grid, model and corrections. NULL: it is computed. */
    bool (*load_sensitivity)(void *context, int frame, float *sensitivity, struct error *error);
    /* The two members of start_image.h. NULL: the first image is uniform. */
    bool (*load_start)(void *context, int frame, float *values, double *decays_per_value,
                       struct error *error);
    void *context;
};

/* Where the results go, on the leader and in any order. Volumes are valid only during the call. */
struct recon_sinks {
    /* After every `save_every`-th iteration, counted from 1. */
    bool (*save_iteration)(void *context, int frame, int iteration, const float *image,
                           struct error *error);
    /* One that all frames share, as soon as it is known, so that it travels to the disk meanwhile.
     */
    bool (*save_sensitivity)(void *context, const float *sensitivity, struct error *error);
    bool (*save_frame)(void *context, int frame, const float *image, const float *sensitivity,
                       struct error *error);
    /* Those that are kept, counted from 1; and for each voxel, over all replicates of a frame. */
    bool (*save_replicate)(void *context, int frame, int replicate, const float *image,
                           struct error *error);
    bool (*save_spread)(void *context, int frame, const float *mean, const float *deviation,
                        struct error *error);
    /* Gives back the image of a frame that has been saved. May be NULL. */
    bool (*recall_frame)(void *context, int frame, float *image, struct error *error);
    void *context;
};

struct replicate_request {
    int count; /* 0: none */
    int kept;  /* the first so many go to the output */
    struct resampling resampling;
    bool pools; /* neighbors' deviations; see pooling.h */
};

struct recon_request {
    const struct event_source *events;
    const struct timeline *timeline;
    const struct scanner *scanner;
    struct grid grid;
    enum image_unit unit;
    double suv_per_bq_ml; /* for UNIT_SUV */
    struct system_model model;
    struct correction_request corrections;
    struct em_settings algorithm;
    double post_filter_fwhm_mm[3]; /* zeros: none */
    int save_every;                /* 0: never */
    struct replicate_request replicates;
    struct label_map regions; /* zeroed: none */

    uint64_t memory_limit_bytes; /* for events, on the host and on the device; 0: most of it */
    const char *scratch_folder;  /* for the events that do not fit */

    const struct comm *comm;
    struct checkpoint *checkpoint;
    struct stage_clock *clock; /* or NULL */
    struct recon_sources sources;
    struct recon_sinks sinks;
    struct observer observer;      /* all ranks tell it the same, so one of them may speak */
    struct observer lone_observer; /* for what only this rank knows */
};

static inline double request_positron_range_mm(const struct recon_request *request)
{
    return isotope_positron_range_mm(request->timeline->frames->isotope);
}

static inline struct sampled_scan request_sampled_scan(const struct recon_request *request)
{
    return (struct sampled_scan){request->events, request->scanner, request->timeline,
                                 &request->corrections.motion, NULL};
}

/* Otherwise the frames share one. */
static inline bool has_sensitivity_by_frame(const struct recon_request *request)
{
    return request->timeline->cut && request->corrections.motion.count > 0;
}

#endif
