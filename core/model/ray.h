/* A line of response in voxel units, and the weights along it. Valid as both C11 and CUDA.
 *
 * A ray steps through the voxel planes of its main axis, the one on which it crosses the most of
 * them. In each plane it lies at (u, v), the other two axes in x, y, z order. Voxel j's weight is
 *
 *     ray_weight  x  2^-(tof_rate (plane - tof_plane))^2  x  shape(u_j - u, v_j - v)
 *
 * where the shape, which peaks at 1, is bilinear for Joseph's method and Gaussian for a tube. */
#ifndef PETREL_CORE_MODEL_RAY_H
#define PETREL_CORE_MODEL_RAY_H

#include "core/geometry/grid.h"

enum line_model { LINE_JOSEPH, LINE_TUBE };

/* Everything that turns two points into weights. */
struct projector_geometry {
    int size[3];
    float voxel_mm[3];
    float origin_mm[3];
    enum line_model model;
    float tube_sigma_mm;
    float tof_sigma_mm; /* the widest of any ray; 0: no time of flight */
    float usual_tof_sigma_mm;
    float tof_cut_sigmas;
    float tof_cut_length; /* the integral of a Gaussian of sigma 1 and peak 1 up to the cut */
};

/* Joseph's method without time of flight. */
static inline struct projector_geometry projector_on(const struct grid *grid)
{
    struct projector_geometry projector = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}, LINE_JOSEPH, 0, 0,
                                           0,         0,         0};
    for (int axis = 0; axis < 3; axis++) {
        projector.size[axis] = grid->size[axis];
        projector.voxel_mm[axis] = (float)grid->voxel_mm[axis];
        projector.origin_mm[axis] = (float)grid->origin_mm[axis];
    }
    return projector;
}

static inline size_t geometry_voxel_count(const struct projector_geometry *geometry)
{
    return (size_t)geometry->size[0] * geometry->size[1] * geometry->size[2];
}

