#include "lib/job/inputs.h"

#include "core/corrections/singles_review.h"
#include "core/events/tof_unit.h"
#include "io/checkpoint/identity.h"
#include "io/corrections/live_file.h"
#include "io/events/events_file.h"
#include "io/images/anatomy_file.h"
#include "io/images/sidecar.h"
#include "io/outputs/replacement.h"
#include "io/results/correction_list.h"
#include "io/results/start_file.h"
#include "lib/job/scan_events.h"
#include "lib/job/scan_study.h"

#include <stdlib.h>

enum { HASH_MEMORY_PARTS = 16 }; /* of --memory */

static const double NOTABLE_START_S = 0.02;

bool inputs_check_output(const struct inputs *inputs, const char *settings_path, const char *output,
                         enum file_role role, struct error *error)
{
    struct input_file files[MOST_INPUT_FILES];
    const int count = identity_list_inputs(inputs->settings, &inputs->scanner, files);
    for (int i = 0; i < count; i++)
        if (!replacement_check_input(output, files[i].path, ERROR_BAD_SETTINGS, error))
            return false;
    return replacement_check_input(output, settings_path, ERROR_BAD_SETTINGS, error) &&
           replacement_check_input(output, inputs->scanner.file, ERROR_BAD_SETTINGS, error) &&
           replacement_check(output, role, error);
}

static const char *scratch_folder(const struct settings *settings)
{
    const char *temporary = getenv("TMPDIR");
    if (*settings->scratch)
        return settings->scratch;
    return temporary && *temporary ? temporary : "/var/tmp";
}

static struct backend *open_backend(void *context, const struct backend_setup *setup,
                                    struct error *error)
{
    return device_open_backend(((struct inputs *)context)->device, setup, error);
}

static bool load_sensitivity(void *context, int frame, float *sensitivity, struct error *error)
{
    const struct inputs *inputs = context;
    if (!inputs->known_sensitivity)
        return sensitivity_read(inputs->settings->sensitivity, &inputs->purpose, frame, sensitivity,
                                error);
    memcpy(sensitivity, inputs->known_sensitivity,
           grid_voxel_count(&inputs->purpose.grid) * sizeof(float));
    return true;
}

static bool load_start(void *context, int frame, float *values, double *decays_per_value,
                       struct error *error)
{
    const struct inputs *inputs = context;
    return start_file_read(inputs->settings->start_image, &inputs->request, frame, values,
                           decays_per_value, error);
}

void inputs_use_sensitivity(struct inputs *inputs, const float *sensitivity)
{
    inputs->known_sensitivity = sensitivity;
    inputs->request.sources.load_sensitivity = load_sensitivity;
}

static void fill_request(struct inputs *inputs, const struct settings *settings)
{
    struct recon_request *request = &inputs->request;
    request->events = &inputs->events;
    request->timeline = &inputs->timeline;
    request->scanner = &inputs->scanner.built;
    request->unit = settings->image.units;
    request->suv_per_bq_ml = inputs->study.suv_per_bq_ml;
    request->model = settings->model;
    psf_file_apply(&inputs->psf, &request->model);
    request->corrections = inputs->corrections.request;
    request->algorithm = em_adapt_settings(settings->algorithm, &request->grid,
                                           corrections_are_additive(&request->corrections));
    request->sources = (struct recon_sources){
        .open_backend = open_backend,
        .load_sensitivity = *settings->sensitivity ? load_sensitivity : NULL,
        .load_start = *settings->start_image ? load_start : NULL,
        .context = inputs,
    };
    request->save_every = settings->save_every;
    request->replicates = replicate_settings_request(&settings->replicates);
    request->regions = inputs->labels.map;
    request->scratch_folder = scratch_folder(settings);
    for (int axis = 0; axis < 3; axis++)
        request->post_filter_fwhm_mm[axis] = settings->image.post_filter_fwhm_mm[axis];
}

static bool read_anatomy(struct inputs *inputs, struct error *error)
{
    struct recon_request *request = &inputs->request;
    inputs->prior_partners =
        anatomy_file_read(inputs->settings->anatomy, &request->grid, inputs->events.axes,
                          inputs->settings->algorithm.prior.form, &request->observer, error);
    request->algorithm.partners = inputs->prior_partners;
    return inputs->prior_partners != NULL;
}

static bool check_sensitivity(struct inputs *inputs, struct error *error)
{
    const char *path = inputs->settings->sensitivity;
    if (!sensitivity_is_outdated(path, &inputs->purpose))
        return sensitivity_read(path, &inputs->purpose, 0, NULL, error);
    inputs->request.sources.load_sensitivity = NULL;
    observer_remark(&inputs->request.observer, REMARK_NOTE,
                    "the sensitivity in %s is computed anew, since its lines leave holes among "
                    "voxels this fine; reuse the new one to save that time",
                    path);
    return true;
}

static bool lay_out_study(struct inputs *inputs, const struct settings *settings,
                          struct error *error)
{
    struct recon_request *request = &inputs->request;
    struct study_record *study = &inputs->study;
    if (!scan_study_gather(settings, &inputs->beds, inputs->events.axes, &request->observer, study,
                           error))
        return false;
    const struct isotope isotope = scan_study_isotope(settings, study);
    const struct scan_beds *beds = &inputs->beds;
    scan_beds_review(beds, &request->grid, isotope, &request->observer);
    return scan_events_lay_out_frames(&inputs->events, beds->count > 0 ? &beds->recorded : NULL,
                                      settings, isotope, request, &inputs->timeline, error) &&
           (settings->image.units != UNIT_SUV ||
            study_record_find_suv(study, isotope, inputs->timeline.scan_s[1], error));
}

