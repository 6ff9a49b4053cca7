#include "core/device/backend.h"

#include "core/base/memory.h"
#include "core/device/rank_sums.h"

#include <stdlib.h>

/* On a GPU; or NULL. */
static float *send_in_pairs(struct device *device, const struct line_integrator *map, int axis,
                            struct error *error)
{
    const struct plane_layout *layout = &map->layouts[axis];
    struct row_pairing job = {.count = map->projector.size[axis] * layout->plane_length,
                              .row_length = layout->row_length};
    job.values = device_share(device, map->planes[axis], job.count * sizeof(float), error);
    job.pairs = job.values ? device_allocate(device, job.count, sizeof *job.pairs, error) : NULL;
    if (job.pairs)
        device->row_ops->pair_rows(device, &job);
    device_unshare(device, job.values);
    return (float *)job.pairs;
}

static bool share_map(struct device *device, const struct line_integrator *map,
                      struct line_integrator *copy, struct error *error)
{
    if (!map || !map->planes[0])
        return true;
    *copy = *map;
    copy->is_paired = !device->is_host;
    bool shared = true;
    for (int axis = 0; copy->is_paired && axis < 3; axis++) {
        copy->planes[axis] = send_in_pairs(device, map, axis, error);
        shared = shared && copy->planes[axis];
    }
    return shared;
}

static bool allocate_volumes(const struct backend *backend, float **volumes, int count,
                             struct error *error)
{
    struct device *device = backend->device;
    /* A work volume also carries the packed sums, in whole words. */
    const size_t bytes =
        MAX(backend->voxels * sizeof(float), rank_sums_spare_bytes(backend->voxels));
    for (int i = 0; i < count; i++) {
        volumes[i] = device->ops->allocate(device, bytes, error);
        if (!volumes[i])
            return false;
    }
    return true;
}

static bool prepare(struct backend *backend, const struct backend_setup *setup, struct error *error)
{
    struct device *device = backend->device;
    const struct system_matrix *matrix = setup->matrix;
    const int *size = matrix->geometry.size;
    backend->voxels = geometry_voxel_count(&matrix->geometry);
    /* First, since the projector takes the room that is left. */
    if (!share_map(device, setup->attenuation, &backend->attenuation, error) ||
        !share_map(device, setup->hardware, &backend->hardware, error))
        return false;
    backend->projector = device->ops->open_projector(
        device, &matrix->geometry, BACKEND_WORK_VOLUMES + setup->volume_count, error);
    if (!backend->projector)
        return false;
    backend->ledger = device->ops->allocate(device, sizeof *backend->ledger, error);
    backend->tally = backend->ledger ? &backend->ledger->tally : NULL;
    backend->host_volume = memory_allocate(backend->voxels, sizeof(float), error);
    return backend->tally && backend->host_volume &&
           allocate_volumes(backend, backend->work, BACKEND_WORK_VOLUMES, error) &&
           allocate_volumes(backend, backend->volumes, setup->volume_count, error) &&
           blur_create(&backend->psf, device, &matrix->psf, size, error) &&
           blur_create(&backend->psf_adjoint, device, &matrix->psf_adjoint, size, error);
}

static void let_go(struct device *device)
{
    if (!device->setup.is_kept)
        device->ops->close(device);
}

struct backend *backend_open(struct device *device, const struct backend_setup *setup,
                             struct error *error)
{
    if (!device)
        return NULL;
    struct backend *backend = memory_allocate(1, sizeof *backend, error);
    if (!backend) {
        let_go(device);
        return NULL;
    }
    backend->device = device;
    if (prepare(backend, setup, error))
        return backend;
    backend_close(backend);
    return NULL;
}

