/* Everything that a reconstruction reads, opened and checked, as a request for core/. */
#ifndef PETREL_LIB_JOB_INPUTS_H
#define PETREL_LIB_JOB_INPUTS_H

#include "io/corrections/correction_files.h"
#include "io/images/label_file.h"
#include "io/images/psf_file.h"
#include "io/outputs/file_role.h"
#include "io/results/sensitivity_file.h"
#include "io/settings/settings.h"
#include "lib/device/choice.h"
#include "lib/job/scan_beds.h"

struct inputs {
    const struct settings *settings;
    struct device_choice *device;
    struct passing_hash *events_hash; /* which gets what is read of the events; or NULL */
    const float *known_sensitivity;   /* see inputs_use_sensitivity */
    struct label_file labels;
    struct scan_beds beds;
    struct event_source events;
    struct timeline timeline;
    struct loaded_scanner scanner;
    struct psf_file psf;
    uint32_t *prior_partners;
    struct correction_files corrections;
    struct caveat caveat;
    struct study_record study;
    struct sensitivity_purpose purpose;
    struct recon_request request; /* points into this struct */
};

/* They are zeroed but for the device, the hash, and the request's observers, comm, sinks and memory
 * limit. `settings` get the defaults that depend on the events, and `settings_path` may be NULL.
 * Fails also if the output would replace an input, or a file that is no image. Close the inputs
 * either way. */
bool inputs_open(struct inputs *inputs, struct settings *settings, const char *settings_path,
                 struct error *error);

/* Fails if an output would replace an input, or a file of another role. */
bool inputs_check_output(const struct inputs *inputs, const char *settings_path, const char *output,
                         enum file_role role, struct error *error);

/* For all but a dry run, which has a closer look. */
bool inputs_check_tof_unit(const struct inputs *inputs, struct error *error);

/* Tells the events' file which rows and columns the frames will read. */
void inputs_expect_rows(const struct inputs *inputs);

void inputs_close(struct inputs *inputs);

/* One that was made for the same purpose, in place of a file's or a new one. It must last. */
void inputs_use_sensitivity(struct inputs *inputs, const float *sensitivity);

#endif
