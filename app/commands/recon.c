/* petrel recon: from an events file to an image file. */
#include "app/arguments.h"
#include "app/device.h"
#include "app/log.h"
#include "app/summary.h"
#include "io/events_file.h"
#include "io/result_file.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

struct job {
    struct settings settings;
    struct device device;
    struct event_source events;
    struct loaded_scanner scanner;
    struct image kernel;
    struct image sensitivity;
    struct result_file file;
    struct reconstruction request;
    struct reconstruction_result result;
    struct observer log;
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

static bool after_iteration(void *context, int iteration, const struct em_record *record,
                            const float *image, struct error *error)
{
    (void)record;
    struct job *job = context;
    return !image || result_file_add_iteration(&job->file, iteration, image, error);
}

static bool check_files_named(const struct settings *settings, struct error *error)
{
    if (!*settings->events)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "events is missing; give --events FILE, or events = \"FILE\"; in the settings");
    if (!*settings->output)
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "output is missing; give -o FILE, or output = \"FILE\"; in the settings");
    return true;
}

static bool check_output_is_no_input(const struct job *job, const char *settings_path,
                                     struct error *error)
{
    const struct settings *settings = &job->settings;
    const char *const inputs[] = {settings_path, settings->events,  settings->sensitivity,
                                  settings->psf, job->scanner.file, job->scanner.table};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i] && path_same_file(inputs[i], settings->output))
            return FAIL(error, ERROR_BAD_SETTINGS,
                        "the output %s would replace the input %s; choose another output",
                        settings->output, inputs[i]);
    return true;
}

static bool choose_rows(struct job *job, struct error *error)
{
    const uint64_t *rows = job->settings.rows;
    const uint64_t row_count = job->events.row_count;
    job->request.first_row = rows[0];
    job->request.end_row = rows[1] > 0 ? rows[1] : row_count;
    return rows[1] <= row_count ||
           FAIL(error, ERROR_BAD_SETTINGS,
                "rows = [%" PRIu64 ", %" PRIu64 "] goes beyond the %" PRIu64 " rows of %s", rows[0],
                rows[1], row_count, job->events.name);
}

static const char *scratch_folder(const struct settings *settings)
{
    const char *temporary = getenv("TMPDIR");
    if (*settings->scratch)
        return settings->scratch;
    return temporary && *temporary ? temporary : "/var/tmp";
}

static void fill_request(struct job *job)
{
    const struct settings *settings = &job->settings;
    job->log = log_observer();
    job->request = (struct reconstruction){
        .events = &job->events,
        .scanner = &job->scanner.built,
        .model = settings->model,
        .algorithm = settings->algorithm,
        .open_backend = open_backend,
        .scratch_folder = scratch_folder(settings),
        .after_iteration = after_iteration,
        .save_every = settings->save_every,
        .context = job,
        .observer = {.progress = show_progress, .remark = job->log.remark, .context = job},
    };
    if (*settings->psf)
        job->request.model.psf_kernel = &job->kernel.volume;
    for (int axis = 0; axis < 3; axis++)
        job->request.post_filter_fwhm_mm[axis] = settings->image.post_filter_fwhm_mm[axis];
}

static bool open_inputs(struct job *job, const struct arguments *arguments, struct error *error)
{
    const struct settings *settings = &job->settings;
    if (!device_parse(arguments_text(arguments, "device"), &job->device, error) ||
        !arguments_settings(arguments, &job->settings, error))
        return false;
    fill_request(job);
    return arguments_size(arguments, "memory", &job->request.memory_limit_bytes, error) &&
           check_files_named(settings, error) &&
           events_file_open(settings->events, &settings->events_layout, &job->events, error) &&
           choose_rows(job, error) && settings_grid(settings, &job->request.grid, error) &&
           scanner_load(settings->scanner, settings->events, &job->scanner, error) &&
           (!*settings->psf || image_read(settings->psf, 0, &job->kernel, error)) &&
           check_output_is_no_input(job, arguments->operands[0], error);
}

static bool prepare(struct job *job, const struct arguments *arguments, struct error *error)
{
    if (!open_inputs(job, arguments, error))
        return false;
    const struct settings *settings = &job->settings;
    const struct sensitivity_purpose purpose =
        sensitivity_purpose_of(&job->scanner, &job->request.grid, &job->request.model);
    if (*settings->sensitivity &&
        !sensitivity_read(settings->sensitivity, &purpose, &job->sensitivity, error))
        return false;
    job->request.sensitivity = job->sensitivity.volume.values;
    return result_file_begin(&job->file, settings, &job->scanner, &purpose, error);
}

static bool work(struct job *job, const struct arguments *arguments, struct error *error)
{
    const double started_s = omp_get_wtime();
    if (!prepare(job, arguments, error) || !reconstruct(&job->request, &job->result, error))
        return false;
    report_fallback(job);

    const double reconstructed_s = omp_get_wtime();
    if (!result_file_finish(&job->file, &job->result, error))
        return false;
    const double finished_s = omp_get_wtime();
    if (!log_is_quiet())
        summary_print(&(struct summary){.output = job->settings.output,
                                        .request = &job->request,
                                        .result = &job->result,
                                        .write_seconds = finished_s - reconstructed_s,
                                        .total_seconds = finished_s - started_s});
    return true;
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    struct job job = {0};
    const bool done = work(&job, arguments, error);
    h5_output_discard(&job.file.output);
    reconstruction_result_free(&job.result);
    image_free(&job.sensitivity);
    image_free(&job.kernel);
    loaded_scanner_free(&job.scanner);
    events_file_close(&job.events);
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
