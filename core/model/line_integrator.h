/* A volume prepared for Joseph line integrals. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_MODEL_LINE_INTEGRATOR_H
#define PETREL_CORE_MODEL_LINE_INTEGRATOR_H

#include "core/base/error.h"
#include "core/geometry/grid.h"
#include "core/model/ray.h"

#include <stdalign.h>

/* Planes across a main axis, stored as [plane][u][v] with a margin that no ray leaves. */
struct plane_layout {
    int margin;
    int row_length;
    size_t plane_length;
};

/* Back projection works on slabs of this many planes. A ray's weights stay within their plane, so
 * a thread needs a private copy of one slab only, never of the image. */
enum { SLAB_PLANES = 16 };

struct line_integrator {
    struct projector_geometry projector; /* makes the rays that may be integrated */
    struct plane_layout layouts[3];
    float *planes[3]; /* the values once for each main axis; NULL if there is no volume */
    bool is_paired;   /* they hold a `struct row_pair` in place of each value */
};

/* A value with the one in the next row. Rays that cross a volume at random take a GPU as long as
 * it has loads to make, and with pairs a plane takes two in place of four. */
struct row_pair {
    alignas(8) float near;
    float far;
};

struct row_pairing {
    const float *values;
    size_t count, row_length;
    struct row_pair *pairs;
};

HOST_DEVICE void pair_with_next_row(const struct row_pairing *job, size_t i)
{
    const size_t next = i + job->row_length;
    const struct row_pair pair = {job->values[i], next < job->count ? job->values[next] : 0};
    job->pairs[i] = pair;
}

/* That of an integrator on a grid of this size. */
struct plane_layout plane_layout_of(const int size[3], int axis);

/* Free the integrator either way. */
bool line_integrator_create(struct line_integrator *integrator, const struct volume *volume,
                            struct error *error);
void line_integrator_free(struct line_integrator *integrator);

HOST_DEVICE struct row_pair read_row_pair(const float *planes, bool is_paired, size_t i,
                                          int row_length)
{
    if (is_paired)
        return ((const struct row_pair *)planes)[i];
    const struct row_pair pair = {planes[i], planes[i + row_length]};
    return pair;
}

HOST_DEVICE float sum_over_planes(const struct line_integrator *integrator, bool is_paired,
                                  const struct ray *ray)
{
    const struct plane_layout layout = integrator->layouts[ray->axis];
    const float *planes = integrator->planes[ray->axis];
    size_t plane = ray->first * layout.plane_length;
    float sum = 0;
    for (int step = 0; step < ray->planes; step++, plane += layout.plane_length) {
        const float u = ray->u + layout.margin + step * ray->du;
        const float v = ray->v + layout.margin + step * ray->dv;
        const int row = (int)u;
        const int column = (int)v;
        const size_t corner = plane + (row * layout.row_length + column);
        const struct row_pair left = read_row_pair(planes, is_paired, corner, layout.row_length);
        const struct row_pair right =
            read_row_pair(planes, is_paired, corner + 1, layout.row_length);
        const float in_near = left.near + (v - column) * (right.near - left.near);
        const float in_far = left.far + (v - column) * (right.far - left.far);
        sum += in_near + (u - row) * (in_far - in_near);
    }
    return sum;
}

/* The CPU has a vectorized twin in simd/taps.h. The constants give each layout its own loop. */
HOST_DEVICE float line_integral(const struct line_integrator *integrator, const struct ray *ray)
{
    const float sum = integrator->is_paired ? sum_over_planes(integrator, true, ray)
                                            : sum_over_planes(integrator, false, ray);
    return ray->planes > 0 ? sum * ray_weight(&integrator->projector, ray) : 0;
}

/* Between two points; 0 if there is no volume. */
HOST_DEVICE float line_integral_between(const struct line_integrator *integrator,
                                        const float end1[3], const float end2[3])
{
    if (!integrator->planes[0])
        return 0;
    const struct ray ray = ray_between(&integrator->projector, end1, end2, 0);
    return line_integral(integrator, &ray);
}

#endif