/* Those that are allowed, but may not do what the user expects. */
static void remark_on_settings(const struct settings *settings, double start_s,
                               const struct observer *observer)
{
    const struct correction_settings *corrections = &settings->corrections;
    if (isotope_decays(corrections->isotope) && settings->image.units == UNIT_DECAYS)
        observer_remark(observer, REMARK_NOTE,
                        "the image holds decays as they happened; image.units = \"Bq/mL\" would "
                        "correct for decay");
    if (fabs(start_s) > NOTABLE_START_S &&
        (settings->gates.count > 0 || corrections->motion.count > 0))
        observer_remark(observer, REMARK_NOTE,
                        "the scan starts at %.9g s on the events' clock; the times of gates and "
                        "poses count from there, so subtract that if they are on the same clock",
                        start_s);
    if (settings->replicates.count > 0 && *settings->start_image)
        observer_remark(observer, REMARK_WARNING,
                        "all replicates begin at algorithm.start_image, so their deviations lack "
                        "its noise, and are too low if it was made from the same scan");
    if (sidecar_path(settings->output, (char[PATH_MAX]){0}))
        observer_remark(observer, REMARK_WARNING,
                        "%s is written as HDF5, whatever its name says; name it .h5, and make "
                        "NIfTI with petrel export",
                        settings->output);
}

static bool feeds_hash(const struct inputs *inputs)
{
    const uint64_t limit_bytes = inputs->request.memory_limit_bytes;
    return inputs->events_hash &&
           (limit_bytes == 0 ||
            passing_hash_most_bytes(inputs->events_hash) <= limit_bytes / HASH_MEMORY_PARTS);
}

static bool open_events(struct inputs *inputs, struct error *error)
{
    const struct settings *settings = inputs->settings;
    if (!events_file_open(settings->events, &settings->events_layout, &inputs->events, error))
        return false;
    if (feeds_hash(inputs))
        events_file_pass_to(&inputs->events, inputs->events_hash);
    return true;
}

bool inputs_open(struct inputs *inputs, struct settings *settings, const char *settings_path,
                 struct error *error)
{
    struct recon_request *request = &inputs->request;
    inputs->settings = settings;
    const bool has_beds = settings->beds.count > 0;
    if (!(has_beds ? scan_beds_open(&inputs->beds, settings, request, &inputs->events, error)
                   : open_events(inputs, error)))
        return false;
    if (has_beds ? inputs->beds.have_live_fractions : live_file_is_stored(settings->events))
        dead_time_setting_offer_stored(&settings->corrections.dead_time);
    if (!settings_grid(settings, &request->grid, error) ||
        !scanner_load(settings->scanner, settings_first_events(settings), &inputs->scanner,
                      error) ||
        (*settings->psf && !psf_file_read(settings->psf, &request->grid, inputs->events.axes,
                                          &request->observer, &inputs->psf, error)) ||
        !correction_files_read(&settings->corrections, &inputs->scanner, &inputs->events,
                               &request->observer, &inputs->corrections, error) ||
        !scan_beds_apply(&inputs->beds, settings, &inputs->scanner, &inputs->corrections.request,
                         error) ||
        (*settings->regions.labels &&
         !label_file_read(settings->regions.labels, settings->regions.names, &request->grid,
                          inputs->events.axes, &request->observer, &inputs->labels, error)) ||
        !inputs_check_output(inputs, settings_path, settings->output, ROLE_IMAGE, error) ||
        !lay_out_study(inputs, settings, error) ||
        !singles_review_scan(&inputs->corrections.request.singles, &inputs->scanner.built,
                             &inputs->timeline, &request->observer, error))
        return false;
    motion_check_clock(&inputs->corrections.request.motion, &inputs->timeline, &request->observer);
    live_table_check_clock(&inputs->corrections.request.live_table, &inputs->timeline,
                           &request->observer);
    remark_on_settings(settings, inputs->events.start_s, &request->observer);

    fill_request(inputs, settings);
    inputs->caveat =
        correction_list_caveat(settings, request->scanner, inputs->corrections.is_calibrated);
    inputs->purpose = sensitivity_purpose_of(&inputs->scanner, &inputs->corrections, request);
    correction_files_apply(&inputs->corrections, &inputs->scanner.built);
    if (*settings->start_image && !start_file_check(settings->start_image, request, error))
        return false;
    if (*settings->anatomy && !read_anatomy(inputs, error))
        return false;
    return !*settings->sensitivity || check_sensitivity(inputs, error);
}

bool inputs_check_tof_unit(const struct inputs *inputs, struct error *error)
{
    return tof_unit_check(&inputs->events, &inputs->scanner.built, &inputs->request.observer,
                          error);
}

/* Whichever of the other columns they need have been read already, for the timeline. */
void inputs_expect_rows(const struct inputs *inputs)
{
    if (inputs->beds.count > 0 || comm_size(inputs->request.comm) > 1)
        return;
    const unsigned groups = COLUMNS_LINE | corrections_rate_groups(&inputs->request.corrections);
    struct share rows = {0, 0};
    for (int i = 0; i < inputs->timeline.count; i++) {
        const struct frame *frame = &inputs->timeline.frames[i];
        rows = (struct share){MAX(frame->first_row, rows.end), MAX(frame->end_row, rows.end)};
        if (rows.first < rows.end)
            events_file_expect(&inputs->events, groups, rows);
    }
}

void inputs_close(struct inputs *inputs)
{
    correction_files_free(&inputs->corrections);
    free(inputs->prior_partners);
    label_file_free(&inputs->labels);
    psf_file_free(&inputs->psf);
    loaded_scanner_free(&inputs->scanner);
    timeline_free(&inputs->timeline);
    scan_beds_close(&inputs->beds, &inputs->events);
    events_file_close(&inputs->events);
}
