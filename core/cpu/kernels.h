/* The CPU's inner loops, in one version for each instruction set. */
#ifndef PETREL_CORE_CPU_KERNELS_H
#define PETREL_CORE_CPU_KERNELS_H

#include "core/corrections/single_scatter.h"
#include "core/cpu/lines.h"
#include "core/projection/backend.h"

/* Back projection works on slabs of this many planes. A ray's weights stay within their plane, so
 * a thread needs a private copy of one slab only, never of the image. */
enum { SLAB_PLANES = 16 };

/* What the back projection needs of a ray beside the ray itself. */
struct ray_ratio {
    float quanta;
    float tof_rate;
};

/* Rays of one main axis. */
struct ray_run {
    const struct projector *projector;
    const struct plane_layout *layout;
    const struct ray *rays;
    struct ray_ratio *ratios;
    size_t count;
};

struct cpu_kernels {
    const char *name;
    /* ray_between for the first `count` lines. */
    void (*make_rays)(const struct projector *projector, const struct line_block *lines,
                      size_t count, struct ray *rays);
    /* Fills the run's ratios, and adds to the tally's sums over events. */
    void (*forward)(const struct ray_run *run, const float *planes, struct ratio_scale scale,
                    struct tally *tally);
    /* Adds the parts of the rays that lie in the slab which starts at `first_plane`. */
    void (*back)(const struct ray_run *run, int first_plane, uint64_t *slab);
    /* field_integral for each ray. */
    void (*integrate)(const struct field *field, const struct ray *rays, size_t count, float *sums);
    void (*scatter_spectrum)(const struct scatter_problem *problem, const struct scatter_legs *legs,
                             int pair, float *spectrum);
    /* One row of a convolution. */
    void (*convolve_row)(const struct stencil *stencil, const int size[3], const float *volume,
                         int y, int z, float *row);
    /* One row of the back end's `apply_prior`. */
    void (*prior_row)(const struct prior_step *step, const int size[3],
                      float *const volumes[VOLUME_COUNT], int y, int z);
};

extern const struct cpu_kernels cpu_kernels_portable;
extern const struct cpu_kernels cpu_kernels_avx2;
extern const struct cpu_kernels cpu_kernels_avx512;

/* The widest that the processor runs and the variable PETREL_VECTORS allows. */
const struct cpu_kernels *cpu_kernels_choose(void);

#endif
