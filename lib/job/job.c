#include "lib/job/job.h"

#include "core/base/held_remarks.h"
#include "core/base/memory.h"
#include "io/events/other_columns.h"
#include "io/results/result_file.h"
#include "lib/job/inputs.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIDE_THREADS = 2 };

struct job {
    struct batch_run *batch;
    struct settings settings; /* a copy, which owns nothing */
    bool is_ahead;            /* of its turn, so that it must keep quiet */
    bool is_read;             /* its inputs are open, checked and identified */
    struct held_remarks remarks;
    struct inputs inputs;
    struct identity identity;
    struct resumption resumption;
    struct reconstruction *recon;
    struct result_file file; /* the leader's */
    struct recon_result result;
    struct stage_clock clock;
    int all_threads; /* of the caller */
};

/* The news of a device that could not be had comes before the first progress. */
static void show_progress(void *context, const char *stage, double fraction)
{
    const struct job *job = context;
    if (job->is_ahead)
        return;
    device_report_fallback(&job->batch->device, &job->batch->observer);
    observer_progress(&job->batch->observer, stage, fraction);
}

static void show_remark(void *context, enum remark_level level, const char *text)
{
    struct job *job = context;
    if (job->is_ahead)
        held_remarks_add(&job->remarks, level, text);
    else
        observer_remark(&job->batch->observer, level, "%s", text);
}

static bool save_iteration(void *context, int frame, int iteration, const float *image,
                           struct error *error)
{
    return result_file_add_iteration(&((struct job *)context)->file, frame, iteration, image,
                                     error);
}

static bool save_sensitivity(void *context, const float *sensitivity, struct error *error)
{
    return result_file_offer_sensitivity(&((struct job *)context)->file, sensitivity, error);
}

static bool save_frame(void *context, int frame, const float *image, const float *sensitivity,
                       struct error *error)
{
    return result_file_add_frame(&((struct job *)context)->file, frame, image, sensitivity, error);
}

static bool recall_frame(void *context, int frame, float *image, struct error *error)
{
    return result_file_recall_frame(&((struct job *)context)->file, frame, image, error);
}

static bool save_replicate(void *context, int frame, int replicate, const float *image,
                           struct error *error)
{
    return result_file_add_replicate(&((struct job *)context)->file, frame, replicate, image,
                                     error);
}

static bool save_spread(void *context, int frame, const float *mean, const float *deviation,
                        struct error *error)
{
    return result_file_add_spread(&((struct job *)context)->file, frame, mean, deviation, error);
}

static bool has_kept_sensitivity(const struct job *job)
{
    return job->batch->sensitivity &&
           sensitivity_purposes_equal(&job->batch->purpose, &job->inputs.purpose);
}

static void keep_sensitivity(struct job *job)
{
    if (!job->result.sensitivity)
        return;
    free(job->batch->sensitivity);
    job->batch->sensitivity = job->result.sensitivity;
    job->batch->purpose = job->inputs.purpose;
    job->result.sensitivity = NULL;
}

static bool open_inputs(struct job *job, const struct comm *comm, struct error *error)
{
    struct batch_run *batch = job->batch;
    job->inputs.device = &batch->device;
    if (!batch->is_dry_run && comm_size(comm) == 1)
        job->inputs.events_hash = passing_hash_begin(settings_first_events(&job->settings));
    job->inputs.request = (struct recon_request){
        .memory_limit_bytes = batch->memory_limit_bytes,
        .comm = comm,
        .clock = &job->clock,
        .sinks = {save_iteration, save_sensitivity, save_frame, save_replicate, save_spread,
                  recall_frame, job},
        .observer = {show_progress, show_remark, job},
        .lone_observer = batch->lone_observer,
    };
    if (batch->resumes)
        resumption_keep_form_of_prior(&job->settings, &batch->resumed_form,
                                      &job->inputs.request.observer);
    return inputs_open(&job->inputs, &job->settings, batch->settings_path, error);
}

static bool agree(const struct batch_run *batch, bool done, struct error *error)
{
    return batch->agree ? batch->agree(done, error) : done;
}

static void name_unread_columns(const struct job *job)
{
    const struct word_list unread =
        other_columns_list(&job->inputs.events, &job->inputs.settings->corrections);
    if (*unread.text)
        observer_remark(&job->inputs.request.observer, REMARK_NOTE, "left unread: %s", unread.text);
}

static void report(const struct job *job, struct job_report report)
{
    report.settings = &job->settings;
    report.request = &job->inputs.request;
    report.caveat = &job->inputs.caveat;
    if (*report.caveat->text)
        observer_remark(&job->batch->observer, REMARK_NOTE, "the image is %s", report.caveat->text);
    if (job->batch->report)
        job->batch->report(&report);
}

