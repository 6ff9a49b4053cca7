/* One scan, from its events file to its image file. */
#ifndef PETREL_LIB_JOB_JOB_H
#define PETREL_LIB_JOB_JOB_H

#include "core/recon/dry_run.h"
#include "io/results/sensitivity_file.h"
#include "io/settings/settings.h"
#include "lib/device/choice.h"
#include "lib/job/resumption.h"

/* What a job has done, or what it would do. */
struct job_report {
    const struct settings *settings;
    const struct recon_request *request;
    const struct recon_result *result;
    const struct caveat *caveat;
    const struct stage_clock *clock; /* NULL for a dry run, */
    const struct dry_run *dry_run;   /* and this for any other */
};

#define USUAL_CHECKPOINT_INTERVAL_S 300.0

/* The caller's own work beside a reconstruction. It ends before the output is put in its place. */
struct side_work {
    void (*begin)(struct side_work *work);
    void (*end)(struct side_work *work);
};

/* What the scans of one command share. */
struct batch_run {
    struct settings settings;
    const char *settings_path; /* or NULL */
    struct device_choice device;
    uint64_t memory_limit_bytes;
    double checkpoint_interval_s;
    bool is_dry_run, resumes, has_more_scans;

    const struct comm *comm;
    /* Gives all ranks the failure of any. NULL if there is one rank. */
    bool (*agree)(bool done, struct error *error);
    struct observer observer, lone_observer;         /* as in recon_request */
    void (*report)(const struct job_report *report); /* or NULL */
    struct side_work *side_work;                     /* or NULL */

    float *sensitivity; /* the last one, or NULL */
    struct sensitivity_purpose purpose;
    struct resumed_form resumed_form;
};

/* Fails if the settings name no events or no output. */
bool batch_run_check(const struct batch_run *batch, struct error *error);
void batch_run_free(struct batch_run *batch);

struct job;

/* `settings` are the batch's, with the files of one scan. They are copied. */
struct job *job_create(struct batch_run *batch, const struct settings *settings,
                       struct error *error);
void job_free(struct job *job);

/* Opens and checks the inputs of a lone rank, and makes its model, on any thread and while
 * another job runs. What there is to say waits for job_perform. After a failure the job can only be
 * freed; a new one will meet the cause in its turn. */
bool job_read_ahead(struct job *job);

/* All ranks return the same. */
bool job_perform(struct job *job, struct error *error);

/* The whole job, with the batch's own settings. */
bool job_run(struct batch_run *batch, struct error *error);

#endif
