/* What the algorithms share: list-mode EM on a back end.
 *
 * The counts are Poisson. With the system matrix A = P H, the additive terms b and the sensitivity
 * s, the log-likelihood of an image x is  sum_i log((A x)_i + b_i) - s.x  over the events i. Its
 * gradient is the correction  A' (1 / (A x + b))  less s. A row of weight w counts w times in both.
 */
#ifndef PETREL_CORE_ALGORITHMS_EM_H
#define PETREL_CORE_ALGORITHMS_EM_H

#include "core/algorithms/settings.h"
#include "core/algorithms/start_image.h"
#include "core/algorithms/subsets.h"

/* What one iteration met and left. */
struct em_record {
    double log_likelihood;
    double relative_change; /* |new - old| / |new|, in the L2 norm */
    double hottest_value;   /* decays */
    int hottest_voxel[3];   /* x, y, z */
};

/* What an algorithm is given. Volumes are on the host. All but the start image's values must
 * outlive the run. */
struct em_problem {
    const struct subsets *subsets;
    const struct em_settings *settings;
    const struct grid *grid;
    const float *sensitivity;        /* on the host or on the device */
    const struct start_image *start; /* NULL: uniform */
};

/* Of the back end's volumes, these come first, and an algorithm's own follow. */
enum { EM_VOLUMES = 3 };

/* Between updates. The back end holds x unit and s / unit, which keeps both near the size of counts
 * and of 1, whatever the efficiencies.
 *
 * The host only queues updates. The figures from `log_likelihood` on are kept in the device's
 * ledger meanwhile, and are up to date here after em_settle. */
struct em {
    struct em_problem problem;
    struct backend *backend;
    float *image, *previous, *sensitivity; /* on the device; the second is one iteration old */
    float *own;                            /* the algorithm's, if it asks for one */
    double unit;
    double uniform_value;      /* of the uniform image that explains the event count */
    double lower_bound_counts; /* the sum of s h, where -h is the lowest that a voxel may be */

    int updates_per_iteration;
    int next_update;           /* in this iteration */
    int64_t updates;           /* so far */
    double log_likelihood;     /* of this iteration so far */
    double expected_counts;    /* the sum of s (x + h) */
    uint64_t explained_events; /* in this iteration, by voxels that are not zero; in weight units */
    double typical_value;      /* the mean of x + h, weighted by s (x + h) */
    double typical_denominator; /* what the next update's events are expected to find */

    bool is_ahead;                           /* the ledger has the figures */
    double work_ahead;                       /* queued since then, in events */
    int pages_ahead;                         /* iterations finished since then */
    struct em_record *records[LEDGER_PAGES]; /* that wait for their pages */
};

/* Masks the sensitivity, and gives the back end the first image. */
bool em_start(struct em *em, const struct em_problem *problem, struct error *error);

/* A run of subsets that is projected together. */
struct subset_range {
    int first, end;
    double events;
};

/* Leaves A' (1 / (A image + b)) over those events of all ranks in the projector's sums.
 * `image` may be the second work volume. */
bool em_project(const struct em *em, const float *image, struct subset_range range,
                struct ratio_scale scale, struct error *error);

/* For those events, with the typical denominator of a settled `em`. */
struct ratio_scale em_range_scale(const struct em *em, struct subset_range range);

/* Takes the image one step on from the projector's sums, and books the update. */
typedef void em_stepper(struct em *em, const struct ledger_entry *entry);

/* The stage that iterations report, to be told from others by its address. */
extern const char EM_STAGE[];

/* Where an iteration reports, and how far the whole work is before and after it. */
struct em_progress {
    const struct observer *observer;
    struct interval fractions;
    bool may_run_ahead; /* the caller calls em_settle before it reads a record or a figure */
};

/* One step for each range of subsets, or for those that an interruption has left. `record` may be
 * NULL. */
bool em_sweep(struct em *em, em_stepper *step, struct em_progress progress,
              struct em_record *record, struct error *error);

/* Waits for the updates so far, and fills in their figures and records. */
bool em_settle(struct em *em, struct error *error);

/* Scales the next projections of a settled `em` for an image of this level. */
void em_expect_level(struct em *em, double typical_value);

/* To the host, in decays per voxel times `factor`. It also stays in the second work volume. */
bool em_read_scaled_image(const struct em *em, const struct blur *post_filter, double factor,
                          float *image, struct error *error);

/* The scale for a subset of `events` whose forward projections are near `typical_denominator`. */
struct ratio_scale em_ratio_scale(const struct projector_geometry *projector, double events,
                                  double typical_denominator);

#endif