static bool dry_run_alone(struct job *job, struct error *error)
{
    const struct settings *settings = &job->settings;
    const struct comm alone = comm_self(job->batch->comm);
    struct dry_run dry_run = {0};
    struct checkpoint none = checkpoint_none();
    const bool may_be_done = resumption_may_be_done(job->batch->resumes, settings->output);
    const bool ready = open_inputs(job, &alone, error) &&
                       (!*settings->output || may_be_done ||
                        h5_output_begin(&job->file.output, settings->output, error));
    h5_output_discard(&job->file.output);
    job->inputs.request.checkpoint = &none;
    const bool done = ready && dry_run_perform(&job->inputs.request, &dry_run, error);
    if (done) {
        name_unread_columns(job);
        report(job, (struct job_report){.result = &dry_run.result, .dry_run = &dry_run});
    }
    job->inputs.request.checkpoint = NULL;
    recon_result_free(&dry_run.result);
    return done;
}

static bool identify(struct job *job, struct error *error)
{
    stage_clock_turn(&job->clock, STAGE_HASH);
    inputs_expect_rows(&job->inputs);
    const bool done = identity_create(&job->identity, &job->settings, &job->inputs.scanner,
                                      job->batch->comm, job->inputs.events_hash, error);
    job->identity.has_revised_model =
        job->inputs.purpose.has_spread_lines ||
        (job->inputs.request.events->groups & (COLUMNS_TOF_FWHM | COLUMNS_WEIGHT));
    stage_clock_turn(&job->clock, STAGE_PREPARE);
    return done;
}

static bool complete_identity(struct job *job, struct error *error)
{
    const enum stage outer = stage_clock_turn(&job->clock, STAGE_HASH);
    const bool done = identity_complete(&job->identity, error);
    stage_clock_turn(&job->clock, outer);
    return done;
}

static bool check_and_identify(struct job *job, struct error *error)
{
    return inputs_check_tof_unit(&job->inputs, error) && identify(job, error);
}

static bool begin_output(struct job *job, struct error *error)
{
    struct resumption *resumption = &job->resumption;
    return h5_output_begin(&job->file.output, resumption->output, error)
               ? resumption_claim(resumption, &job->file.output.staged, error)
               : resumption_put_off_refusal(resumption, error);
}

static bool prepare(struct job *job, struct error *error)
{
    const struct batch_run *batch = job->batch;
    const struct comm *comm = job->batch->comm;
    job->file = (struct result_file){
        &job->inputs.request, &job->inputs.purpose, &job->identity,      &job->inputs.caveat,
        &job->inputs.study,   &job->settings.image, &job->inputs.labels, {.file = 0}};
    job->resumption = (struct resumption){.output = job->settings.output,
                                          .comm = comm,
                                          .observer = &batch->observer,
                                          .resumes = batch->resumes,
                                          .interval_s = batch->checkpoint_interval_s};
    held_remarks_tell(&job->remarks, &batch->observer);
    const bool prepared = (job->is_read || open_inputs(job, comm, error)) &&
                          (!comm_is_leader(comm) || begin_output(job, error)) &&
                          (job->is_read || check_and_identify(job, error)) &&
                          resumption_open(&job->resumption, &job->identity, error);
    job->inputs.request.checkpoint = job->resumption.checkpoint;
    if (prepared && has_kept_sensitivity(job))
        inputs_use_sensitivity(&job->inputs, batch->sensitivity);
    return prepared;
}

static bool make_model(struct job *job, struct error *error)
{
    if (!job->recon)
        job->recon = reconstruction_create(&job->inputs.request, error);
    return job->recon;
}

/* A GPU's job has threads beside its loops, as for the start and the alignment. OpenMP's threads
 * spin while they wait, so one that had to share its core would hold up every loop. */
static void begin_waking(struct job *job)
{
    struct batch_run *batch = job->batch;
    job->all_threads = omp_get_max_threads();
    batch->device.keeps_gpu |= batch->has_more_scans && comm_size(batch->comm) == 1;
    device_begin_waking(&batch->device);
    if (batch->device.is_waking)
        omp_set_num_threads(job->all_threads - MIN(job->all_threads / 4, MOST_SIDE_THREADS));
}

static void await_device(struct job *job)
{
    const enum stage outer = stage_clock_turn(&job->clock, STAGE_START);
    device_end_waking(&job->batch->device);
    if (!job->batch->device.is_awake)
        omp_set_num_threads(job->all_threads);
    stage_clock_turn(&job->clock, outer);
}

/* What no frame will read is hashed meanwhile. Only a GPU leaves cores idle for that. */
static bool get_ready(struct job *job, struct error *error)
{
    struct passing_hash *hash = job->identity.unfinished;
    if (hash && job->batch->device.is_waking)
        passing_hash_use_idle_cores(hash);
    if (!make_model(job, error))
        return false;
    await_device(job);
    const enum stage outer = stage_clock_turn(&job->clock, STAGE_HASH);
    if (hash && !job->batch->device.is_awake)
        passing_hash_read_unexpected(hash);
    stage_clock_turn(&job->clock, outer);
    return true;
}

