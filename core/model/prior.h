/* The relative difference prior, and one voxel's step with it. Valid as both C11 and CUDA.
 *
 * Each pair of voxels j and k that share a face takes from the log-likelihood
 *
 *     weight min(s_j, s_k) (x_j - x_k)^2 / (x_j + x_k + gamma |x_j - x_k|).
 *
 * This grows with x and with s just as the log-likelihood does, so the balance between the two
 * needs no estimate of the count level.
 *
 * With an anatomy, each voxel chooses its partners among all 26 neighbors instead (bowsher.h), and
 * is pulled by those alone. Only the symmetric form, in which a pair counts half for each of the
 * two that has chosen the other, is the gradient of a penalty. */
#ifndef PETREL_CORE_MODEL_PRIOR_H
#define PETREL_CORE_MODEL_PRIOR_H

#include "core/base/maths.h"

/* Before a loop over neighbors, whose index must become a constant. */
#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#elif defined __CUDACC__
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

enum prior_type { PRIOR_RDP };

/* Of the pairs that an anatomy gives. */
struct prior_form {
    bool symmetric;
    bool balanced; /* a voxel's partners are chosen so that their mean anatomy is near its own */
};

struct prior_settings {
    enum prior_type type;
    double beta; /* 0: no prior */
    double gamma;
    struct prior_form form;
};

/* The prior on one grid. A pair's index has a bit for each axis on which its voxels differ. */
enum { PAIR_X = 1, PAIR_Y = 2, PAIR_Z = 4, PAIR_KINDS = 8 };
struct prior {
    float weight[PAIR_KINDS];
    float gamma[PAIR_KINDS];
    float others_say; /* the share of a pair's weight that the other voxel's choice decides */
};

struct prior_step {
    struct prior prior;
    float share;       /* of the events, that the correction comes from */
    float momentum;    /* from 0 to below 1 */
    float least_value; /* a voxel at zero could never grow again */
};

/* Where a voxel's neighbors are, before and after it on each axis. On the grid's edge a voxel is
 * its own neighbor, which adds nothing to the prior. */
struct neighbors {
    ptrdiff_t offsets[3][2];
};

HOST_DEVICE struct neighbors neighbors_of(const int size[3], int x, int y, int z)
{
    const ptrdiff_t row = size[0];
    const ptrdiff_t slice = row * size[1];
    const struct neighbors neighbors = {{{x > 0 ? -1 : 0, x + 1 < size[0] ? 1 : 0},
                                         {y > 0 ? -row : 0, y + 1 < size[1] ? row : 0},
                                         {z > 0 ? -slice : 0, z + 1 < size[2] ? slice : 0}}};
    return neighbors;
}

/* The places of the 3 x 3 x 3 cube about a voxel, with x fastest. A set of them has a bit for each.
 */
enum { CUBE_PLACES = 27, CUBE_CENTER = 13 };

HOST_DEVICE int pair_kind(int place)
{
    return (place % 3 != 1) * PAIR_X + (place / 3 % 3 != 1) * PAIR_Y + (place / 9 != 1) * PAIR_Z;
}

struct cube {
    ptrdiff_t offsets[CUBE_PLACES]; /* 0 for the center, and outside the grid */
};

HOST_DEVICE struct cube cube_of(const struct neighbors *neighbors)
{
    struct cube cube;
    UNROLLED
    for (int place = 0; place < CUBE_PLACES; place++) {
        const int kind = pair_kind(place);
        const ptrdiff_t x = kind & PAIR_X ? neighbors->offsets[0][place % 3 / 2] : 0;
        const ptrdiff_t y = kind & PAIR_Y ? neighbors->offsets[1][place / 3 % 3 / 2] : 0;
        const ptrdiff_t z = kind & PAIR_Z ? neighbors->offsets[2][place / 9 / 2] : 0;
        const int inside = (x != 0) * PAIR_X + (y != 0) * PAIR_Y + (z != 0) * PAIR_Z;
        cube.offsets[place] = inside == kind ? x + y + z : 0;
    }
    return cube;
}

/* The prior's gradient as `down - up`. Both parts are positive, so a step keeps x positive. They
 * come from De Pierro's split of each pair, which is what keeps any beta from overshooting. */
struct prior_pull {
    float up, down;
};

HOST_DEVICE void prior_add_pair(struct prior_pull *pull, float weight, float gamma, float value,
                                float other)
{
    const float inverse = 1 / (value + other + gamma * fabsf(value - other) + 1e-30f);
    const float stiffness = weight * (1 + 2 * other * inverse);
    pull->up += stiffness * ((value + other) * inverse);
    pull->down += stiffness * (2 * value * inverse);
}

/* `image` and `sensitivity` point at the voxel. */
HOST_DEVICE struct prior_pull prior_pull_at(const struct prior *prior, const float *image,
                                            const float *sensitivity,
                                            const struct neighbors *neighbors)
{
    struct prior_pull pull = {0, 0};
    for (int axis = 0; axis < 3; axis++)
        for (int side = 0; side < 2; side++) {
            const ptrdiff_t k = neighbors->offsets[axis][side];
            prior_add_pair(&pull, prior->weight[1 << axis] * MIN(sensitivity[0], sensitivity[k]),
                           prior->gamma[1 << axis], image[0], image[k]);
        }
    return pull;
}

/* The same for the pairs that the voxels have chosen. */
HOST_DEVICE struct prior_pull prior_pull_of_partners(const struct prior *prior, const float *image,
                                                     const float *sensitivity,
                                                     const uint32_t *partners,
                                                     const struct cube *cube)
{
    struct prior_pull pull = {0, 0};
    UNROLLED
    for (int place = 0; place < CUBE_PLACES; place++) {
        if (place == CUBE_CENTER)
            continue;
        const int kind = pair_kind(place);
        const ptrdiff_t k = cube->offsets[place];
        const float own = (float)(int)(partners[0] >> place & 1);
        const float others = (float)(int)(partners[k] >> (CUBE_PLACES - 1 - place) & 1);
        const float weight = prior->weight[kind] * (own + prior->others_say * (others - own));
        prior_add_pair(&pull, weight * MIN(sensitivity[0], sensitivity[k]), prior->gamma[kind],
                       image[0], image[k]);
    }
    return pull;
}

/* Goes on by `change`, but ever more slowly on the way to zero. */
HOST_DEVICE float prior_extrapolate(float value, float change)
{
    return change > 0 ? value + change : value * (value / (value - change));
}

/* The volumes of a step. `before_momentum` holds where the last one ended before it was
 * extrapolated, and `next` holds EM's correction in quanta, which the new image replaces. */
struct prior_volumes {
    const float *image, *sensitivity;
    float *next, *before_momentum;
    const uint32_t *partners; /* NULL: the voxels that share a face */
};

/* x <- x (correction / share + up) / (s + down), and on from there with the momentum. The pointers
 * are at the voxel. */
HOST_DEVICE void prior_step_voxel(const struct prior_step *step, const float *image,
                                  const float *sensitivity, struct prior_pull pull, float *next,
                                  float *before_momentum)
{
    const float least = step->least_value;
    const float factor = (*next / step->share + pull.up) / (*sensitivity + pull.down);
    const float stepped = MAX(*image * factor, least);
    const float extrapolated =
        prior_extrapolate(stepped, step->momentum * (stepped - *before_momentum));
    const bool masked = *sensitivity == 0;
    *before_momentum = masked ? 0 : stepped;
    *next = masked ? 0 : MAX(extrapolated, least);
}

#endif
