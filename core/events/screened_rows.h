/* A block of rows that have become rays, on a device. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_EVENTS_SCREENED_ROWS_H
#define PETREL_CORE_EVENTS_SCREENED_ROWS_H

#include "core/events/lor.h"

struct device;

/* Consecutive rows. Those that are not to be projected have rays of no planes. */
struct screened_rows {
    struct device *device; /* NULL: the host */
    uint64_t first_row;
    size_t count;
    struct ray *rays;
    float *weights;    /* NULL: all are 1 */
    double *time_s;    /* as the source has them; NULL unless they were asked for */
    struct lor *lines; /* likewise */
};

HOST_DEVICE struct ray lor_ray(const struct projector_geometry *projector, const struct lor *line)
{
    if (line->fate != FATE_PROJECTED)
        return ray_that_misses();
    const float sigma_mm = line->tof_sigma_mm > 0 ? line->tof_sigma_mm : projector->tof_sigma_mm;
    return ray_pack(
        loose_ray_between(projector, line->end_mm[0], line->end_mm[1], line->tof_mm, sigma_mm),
        sigma_mm);
}

#endif
