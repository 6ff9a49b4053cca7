/* What frames are registered to: a running mean of rough images of the object in its own frame. It
 * forgets the older ones as fast as the tracer changes. */
#ifndef PETREL_CORE_TRACKING_REFERENCE_H
#define PETREL_CORE_TRACKING_REFERENCE_H

#include "core/tracking/pattern.h"

enum { REFERENCE_SCALES = 3 };

struct reference {
    struct pivot pivot; /* the middle of the activity, and about its radius */
    struct volume acceptance, trust, changes;
    struct volume halves[2];
    struct volume smoothed[2];
    struct volume kept[2]; /* of earlier lines */
    bool has_kept;
    struct volume ends[2]; /* of the earliest lines so far, and of the scan's last ones */
    bool has_ends;
    double gain;                               /* the share that the last lines got, from 0 to 1 */
    struct pattern patterns[REFERENCE_SCALES]; /* each half as fine as the one before */
};

/* Lays a grid about the activity that `seed` shows in the image, as fine as a scan of so many
 * rows can fill. Free the reference either way. */
bool reference_create(struct reference *reference, const struct sampled_scan *scan,
                      const struct aperture *aperture, const struct grid *image,
                      const struct event_sample *seed, struct error *error);
void reference_free(struct reference *reference);

/* Takes up the lines of the scan's end, and then ever earlier ones. From the next renewal on, parts
 * in which those two differ count less. */
enum scan_end { END_EARLY, END_LATE };
bool reference_see_end(struct reference *reference, enum scan_end end,
                       const struct event_sample *sample, struct error *error);

/* From what was kept, and these lines, which are in the object's frame. So are the anchor's;
 * see pattern.h. */
bool reference_renew(struct reference *reference, const struct event_sample *sample,
                     const struct event_sample *anchor, struct error *error);
void reference_keep(struct reference *reference);

#endif
