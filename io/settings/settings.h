/* The settings file that recon and simulate share. */
#ifndef PETREL_IO_SETTINGS_SETTINGS_H
#define PETREL_IO_SETTINGS_SETTINGS_H

#include "core/recon/reconstruction.h"
#include "core/simulation/settings.h"
#include "io/corrections/correction_keys.h"
#include "io/events/events_layout.h"
#include "io/settings/bed_list.h"
#include "io/settings/error_bar_keys.h"
#include "io/settings/frame_list.h"
#include "io/settings/gate_keys.h"
#include "io/study/study_record.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP };

struct image_settings {
    int size[3];        /* zeros if not given */
    double voxel_mm[3]; /* zeros if not given */
    double center_mm[3];
    double post_filter_fwhm_mm[3];
    enum image_unit units;
    enum compression compression;
    int significant_bits; /* 0: all */
};

/* Paths are empty, and settings NULL, where they were not given. */
struct settings {
    char events[PATH_MAX];
    char output[PATH_MAX];
    char sensitivity[PATH_MAX];
    char scratch[PATH_MAX];
    char psf[PATH_MAX];
    char start_image[PATH_MAX];
    char anatomy[PATH_MAX];
    uint64_t rows[2]; /* zeros: all */
    const config_setting_t *scanner;
    const config_setting_t *phantom;
    struct events_layout events_layout;
    struct image_settings image;
    struct em_settings algorithm;
    int save_every;
    struct system_model model; /* without its kernel, which `psf` names */
    struct correction_settings corrections;
    struct bed_list beds; /* in place of events */
    struct frame_list frames;
    struct gate_settings gates;
    struct replicate_settings replicates;
    struct region_settings regions;
    struct study_record study;
    struct simulation_settings simulation;
    struct document *document; /* owned */
};

extern const char *const image_units[];
extern const struct key recon_keys[];
extern const struct key simulation_keys[]; /* the members of the group `simulation` */

/* Takes over the document. Free the settings either way. */
bool settings_read(struct document *document, struct settings *settings, struct error *error);
/* The same of a document that stays the caller's, and must outlive the settings. */
bool settings_borrow(const struct document *document, struct settings *settings,
                     struct error *error);
void settings_free(struct settings *settings);

/* The events file, or that of the first bed in the list; empty if there is neither. */
const char *settings_first_events(const struct settings *settings);

/* Fails if image.size or image.voxel_mm was not given. */
bool settings_grid(const struct settings *settings, struct grid *grid, struct error *error);

/* Whether they state algorithm.prior.symmetric or balanced, as true or false. */
bool settings_state_prior_form(const struct settings *settings);

#endif
