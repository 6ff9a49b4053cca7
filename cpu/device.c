#include "cpu/device.h"

#include "core/base/memory.h"
#include "core/simd/lor_block.h"
#include "cpu/exchange.h"
#include "cpu/photons.h"
#include "cpu/projector.h"
#include "cpu/scatter_kernels.h"
#include "cpu/voxels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(struct device *device, size_t bytes, struct error *error)
{
    (void)device;
    return memory_allocate(bytes, 1, error);
}

static void release(struct device *device, void *memory)
{
    (void)device;
    free(memory);
}

static void clear(struct device *device, void *memory, size_t bytes)
{
    (void)device;
    memset(memory, 0, bytes);
}

static void write_memory(struct device *device, void *to, const void *from, size_t bytes)
{
    (void)device;
    memory_copy(to, from, bytes);
}

static bool check(struct device *device, struct error *error)
{
    (void)device;
    (void)error;
    return true;
}

static bool read_memory(struct device *device, void *to, const void *from, size_t bytes,
                        struct error *error)
{
    write_memory(device, to, from, bytes);
    return check(device, error);
}

static bool holds(struct device *device, const void *memory)
{
    (void)device;
    (void)memory;
    return true;
}

static void enter_stream(struct device *device, void *stream)
{
    (void)device;
    (void)stream;
}

static void leave_stream(struct device *device)
{
    (void)device;
}

static bool make_rays(struct device *device, const struct projector_geometry *geometry,
                      const struct lor_arrays *lors, size_t count, struct ray *rays,
                      size_t *invalid, struct error *error)
{
    size_t first_invalid = count;
#pragma omp parallel for reduction(min : first_invalid)
    for (size_t i = 0; i < count; i++)
        if (lor_arrays_are_valid(lors, i))
            rays[i] = lor_arrays_ray(lors, geometry, i);
        else
            first_invalid = MIN(first_invalid, i);
    *invalid = first_invalid;
    return check(device, error);
}

static void scatter_step(struct device *device, int step, const void *work, size_t items)
{
    (void)device;
    const struct scatter_kernels *kernels = SIMD_CHOOSE(scatter_kernels);
    step_loop_run(kernels->loops[step], work, items);
}

static void close_device(struct device *device)
{
    free(device);
}

static const struct device_ops cpu_ops = {
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .write = write_memory,
    .read = read_memory,
    .holds = holds,
    .enter_stream = enter_stream,
    .leave_stream = leave_stream,
    .check = check,
    .convolve = cpu_convolve,
    .spread = cpu_spread,
    .blend = cpu_blend,
    .mask = cpu_mask,
    .scale = cpu_scale,
    .average_blocks = cpu_average_blocks,
    .digest = cpu_digest,
    .scale_blocks = cpu_scale_blocks,
    .em_step = cpu_em_step,
    .prior_step = cpu_prior_step,
    .summarize = cpu_summarize,
    .make_rays = make_rays,
    .scatter_step = scatter_step,
    .follow_photons = cpu_follow_photons,
    .open_projector = cpu_projector_open,
    .close = close_device,
};

static struct device *open_beside(const struct device *device, const struct device_setup *setup,
                                  struct error *error)
{
    (void)device;
    return cpu_device_open(setup, error);
}

struct device *cpu_device_open(const struct device_setup *setup, struct error *error)
{
    struct device *device = memory_allocate(1, sizeof *device, error);
    if (!device)
        return NULL;
    *device = (struct device){.ops = &cpu_ops,
                              .setup = *setup,
                              .is_host = true,
                              .exchange = &cpu_exchange,
                              .open_beside = open_beside};
    snprintf(device->name, sizeof device->name, "CPU, %d thread%s, %s", setup->threads,
             setup->threads == 1 ? "" : "s", instruction_set_name(instruction_set_choose()));
    return device;
}
