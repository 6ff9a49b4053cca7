/* Projection along rays, on one device and one grid. What device.h says of pointers and of waiting
 * holds here too. Once the ranks are stopping, a projection may leave its work half done.
 *
 * Every back projection adds to the integer sums, which no order of addition can change. */
#ifndef PETREL_CORE_DEVICE_PROJECTOR_H
#define PETREL_CORE_DEVICE_PROJECTOR_H

#include "core/device/device.h"
#include "core/model/magnitudes.h"

/* The sensitivity's lines are no events, and a tight limit on those must not make it crawl. */
enum { LEAST_LOR_CAPACITY = 1 << 16 };

struct ray_batch; /* at most `batch_capacity` rays, in the order and form that a projector wants */
struct lor_set;

struct projector_ops {
    /* Names the image for the projections that follow; call it again once the image changes. */
    void (*set_image)(struct projector *projector, const float *image);
    /* Moves the sums into a volume and clears them. */
    void (*collect)(struct projector *projector, double quanta_per_unit, float *to);
    /* Frees the kept batches, as closing does. */
    void (*forget)(struct projector *projector);
    void (*close)(struct projector *projector);

    /* EM's fast path. `counts` are the events that each ray stands for; NULL: one. If there was
     * room to keep the batch, `kept` is set; otherwise it is valid only until the next plan. */
    struct ray_batch *(*plan)(struct projector *projector, const struct ray *rays,
                              const float *counts, size_t count, bool *kept, struct error *error);
    /* Forward projection, ratio and back projection in one. */
    void (*em_pass)(struct projector *projector, const struct ray_batch *batch,
                    struct ratio_scale scale, struct tally *tally);

    /* The sensitivity: the weights of at most `lor_capacity` lines of a set, without TOF. The set's
     * geometry may be a magnified copy of this one with fewer voxels, whose sums then fill a
     * corner. */
    bool (*back_project_lors)(struct projector *projector, const struct lor_set *lors,
                              uint64_t first, size_t count, struct error *error);

    /* The operators, with a value for each ray at its place, which is its number here. The batch is
     * kept. After the last one, the room for planning is given back. */
    struct ray_batch *(*plan_in_order)(struct projector *projector, const struct ray *rays,
                                       size_t count, bool is_last, struct error *error);
    void (*forward)(struct projector *projector, const struct ray_batch *batch, float *values);
    /* Sets `image` to the back projection of batches whose values follow each other. */
    void (*back)(struct projector *projector, struct ray_batch *const *batches, size_t batch_count,
                 const float *values, float *image);
};

struct projector {
    const struct projector_ops *ops;
    struct device *device;
    struct projector_geometry geometry;
    uint64_t *sums; /* [z][y][x]; between projections the caller may read and change them */
    /* In which an EM pass finishes them; see exchange.h. A caller may set it while no batch is
     * kept. */
    int slab_count;
    size_t batch_capacity;
    size_t lor_capacity;  /* LORs are longer than rays with TOF, so fewer may fit */
    uint64_t kept_bytes;  /* what the kept batches take */
    uint64_t spare_bytes; /* for more of them; a caller may borrow some for events of its own */
};

/* Whether a batch of that size can be kept; if so, it is counted as kept. */
static inline bool projector_take_room(struct projector *projector, uint64_t bytes)
{
    const bool fits = bytes <= projector->spare_bytes;
    projector->spare_bytes -= fits ? bytes : 0;
    projector->kept_bytes += fits ? bytes : 0;
    return fits;
}

static inline void projector_free_room(struct projector *projector)
{
    projector->spare_bytes += projector->kept_bytes;
    projector->kept_bytes = 0;
}

#endif
