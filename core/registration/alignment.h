/* Whether the attenuation maps lie where the events say that the body is. */
#ifndef PETREL_CORE_REGISTRATION_ALIGNMENT_H
#define PETREL_CORE_REGISTRATION_ALIGNMENT_H

#include "core/registration/outline_fit.h"

#include <pthread.h>

#define ALIGNMENT_NOTABLE_MM 3.0

struct alignment {
    struct rough_image image; /* has no values if the maps have no matter in the field */
    struct outline_fit fit;
};

/* From a few million events. Free the image either way. */
bool alignment_measure(struct alignment *alignment, const struct sampled_scan *scan,
                       const struct attenuation_maps *maps, bool may_turn, struct error *error);

/* Whether the maps are off by enough to matter, and that is sure. */
bool alignment_is_off(const struct outline_fit *fit);

/* The value of corrections.attenuation_shift_mm that aligns the maps, as in "[-15.0, 0.2, 0.0]". */
struct shift_text {
    char text[96];
};
struct shift_text alignment_shift_text(const struct attenuation_maps *maps,
                                       const struct outline_fit *fit);

/* A quick look on a thread of its own, beside other work. It starts zeroed, and must not move. */
struct alignment_check {
    struct sampled_scan scan;
    const struct attenuation_maps *maps;
    struct event_sample sample;
    struct outline_fit fit;
    pthread_t thread;
    bool is_running, failed;
    struct error error;
};

/* Reads a few rows and returns. Free the check either way. */
bool alignment_check_begin(struct alignment_check *check, const struct sampled_scan *scan,
                           const struct attenuation_maps *maps, struct error *error);

/* Warns if the maps are off. It measures in full only if the look leaves a doubt. */
bool alignment_check_finish(struct alignment_check *check, const struct observer *observer,
                            struct error *error);
void alignment_check_free(struct alignment_check *check);

#endif
