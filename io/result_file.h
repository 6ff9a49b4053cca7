/* What recon writes: the image, and the record of how it was made. */
#ifndef PETREL_IO_RESULT_FILE_H
#define PETREL_IO_RESULT_FILE_H

#include "io/sensitivity_file.h"
#include "io/settings/settings.h"

struct fate_name {
    const char *key;    /* an attribute of /event_counts */
    const char *phrase; /* follows a count */
};

extern const struct fate_name fate_names[FATE_COUNT];

struct result_file {
    const struct reconstruction *request;
    const struct sensitivity_purpose *purpose;
    struct h5_output output;
};

/* Fill in the first two members. This writes what is known before the work. Discard `output` unless
 * the file gets finished. */
bool result_file_begin(struct result_file *file, const struct settings *settings,
                       const struct loaded_scanner *scanner, struct error *error);

/* `iteration` counts from 1. */
bool result_file_add_iteration(struct result_file *file, int frame, int iteration,
                               const float *image, struct error *error);

bool result_file_add_frame(struct result_file *file, int frame, const float *image,
                           const float *sensitivity, struct error *error);

bool result_file_finish(struct result_file *file, const struct reconstruction_result *result,
                        struct error *error);

#endif
