/* A CPU or a GPU: its memory, and its work on whole volumes and for the corrections.
 *
 * Pointers are to the device's memory unless they are said to be on the host. Work may run behind
 * the caller's back: only the functions that take an error wait for it, and they report a failure
 * in anything before them. One thread at a time may use a device. */
#ifndef PETREL_CORE_DEVICE_DEVICE_H
#define PETREL_CORE_DEVICE_DEVICE_H

#include "core/base/comm.h"
#include "core/device/row_ops.h"
#include "core/model/blend.h"
#include "core/model/digest_sums.h"
#include "core/model/em_step.h"
#include "core/model/filter.h"
#include "core/model/ledger.h"
#include "core/model/line_integrator.h"
#include "core/model/lor_arrays.h"
#include "core/model/mask.h"
#include "core/model/voxel_blocks.h"

enum { DEVICE_NAME_SIZE = 128 };

/* What a device may take. */
struct device_setup {
    const struct comm *comm; /* tells it to stop, and how many ranks share it; or NULL */
    int threads;
    uint64_t host_event_bytes;   /* the most to hold for events on the host */
    uint64_t device_event_bytes; /* and on a GPU; 0: what it has */
    int shared_memory_bytes;     /* shape a GPU's bricks as for a card with this much; 0: its own */
    bool is_short_of_cores; /* so a thread that waits for a GPU must leave its core to others */
    bool is_kept;           /* for the next scan, so its back end leaves it open */
    bool iterates;          /* or else a GPU needs no cuBLAS */
};

struct device;
struct exchange_ops;
struct experiment;
struct history_rows;
struct projector;

struct device_ops {
    /* Zeroed; or NULL and an error. */
    void *(*allocate)(struct device *device, size_t bytes, struct error *error);
    void (*release)(struct device *device, void *memory);
    void (*clear)(struct device *device, void *memory, size_t bytes);
    /* The source may be anywhere. If it is on the host, it may be changed at once. */
    void (*write)(struct device *device, void *to, const void *from, size_t bytes);
    /* The target may be anywhere. */
    bool (*read)(struct device *device, void *to, const void *from, size_t bytes,
                 struct error *error);
    /* Whether a pointer of unknown origin is to the device's memory. */
    bool (*holds)(struct device *device, const void *memory);
    /* Between these two, work goes on a GPU's stream, behind that between the last two. */
    void (*enter_stream)(struct device *device, void *stream);
    void (*leave_stream)(struct device *device);
    /* Reports a failure so far, without waiting. */
    bool (*check)(struct device *device, struct error *error);

    /* The stencil's taps are on the device. `to` is not `from`. */
    void (*convolve)(struct device *device, const struct stencil *stencil, const int size[3],
                     const float *from, float *to);
    /* The same for a kernel that varies. */
    void (*spread)(struct device *device, const struct stencil_field *field, const float *from,
                   float *to);
    /* All stencils of a filter in one go, if they suit the device. May be NULL. */
    bool (*convolve_at_once)(struct device *device, const struct filter *filter, const int size[3],
                             const float *from, float *to);
    /* `to` is not `source`. */
    void (*blend)(struct device *device, const struct volume_blend *blend, const float *source,
                  float *to);
    /* The figures are on the host. */
    bool (*mask)(struct device *device, const struct masking *masking, const int size[3],
                 struct mask_figures *figures, struct error *error);
    void (*scale)(struct device *device, const struct scaling *scaling, size_t count);
    void (*average_blocks)(struct device *device, const struct block_averaging *averaging);
    void (*digest)(struct device *device, const struct digest_job *job);
    /* Multiplies an image by the blocks' factors, interpolated. */
    void (*scale_blocks)(struct device *device, const struct voxel_blocks *blocks,
                         const float *factors, float *image);
    /* These two end an update, and book it. */
    void (*em_step)(struct device *device, const struct em_step *step, size_t count,
                    const struct ledger_entry *entry);
    void (*prior_step)(struct device *device, const struct prior_step *step,
                       struct prior_volumes volumes, const int size[3],
                       const struct ledger_entry *entry);
    /* Compares the two, and then copies `image` to `previous`. */
    void (*summarize)(struct device *device, const float *image, float *previous, size_t count,
                      struct image_summary *summary);

    /* Sets `invalid`, on the host, to the first line that is not valid, or else to `count`. */
    bool (*make_rays)(struct device *device, const struct projector_geometry *geometry,
                      const struct lor_arrays *lors, size_t count, struct ray *rays,
                      size_t *invalid, struct error *error);
    /* One of the steps in corrections/scatter/steps.h. The work itself is on the host. */
    void (*scatter_step)(struct device *device, int step, const void *work, size_t items);

    /* Makes a simulation's rows, which are on the host. The experiment's arrays are on the device.
     */
    bool (*follow_photons)(struct device *device, const struct experiment *experiment,
                           const struct history_rows *rows, struct error *error);

    /* Leaves room for so many volumes of the caller's. Close it before the device. */
    struct projector *(*open_projector)(struct device *device,
                                        const struct projector_geometry *geometry, int volume_count,
                                        struct error *error);
    void (*close)(struct device *device);
};

struct device {
    const struct device_ops *ops;
    struct device_setup setup;
    char name[DEVICE_NAME_SIZE];
    bool is_host;                  /* it has the host's memory, and works on the host's threads */
    const struct row_ops *row_ops; /* these two only if it is not */
    size_t most_send_bytes;
    const struct exchange_ops *exchange;
    /* The same processor once more, for another thread. Their work may overlap. */
    struct device *(*open_beside)(const struct device *device, const struct device_setup *setup,
                                  struct error *error);
};

typedef struct device *device_opener(const struct device_setup *setup, struct error *error);

/* Host memory that does not change, as the device can read it: a copy, or the memory itself. */
void *device_share(struct device *device, const void *values, size_t bytes, struct error *error);
void device_unshare(struct device *device, const void *shared);

/* Rows are also read where no device is open. For the rest, NULL stands for the host. */

static inline bool device_is_host(const struct device *device)
{
    return !device || device->is_host;
}

void *device_allocate(struct device *device, size_t count, size_t size, struct error *error);
void device_release(struct device *device, void *memory);
void device_write(struct device *device, void *to, const void *from, size_t bytes);
bool device_read(struct device *device, void *to, const void *from, size_t bytes,
                 struct error *error);

/* Where on the host to put the bytes that device_end_send brings to `to`; or NULL. A GPU takes them
 * from a ring of pinned buffers, while the caller fills the next. */
void *device_begin_send(struct device *device, void *to, struct error *error);
void device_end_send(struct device *device, void *to, size_t bytes);

/* At a time. */
static inline size_t device_most_send_bytes(const struct device *device)
{
    return device_is_host(device) ? SIZE_MAX : device->most_send_bytes;
}

#endif
