/* What recon writes: the image, and the record of how it was made. */
#ifndef PETREL_IO_RESULTS_RESULT_FILE_H
#define PETREL_IO_RESULTS_RESULT_FILE_H

#include "io/checkpoint/identity.h"
#include "io/images/label_file.h"
#include "io/results/sensitivity_file.h"

struct fate_name {
    const char *key;    /* an attribute of /event_counts */
    const char *phrase; /* follows a count */
};

extern const struct fate_name fate_names[FATE_COUNT];

/* Fill in the other members, and begin `output`. Discard it unless the file gets finished. */
struct result_file {
    const struct recon_request *request;
    const struct sensitivity_purpose *purpose;
    const struct identity *identity;
    const struct caveat *caveat;
    const struct study_record *study;
    const struct image_settings *settings;
    const struct label_file *labels;
    struct h5_output output;
};

/* `iteration` counts from 1. */
bool result_file_add_iteration(struct result_file *file, int frame, int iteration,
                               const float *image, struct error *error);

/* One that all frames share. If it is large enough to travel to the disk by itself, it is written
 * now, and else with the first frame. */
bool result_file_offer_sensitivity(struct result_file *file, const float *sensitivity,
                                   struct error *error);

bool result_file_add_frame(struct result_file *file, int frame, const float *image,
                           const float *sensitivity, struct error *error);

/* `replicate` counts from 1. */
bool result_file_add_replicate(struct result_file *file, int frame, int replicate,
                               const float *image, struct error *error);

bool result_file_add_spread(struct result_file *file, int frame, const float *mean,
                            const float *deviation, struct error *error);

/* The image of a frame that has been added, as it is stored. */
bool result_file_recall_frame(struct result_file *file, int frame, float *image,
                              struct error *error);

bool result_file_finish(struct result_file *file, const struct recon_result *result,
                        struct error *error);

#endif
