#include "core/tracking/edge_smoothing.h"

#include "core/base/memory.h"
#include "core/registration/smoothing.h"

#include <stdlib.h>

/* In voxels: the scale of an edge, and of the window that finds its direction. */
static const double EDGE_SIGMA = 1.4, WINDOW_SIGMA = 2.8;
/* Smoothing across an edge falls by e for so many times the noise's square slope. */
static const double EDGE_TO_NOISE = 2.5;
enum { STEPS = 14 };
static const float STEP_VOXELS2 = 0.6f; /* stable up to 2/3 */

enum { XX, YY, ZZ, YZ, ZX, XY, TENSOR };

struct diffusion {
    struct grid grid;
    size_t count, strides[3];
    float *roots[2]; /* of the halves, which have the same noise at any activity */
    float *tensor[TENSOR], *flux[3];
};

/* All but the first and the last plane have six neighbors in memory. */
#define FOR_INNER(voxel, work)                                                                     \
    for (size_t voxel = (work)->strides[2]; (voxel) < (work)->count - (work)->strides[2]; (voxel)++)

static inline float slope_at(const float *values, size_t voxel, size_t stride)
{
    return 0.5f * (values[voxel + stride] - values[voxel - stride]);
}

static void take_roots(const struct diffusion *work, const float *image, float *roots)
{
    memcpy(roots, image, work->count * sizeof *roots);
    smooth_volume(&(struct volume){work->grid, roots}, EDGE_SIGMA, work->flux[0]);
    for (size_t voxel = 0; voxel < work->count; voxel++)
        roots[voxel] = sqrtf(roots[voxel]);
}

/* The mean square of its slope along an axis, where the activity is. */
static double find_noise(const struct diffusion *work, const float *trust)
{
    double sum = 1e-60;
    double weights = 1e-40;
    FOR_INNER(voxel, work)
    {
        const double weight = trust[voxel] * work->roots[0][voxel] * work->roots[1][voxel];
        const double slope =
            slope_at(work->roots[0], voxel, 1) - slope_at(work->roots[1], voxel, 1);
        sum += weight * slope * slope / 2;
        weights += weight;
    }
    return sum / weights;
}

static inline void square(float t[TENSOR])
{
    const float s[TENSOR] = {t[XX] * t[XX] + t[XY] * t[XY] + t[ZX] * t[ZX],
                             t[YY] * t[YY] + t[YZ] * t[YZ] + t[XY] * t[XY],
                             t[ZZ] * t[ZZ] + t[ZX] * t[ZX] + t[YZ] * t[YZ],
                             t[YZ] * (t[YY] + t[ZZ]) + t[XY] * t[ZX],
                             t[ZX] * (t[ZZ] + t[XX]) + t[YZ] * t[XY],
                             t[XY] * (t[XX] + t[YY]) + t[ZX] * t[YZ]};
    for (int i = 0; i < TENSOR; i++)
        t[i] = s[i];
}

/* From the structure T to (1 + T / 4)^-4, which is near enough to exp(-T). */
static inline void take_conductance(float t[TENSOR])
{
    float m[TENSOR];
    for (int i = 0; i < TENSOR; i++)
        m[i] = 0.25f * t[i] + (i < 3 ? 1.0f : 0.0f);
    const float minors[TENSOR] = {m[YY] * m[ZZ] - m[YZ] * m[YZ], m[ZZ] * m[XX] - m[ZX] * m[ZX],
                                  m[XX] * m[YY] - m[XY] * m[XY], m[XY] * m[ZX] - m[XX] * m[YZ],
                                  m[YZ] * m[XY] - m[YY] * m[ZX], m[ZX] * m[YZ] - m[ZZ] * m[XY]};
    const float determinant = m[XX] * minors[XX] + m[XY] * minors[XY] + m[ZX] * minors[ZX];
    for (int i = 0; i < TENSOR; i++)
        t[i] = minors[i] / determinant;
    square(t);
    square(t);
}

static void find_conductances(const struct diffusion *work, const float *roots, double noise)
{
    const float scale = (float)(1 / sqrt(EDGE_TO_NOISE * noise));
    const float steepest = 20; /* keeps the inverse exact enough */
    for (int i = 0; i < TENSOR; i++) {
        const size_t a = work->strides[i < 3 ? i : (i + 1) % 3];
        const size_t b = work->strides[i < 3 ? i : (i + 2) % 3];
        memset(work->tensor[i], 0, work->count * sizeof(float));
#pragma omp parallel for simd
        FOR_INNER(voxel, work)
        work->tensor[i][voxel] = CLAMP(scale * slope_at(roots, voxel, a), -steepest, steepest) *
                                 CLAMP(scale * slope_at(roots, voxel, b), -steepest, steepest);
        smooth_volume(&(struct volume){work->grid, work->tensor[i]}, WINDOW_SIGMA, work->flux[0]);
    }
#pragma omp parallel for
    for (size_t voxel = 0; voxel < work->count; voxel++) {
        float t[TENSOR];
        for (int i = 0; i < TENSOR; i++)
            t[i] = work->tensor[i][voxel];
        take_conductance(t);
        for (int i = 0; i < TENSOR; i++)
            work->tensor[i][voxel] = t[i];
    }
}

static void diffuse(const struct diffusion *work, float *image)
{
    const size_t *strides = work->strides;
    float *const *t = work->tensor;
    float *const *flux = work->flux;
    for (int axis = 0; axis < 3; axis++)
        memset(flux[axis], 0, work->count * sizeof(float));
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for simd
        FOR_INNER(i, work)
        {
            const float x = slope_at(image, i, strides[0]);
            const float y = slope_at(image, i, strides[1]);
            const float z = slope_at(image, i, strides[2]);
            flux[0][i] = t[XX][i] * x + t[XY][i] * y + t[ZX][i] * z;
            flux[1][i] = t[XY][i] * x + t[YY][i] * y + t[YZ][i] * z;
            flux[2][i] = t[ZX][i] * x + t[YZ][i] * y + t[ZZ][i] * z;
        }
#pragma omp parallel for simd
        FOR_INNER(i, work)
        image[i] +=
            STEP_VOXELS2 * (slope_at(flux[0], i, strides[0]) + slope_at(flux[1], i, strides[1]) +
                            slope_at(flux[2], i, strides[2]));
    }
    for (size_t voxel = 0; voxel < work->count; voxel++)
        image[voxel] = MAX(image[voxel], 0);
}

bool edge_smoothing_apply(const struct volume halves[2], const float *trust, struct error *error)
{
    const struct grid *grid = &halves->grid;
    const size_t count = grid_voxel_count(grid);
    float *memory = memory_allocate((2 + TENSOR + 3) * count, sizeof *memory, error);
    if (!memory)
        return false;
    struct diffusion work = {*grid,
                             count,
                             {1, grid_index(grid, 0, 1, 0), grid_index(grid, 0, 0, 1)},
                             .roots = {memory, memory + count}};
    for (int i = 0; i < TENSOR; i++)
        work.tensor[i] = memory + (2 + i) * count;
    for (int axis = 0; axis < 3; axis++)
        work.flux[axis] = memory + (2 + TENSOR + axis) * count;
    for (int half = 0; half < 2; half++)
        take_roots(&work, halves[half].values, work.roots[half]);
    const double noise = find_noise(&work, trust);
    for (int half = 0; half < 2; half++) {
        find_conductances(&work, work.roots[half], noise);
        diffuse(&work, halves[half].values);
    }
    free(memory);
    return true;
}
