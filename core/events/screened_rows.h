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

/* For a device's arrays of rays. A GPU moves two wide words, which its compiler cannot know to be
 * aligned. */
HOST_DEVICE struct ray ray_get_whole(const struct ray *from)
{
#ifdef __CUDA_ARCH__
    const uint4 halves[2] = {((const uint4 *)from)[0], ((const uint4 *)from)[1]};
    struct ray ray;
    memcpy(&ray, halves, sizeof ray);
    return ray;
#else
    return *from;
#endif
}

HOST_DEVICE void ray_put_whole(struct ray *to, struct ray ray)
{
#ifdef __CUDA_ARCH__
    uint4 halves[2];
    memcpy(halves, &ray, sizeof ray);
    ((uint4 *)to)[0] = halves[0];
    ((uint4 *)to)[1] = halves[1];
#else
    *to = ray;
#endif
}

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
