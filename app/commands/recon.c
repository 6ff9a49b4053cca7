/* petrel recon: from an events file to an image file. */
#include "app/arguments.h"
#include "app/device.h"
#include "app/log.h"
#include "app/recon/inputs.h"
#include "app/recon/summary.h"
#include "core/clock.h"
#include "io/result_file.h"

struct job {
    struct settings settings;
    struct device device;
    struct inputs inputs;
    struct result_file file;
    struct observer log;
    double started_s;
    double write_seconds;
};

static struct backend *open_backend(void *context, const struct backend_setup *setup,
                                    struct error *error)
{
    struct job *job = context;
    return device_open(&job->device, setup, error);
}

/* The device opens on another thread, so its news waits for the next word on this one. */
static void report_fallback(struct job *job)
{
    if (job->device.fell_back) {
        job->device.fell_back = false;
        log_note("using the CPU: %s", job->device.reason.message);
    }
}

static void show_progress(void *context, const char *stage, double fraction)
{
    struct job *job = context;
    report_fallback(job);
    observer_progress(&job->log, stage, fraction);
}

static bool save_iteration(void *context, int frame, int iteration, const float *image,
                           struct error *error)
{
    return result_file_add_iteration(&((struct job *)context)->file, frame, iteration, image,
                                     error);
}

static bool save_frame(void *context, int frame, const float *image, const float *sensitivity,
                       struct error *error)
{
    struct job *job = context;
    const double start_s = clock_seconds();
    const bool saved = result_file_add_frame(&job->file, frame, image, sensitivity, error);
    job->write_seconds += clock_seconds() - start_s;
    return saved;
}

static bool load_sensitivity(void *context, int frame, float *sensitivity, struct error *error)
{
    const struct job *job = context;
    return sensitivity_read(job->settings.sensitivity, &job->inputs.purpose, frame, sensitivity,
                            error);
}

static bool check_files_named(const struct settings *settings, bool dry_run, struct error *error)
{
    if (!*settings->events)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "events is missing; give --events FILE, or events = \"FILE\"; in the settings");
    if (!*settings->output && !dry_run)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "output is missing; give -o FILE, or output = \"FILE\"; in the settings");
    return true;
}

static bool prepare(struct job *job, const struct arguments *arguments, struct error *error)
{
    struct reconstruction *request = &job->inputs.request;
    if (!device_parse(arguments_text(arguments, "device"), &job->device, error) ||
        !arguments_settings(arguments, &job->settings, error))
        return false;
    job->log = log_observer();
    *request = (struct reconstruction){
        .open_backend = open_backend,
        .files = {save_iteration, save_frame, *job->settings.sensitivity ? load_sensitivity : NULL},
        .context = job,
        .observer = {.progress = show_progress, .remark = job->log.remark, .context = job},
    };
    return arguments_size(arguments, "memory", &request->memory_limit_bytes, error) &&
           check_files_named(&job->settings, arguments_text(arguments, "dry-run"), error) &&
           inputs_open(&job->inputs, &job->settings, arguments->operands[0], error);
}

static bool rehearse_job(struct job *job, struct error *error)
{
    struct rehearsal rehearsal = {0};
    const bool writable =
        !*job->settings.output || h5_output_begin(&job->file.output, job->settings.output, error);
    h5_output_discard(&job->file.output);
    const bool done = writable && rehearse(&job->inputs.request, &rehearsal, error);
    if (done)
        summary_print_rehearsal(
            &(struct summary){&job->settings, &job->inputs.request, &rehearsal.result}, &rehearsal);
    reconstruction_result_free(&rehearsal.result);
    return done;
}

static bool run_job(struct job *job, struct error *error)
{
    const struct inputs *inputs = &job->inputs;
    struct reconstruction_result result = {0};
    job->file = (struct result_file){.request = &inputs->request, .purpose = &inputs->purpose};
    bool done = result_file_begin(&job->file, &job->settings, &inputs->scanner, error) &&
                reconstruct(&inputs->request, &result, error);
    if (done)
        report_fallback(job);

    const double reconstructed_s = clock_seconds();
    done = done && result_file_finish(&job->file, &result, error);
    const double finished_s = clock_seconds();
    if (done && !log_is_quiet())
        summary_print(&(struct summary){&job->settings, &inputs->request, &result},
                      job->write_seconds + finished_s - reconstructed_s,
                      finished_s - job->started_s);
    h5_output_discard(&job->file.output);
    reconstruction_result_free(&result);
    return done;
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    struct job job = {.started_s = clock_seconds()};
    const bool done =
        prepare(&job, arguments, error) &&
        (arguments_text(arguments, "dry-run") ? rehearse_job(&job, error) : run_job(&job, error));
    inputs_close(&job.inputs);
    settings_free(&job.settings);
    return done;
}

static void print_settings(void)
{
    puts("Settings, for CONFIG and --set:");
    keys_describe(recon_keys, stdout);
}

static const struct command_option options[] = {
    {"events", "FILE", .help = "the events file", .key = "events"},
    {"output", "FILE", .help = "the image file to write", .key = "output", .letter = 'o'},
    {OPTION_SET},
    {OPTION_DEVICE},
    {OPTION_THREADS},
    {"memory", "SIZE", .help = "the most to hold for events, like 64M (default: most of it)"},
    {"dry-run", .help = "check the inputs and show the plan; needs no GPU and writes nothing"},
    {OPTION_QUIET},
    {0},
};

const struct command recon_command = {
    .name = "recon",
    .summary = "reconstruct an image from list-mode events",
    .operands = "[CONFIG]",
    .max_operands = 1,
    .options = options,
    .example = "petrel recon --events scan.h5 -o image.h5 --set scanner=ge-discovery-mi \\\n"
               "      --set 'image.size=[215, 215, 71]' --set image.voxel_mm=2.78",
    .print_more_help = print_settings,
    .run = run,
};
