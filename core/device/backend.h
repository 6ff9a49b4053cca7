/* A system matrix at work on a device: the projector, the PSF, and the volumes that they need. */
#ifndef PETREL_CORE_DEVICE_BACKEND_H
#define PETREL_CORE_DEVICE_BACKEND_H

#include "core/device/blur.h"
#include "core/device/projector.h"
#include "core/model/system_model.h"

enum { BACKEND_WORK_VOLUMES = 2, BACKEND_MOST_VOLUMES = 5 };

/* What the pointers lead to must outlive the back end. */
struct backend_setup {
    struct device_setup device;
    const struct system_matrix *matrix;
    const struct line_integrator *attenuation, *hardware; /* or NULL */
    int volume_count;                                     /* for the caller */
};

struct backend {
    struct device *device;
    struct projector *projector;
    struct blur psf, psf_adjoint;
    struct line_integrator attenuation, hardware; /* zeroed if there is none */
    size_t voxels;

    /* On the device. */
    float *work[BACKEND_WORK_VOLUMES];    /* any call here may overwrite them */
    float *volumes[BACKEND_MOST_VOLUMES]; /* the caller's */
    struct ledger *ledger;
    struct tally *tally; /* the ledger's */

    /* On the host, for what is on its way to or from the device. */
    float *host_volume;
    uint64_t *host_sums;
};

/* Takes over a device that is not kept, even if it fails. With a device of NULL, it leaves the
 * error as it is. */
struct backend *backend_open(struct device *device, const struct backend_setup *setup,
                             struct error *error);
void backend_close(struct backend *backend);

/* Whole volumes, from and to the host. */
void backend_write(const struct backend *backend, float *to, const float *from);
bool backend_read(const struct backend *backend, float *to, const float *from, struct error *error);

/* Gives the projector H x. Without a PSF that is the image itself, which must then stay as it is.
 */
void backend_set_image(const struct backend *backend, const float *image);

/* Moves the sums, with the adjoint of the PSF applied, into a work volume. */
float *backend_collect(const struct backend *backend, double quanta_per_unit);

/* The projector's sums on the host, to read and change until they are returned; or NULL. */
uint64_t *backend_lend_sums(struct backend *backend, struct error *error);
void backend_return_sums(const struct backend *backend);

/* Gives every rank the sums of all. */
bool backend_join_sums(struct backend *backend, const struct comm *comm, struct error *error);
/* The same right after an image's EM passes, and in part while the last is still running. */
bool backend_join_pass(struct backend *backend, const struct comm *comm, struct error *error);

/* Ends an update with the projector's sums. The step's correction and sums are left to it. */
void backend_em_step(const struct backend *backend, struct em_step step,
                     const struct ledger_entry *entry);

/* Gives every rank the tally of all. */
bool backend_join_tally(const struct backend *backend, const struct comm *comm,
                        struct error *error);

/* Waits for the work so far, and begins a new tally. */
bool backend_take_tally(const struct backend *backend, struct tally *tally, struct error *error);

#endif