struct ray {
    float u, du; /* at plane `first`, and per plane; |du| <= 1 */
    float v, dv;
    float tof_plane; /* where the time of flight puts the decay, counted from plane `first` */
    float tof_sigma_mm;
    union {
        float value;    /* an event's additive term, or the weight of a line of the sensitivity */
        uint32_t place; /* in the arrays of a caller who projects forward and back */
    };
    /* In one word, so that a ray fills 32 bytes. */
    unsigned axis : 2;
    unsigned first : 14;
    unsigned planes : 16; /* 0: the ray misses the grid */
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

HOST_DEVICE struct ray ray_that_misses(void)
{
    const struct ray ray = {0, 0, 0, 0, 0, 0, {0}, 0, 0, 0};
    return ray;
}

/* exp(-t^2 / 2) = 2^-(t GAUSSIAN_RATE)^2 */
#define GAUSSIAN_RATE 0.84932180f
#define TUBE_CUT_SIGMAS 3.0f
/* The integral over a plane of a Gaussian of sigma 1 and peak 1, up to that cut. */
#define CUT_GAUSSIAN_AREA 6.21338542f

/* triple[axis], in a form that keeps the triple in a GPU's registers. */
#define ALONG(triple, axis) ((axis) == 0 ? (triple)[0] : ALONG_Y_OR_Z(triple, axis))
#define ALONG_Y_OR_Z(triple, axis) ((axis) == 1 ? (triple)[1] : (triple)[2])

HOST_DEVICE int u_axis(int axis)
{
    return axis == 0 ? 1 : 0;
}

HOST_DEVICE int v_axis(int axis)
{
    return axis == 2 ? 1 : 2;
}

/* A ray's advance from one plane to the next. */
HOST_DEVICE float step_length_mm(const struct projector_geometry *projector, int axis, float du,
                                 float dv)
{
    const float k = ALONG(projector->voxel_mm, axis);
    const float u = ALONG(projector->voxel_mm, u_axis(axis)) * du;
    const float v = ALONG(projector->voxel_mm, v_axis(axis)) * dv;
    return sqrtf(k * k + u * u + v * v);
}

/* No narrower than the planes can sample, or an event could fall between two of them. */
#define LEAST_TOF_SIGMA_STEPS 0.25f

HOST_DEVICE float ray_tof_sigma_mm(float tof_sigma_mm, float step_mm)
{
    return MAX(tof_sigma_mm, LEAST_TOF_SIGMA_STEPS * step_mm);
}

HOST_DEVICE float ray_tof_rate(const struct projector_geometry *projector, const struct ray *ray)
{
    const float step_mm = step_length_mm(projector, ray->axis, ray->du, ray->dv);
    return GAUSSIAN_RATE * step_mm / ray_tof_sigma_mm(ray->tof_sigma_mm, step_mm);
}

/* The largest weight that the ray can give a voxel: in mm, or with TOF a pure number. */
HOST_DEVICE float ray_weight(const struct projector_geometry *projector, const struct ray *ray)
{
    const float step_mm = step_length_mm(projector, ray->axis, ray->du, ray->dv);
    const float *voxel_mm = projector->voxel_mm;
    const float sigma_mm = projector->tube_sigma_mm;
    const float length_mm =
        projector->model == LINE_TUBE
            ? voxel_mm[0] * voxel_mm[1] * voxel_mm[2] / (CUT_GAUSSIAN_AREA * sigma_mm * sigma_mm)
            : step_mm;
    if (projector->tof_sigma_mm > 0)
        return length_mm /
               (projector->tof_cut_length * ray_tof_sigma_mm(ray->tof_sigma_mm, step_mm));
    return length_mm;
}

/* How many voxels away from a ray of the given slope the weights reach, along axis `across`. */
HOST_DEVICE float ray_reach(const struct projector_geometry *projector, int axis, int across,
                            float slope)
{
    if (projector->model == LINE_JOSEPH)
        return 1;
    const float direct = 1 / ALONG(projector->voxel_mm, across);
    const float oblique = slope / ALONG(projector->voxel_mm, axis);
    return TUBE_CUT_SIGMAS * projector->tube_sigma_mm * sqrtf(direct * direct + oblique * oblique);
}

/* The farthest that any ray reaches. */
HOST_DEVICE float projector_reach(const struct projector_geometry *projector)
{
    float reach = 0;
    for (int axis = 0; axis < 3; axis++) {
        reach = fmaxf(reach, ray_reach(projector, axis, u_axis(axis), 1));
        reach = fmaxf(reach, ray_reach(projector, axis, v_axis(axis), 1));
    }
    return reach;
}

struct interval {
    float low, high;
};

/* The offsets t at which `middle + slope t` is within reach of voxels 0 to size - 1. */
HOST_DEVICE struct interval clip_to_grid(struct interval offsets, float middle, float slope,
                                         int size, float reach)
{
    const float below = -reach - middle;
    const float above = size - 1 + reach - middle;
    const float per_slope = 1 / (fabsf(slope) < 1e-12f ? 1e-12f : slope);
    const float entry = MIN(below * per_slope, above * per_slope);
    const float exit = MAX(below * per_slope, above * per_slope);
    const struct interval clipped = {MAX(offsets.low, entry), MIN(offsets.high, exit)};
    return clipped;
}

/* How far `start + slope t` gets from voxels 0 to size - 1, for t from 0 to `steps`. */
HOST_DEVICE float excess_over_grid(float start, float slope, int steps, int size)
{
    const float middle = 0.5f * (size - 1);
    return MAX(fabsf(start - middle), fabsf(start + steps * slope - middle)) - middle;
}

/* A ray with its whole numbers unpacked, which a loop over lines can make in vectors. */
struct loose_ray {
    float u, du, v, dv, tof_plane;
    int axis, first, planes;
};

/* The ray between two points. `tof_mm` moves the decay from their middle toward `end2`. It has no
 * branch that depends on the points. */
HOST_DEVICE struct loose_ray loose_ray_between(const struct projector_geometry *projector,
                                               const float end1[3], const float end2[3],
                                               float tof_mm, float tof_sigma_mm)
{
    float span[3];
    float middle[3];
    for (int i = 0; i < 3; i++) {
        span[i] = (end2[i] - end1[i]) / projector->voxel_mm[i];
        middle[i] = (0.5f * (end1[i] + end2[i]) - projector->origin_mm[i]) / projector->voxel_mm[i];
    }
    const int flat_axis = fabsf(span[1]) > fabsf(span[0]) ? 1 : 0;
    const int axis = fabsf(span[2]) > MAX(fabsf(span[0]), fabsf(span[1])) ? 2 : flat_axis;
    const float span_k = ALONG(span, axis);
    const float middle_k = ALONG(middle, axis);
    const float middle_u = ALONG(middle, u_axis(axis));
    const float middle_v = ALONG(middle, v_axis(axis));

    struct loose_ray ray = {0, 0, 0, 0, 0, axis, 0, 0};
    ray.du = ALONG(span, u_axis(axis)) / span_k;
    ray.dv = ALONG(span, v_axis(axis)) / span_k;

    const int size_u = ALONG(projector->size, u_axis(axis));
    const int size_v = ALONG(projector->size, v_axis(axis));
    const float reach_u = ray_reach(projector, axis, u_axis(axis), ray.du);
    const float reach_v = ray_reach(projector, axis, v_axis(axis), ray.dv);
    const bool with_tof = projector->tof_sigma_mm > 0;
    const float step_mm = step_length_mm(projector, axis, ray.du, ray.dv);
    const float tof_cut =
        with_tof ? projector->tof_cut_sigmas * ray_tof_sigma_mm(tof_sigma_mm, step_mm) / step_mm
                 : INFINITY;
    const float tof_offset = with_tof ? (span_k > 0 ? tof_mm : -tof_mm) / step_mm : 0;
    struct interval offsets = {MAX(-0.5f * fabsf(span_k), tof_offset - tof_cut),
                               MIN(0.5f * fabsf(span_k), tof_offset + tof_cut)};
    offsets = clip_to_grid(offsets, middle_u, ray.du, size_u, reach_u);
    offsets = clip_to_grid(offsets, middle_v, ray.dv, size_v, reach_v);

    const float size_k = (float)ALONG(projector->size, axis);
    const float low = MIN(MAX(middle_k + offsets.low, 0), size_k);
    const float high = MIN(MAX(middle_k + offsets.high, -1), size_k - 1);
    const int first = (int)low + ((float)(int)low < low ? 1 : 0);
    const int steps = (high < 0 ? -1 : (int)high) - first;
    const float to_first = first - middle_k;
    ray.u = middle_u + to_first * ray.du;
    ray.v = middle_v + to_first * ray.dv;
    ray.tof_plane = tof_offset - to_first;
    ray.first = first;

    /* The kernels check no bounds, so rounding on absurd scales must not get past this point. */
    const float excess_u = excess_over_grid(ray.u, ray.du, steps, size_u) - reach_u;
    const float excess_v = excess_over_grid(ray.v, ray.dv, steps, size_v) - reach_v;
    const int planes = excess_u < 0.5f ? MAX(steps + 1, 0) : 0;
    ray.planes = excess_v < 0.5f ? planes : 0;
    return ray;
}

HOST_DEVICE struct ray ray_pack(struct loose_ray loose, float tof_sigma_mm)
{
    const struct ray ray = {loose.u,
                            loose.du,
                            loose.v,
                            loose.dv,
                            loose.tof_plane,
                            tof_sigma_mm,
                            {0},
                            (unsigned)loose.axis,
                            (unsigned)loose.first,
                            (unsigned)loose.planes};
    return ray;
}

/* With the geometry's own timing resolution. */
HOST_DEVICE struct ray ray_between(const struct projector_geometry *projector, const float end1[3],
                                   const float end2[3], float tof_mm)
{
    return ray_pack(loose_ray_between(projector, end1, end2, tof_mm, projector->tof_sigma_mm),
                    projector->tof_sigma_mm);
}

#endif