static bool reconstruct_and_write(struct job *job, struct error *error)
{
    if (!get_ready(job, error))
        return false;
    struct side_work *side_work = job->batch->side_work;
    if (side_work)
        side_work->begin(side_work);
    const bool reconstructed = reconstruction_run(job->recon, &job->result, error);
    reconstruction_free(job->recon);
    job->recon = NULL;
    if (side_work)
        side_work->end(side_work);
    if (!reconstructed || !complete_identity(job, error))
        return false;
    identity_warn_of_changes(&job->identity, &job->batch->observer);
    device_report_fallback(&job->batch->device, &job->batch->observer);
    return !comm_is_leader(job->batch->comm) || result_file_finish(&job->file, &job->result, error);
}

/* From the finished output, so that a batch that is resumed need not compute it again. */
static bool recover_sensitivity(struct job *job, struct error *error)
{
    const struct batch_run *batch = job->batch;
    const struct sensitivity_purpose *purpose = &job->inputs.purpose;
    if (!batch->has_more_scans || purpose->frame_count > 0 || has_kept_sensitivity(job) ||
        sensitivity_is_outdated(job->settings.output, purpose))
        return true;
    const struct comm *comm = job->batch->comm;
    const size_t voxels = grid_voxel_count(&purpose->grid);
    float *values = job->result.sensitivity = memory_allocate(voxels, sizeof *values, error);
    return values &&
           (!comm_is_leader(comm) ||
            sensitivity_read(job->settings.output, purpose, 0, values, error)) &&
           comm_merge(comm, values, voxels * sizeof *values, error);
}

static bool run(struct job *job, struct error *error)
{
    job->clock = stage_clock_start(STAGE_PREPARE); /* nobody has waited for what was read ahead */
    begin_waking(job);
    const bool done =
        agree(job->batch,
              prepare(job, error) && (job->resumption.is_done ? recover_sensitivity
                                                              : reconstruct_and_write)(job, error),
              error);
    h5_output_discard(&job->file.output);
    const enum job_end failure = error->kind == ERROR_INTERRUPTED ? JOB_INTERRUPTED : JOB_FAILED;
    resumption_close(&job->resumption, done ? JOB_DONE : failure);
    device_end_waking(&job->batch->device);
    omp_set_num_threads(job->all_threads);
    if (!done) /* the GPU may remember the failure */
        device_drop_kept(&job->batch->device);
    stage_clock_turn(&job->clock, STAGE_WRITE);
    if (!done)
        return false;

    keep_sensitivity(job);
    if (job->resumption.is_done)
        observer_remark(&job->batch->observer, REMARK_NOTE, "%s is already done",
                        job->settings.output);
    else
        report(job, (struct job_report){.result = &job->result, .clock = &job->clock});
    return true;
}

struct job *job_create(struct batch_run *batch, const struct settings *settings,
                       struct error *error)
{
    struct job *job = memory_allocate(1, sizeof *job, error);
    if (job) {
        job->batch = batch;
        job->settings = *settings;
    }
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    reconstruction_free(job->recon);
    recon_result_free(&job->result);
    identity_free(&job->identity);
    inputs_close(&job->inputs);
    passing_hash_free(job->inputs.events_hash);
    held_remarks_free(&job->remarks);
    free(job);
}

bool job_read_ahead(struct job *job)
{
    struct error error;
    job->is_ahead = true;
    job->is_read = open_inputs(job, job->batch->comm, &error) && check_and_identify(job, &error) &&
                   make_model(job, &error) && !job->remarks.has_lost_one;
    job->is_ahead = false;
    if (job->is_read && job->identity.unfinished)
        passing_hash_prefetch(job->identity.unfinished);
    return job->is_read;
}

bool job_perform(struct job *job, struct error *error)
{
    const struct batch_run *batch = job->batch;
    return batch->is_dry_run
               ? agree(batch, !comm_is_leader(batch->comm) || dry_run_alone(job, error), error)
               : run(job, error);
}

bool job_run(struct batch_run *batch, struct error *error)
{
    struct job *job = job_create(batch, &batch->settings, error);
    const bool done = job ? job_perform(job, error) : agree(batch, false, error);
    job_free(job);
    return done;
}

bool batch_run_check(const struct batch_run *batch, struct error *error)
{
    if (!*settings_first_events(&batch->settings))
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "events is missing; give --events FILE, or events = \"FILE\"; in the settings");
    if (!*batch->settings.output && !batch->is_dry_run)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "output is missing; give -o FILE, or output = \"FILE\"; in the settings");
    return true;
}

void batch_run_free(struct batch_run *batch)
{
    device_drop_kept(&batch->device);
    free(batch->sensitivity);
    settings_free(&batch->settings);
}
