/* Some of a scan's prompts, as bare lines in the object's frame. Rows that are no use are passed
 * over in silence, since it is the screening that judges a file. */
#ifndef PETREL_CORE_REGISTRATION_EVENT_SAMPLE_H
#define PETREL_CORE_REGISTRATION_EVENT_SAMPLE_H

#include "core/device/mirror.h"
#include "core/events/motion.h"
#include "core/geometry/scanner.h"
#include "core/registration/sampled_line.h"

/* Starts zeroed, and may be filled again. */
struct event_sample {
    struct device *device;      /* that has the lines; NULL: the host */
    struct sampled_line *lines; /* when it is read, one for each row */
    size_t count, capacity;
    bool has_tof;
    struct pose poses[SAMPLE_POSES]; /* the object's, each for an equal share of the rows */
};

/* Where samples come from. */
struct sampled_scan {
    const struct event_source *events;
    const struct scanner *scanner;
    const struct timeline *timeline;
    const struct motion *motion; /* NULL: lines stay in the scanner's frame */
    struct mirror *mirror;       /* of the device that is to have them; NULL: the host */
};

/* Reads at most `most_rows`, in runs that are spread over a frame of one interval; or for a frame
 * of NULL, over all of them. */
bool event_sample_read(struct event_sample *sample, const struct sampled_scan *scan,
                       const struct frame *frame, size_t most_rows, struct error *error);

/* Empties the sample, and gives it room for so many lines. */
bool event_sample_reserve(struct event_sample *sample, struct device *device, size_t count,
                          struct error *error);
void event_sample_free(struct event_sample *sample);

/* From the first row of any frame to the last. */
struct share sampled_scan_rows(const struct sampled_scan *scan);

static inline struct device *sampled_scan_device(const struct sampled_scan *scan)
{
    return scan->mirror ? scan->mirror->device : NULL;
}

#endif