void backend_close(struct backend *backend)
{
    if (!backend)
        return;
    struct device *device = backend->device;
    for (int axis = 0; axis < 3; axis++) {
        device_unshare(device, backend->attenuation.planes[axis]);
        device_unshare(device, backend->hardware.planes[axis]);
    }
    blur_free(&backend->psf);
    blur_free(&backend->psf_adjoint);
    for (int i = 0; i < BACKEND_WORK_VOLUMES; i++)
        device->ops->release(device, backend->work[i]);
    for (int i = 0; i < BACKEND_MOST_VOLUMES; i++)
        device->ops->release(device, backend->volumes[i]);
    device->ops->release(device, backend->ledger);
    if (backend->projector)
        backend->projector->ops->close(backend->projector);
    let_go(device);
    free(backend->host_volume);
    free(backend->host_sums);
    free(backend);
}

void backend_write(const struct backend *backend, float *to, const float *from)
{
    backend->device->ops->write(backend->device, to, from, backend->voxels * sizeof *to);
}

bool backend_read(const struct backend *backend, float *to, const float *from, struct error *error)
{
    return backend->device->ops->read(backend->device, to, from, backend->voxels * sizeof *to,
                                      error);
}

void backend_set_image(const struct backend *backend, const float *image)
{
    if (!blur_is_none(&backend->psf))
        image = blur_apply(&backend->psf, image, backend->work);
    backend->projector->ops->set_image(backend->projector, image);
}

float *backend_collect(const struct backend *backend, double quanta_per_unit)
{
    backend->projector->ops->collect(backend->projector, quanta_per_unit, backend->work[1]);
    return blur_apply(&backend->psf_adjoint, backend->work[1], backend->work);
}

uint64_t *backend_lend_sums(struct backend *backend, struct error *error)
{
    struct device *device = backend->device;
    if (device->is_host)
        return backend->projector->sums;
    if (!backend->host_sums)
        backend->host_sums = memory_allocate(backend->voxels, sizeof(uint64_t), error);
    const bool read = backend->host_sums &&
                      device->ops->read(device, backend->host_sums, backend->projector->sums,
                                        backend->voxels * sizeof(uint64_t), error);
    return read ? backend->host_sums : NULL;
}

void backend_return_sums(const struct backend *backend)
{
    if (backend->host_sums)
        backend->device->ops->write(backend->device, backend->projector->sums, backend->host_sums,
                                    backend->voxels * sizeof(uint64_t));
}

static struct rank_sums sums_of(struct backend *backend)
{
    return (struct rank_sums){.device = backend->device,
                              .sums = backend->projector->sums,
                              .count = backend->voxels,
                              .spare = backend->work[1],
                              .staged = &backend->host_sums};
}

bool backend_join_sums(struct backend *backend, const struct comm *comm, struct error *error)
{
    const struct rank_sums join = sums_of(backend);
    return rank_sums_join(&join, comm, error);
}

bool backend_join_pass(struct backend *backend, const struct comm *comm, struct error *error)
{
    struct rank_sums join = sums_of(backend);
    join.slab_count = backend->projector->slab_count;
    join.recurs = true;
    return rank_sums_join(&join, comm, error);
}

void backend_em_step(const struct backend *backend, struct em_step step,
                     const struct ledger_entry *entry)
{
    if (blur_is_none(&backend->psf_adjoint))
        step.sums = backend->projector->sums;
    else
        step.correction = backend_collect(backend, 1);
    backend->device->ops->em_step(backend->device, &step, backend->voxels, entry);
}

bool backend_join_tally(const struct backend *backend, const struct comm *comm, struct error *error)
{
    if (comm_size(comm) == 1)
        return true;
    struct tally tally;
    if (!backend_take_tally(backend, &tally, error) ||
        !comm_sum(comm, &tally, sizeof tally / sizeof(int64_t), error))
        return false;
    backend->device->ops->write(backend->device, backend->tally, &tally, sizeof tally);
    return true;
}

bool backend_take_tally(const struct backend *backend, struct tally *tally, struct error *error)
{
    struct device *device = backend->device;
    const bool read = device->ops->read(device, tally, backend->tally, sizeof *tally, error);
    device->ops->clear(device, backend->tally, sizeof *tally);
    return read;
}
