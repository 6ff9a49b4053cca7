#include "cpu/projector.h"

#include "core/base/memory.h"
#include "core/device/budget.h"
#include "core/model/lor_set.h"
#include "core/simd/lor_block.h"
#include "cpu/projection.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BATCH_RAYS = 1 << 23,
    MOST_BATCH_LINES = 1 << 21,
    MOST_LINES_PER_THREAD = 1 << 19,
    /* As it arrives, sorted, and its ratio. */
    BYTES_PER_PASSING_RAY = 2 * sizeof(struct ray) + sizeof(struct ray_ratio),
    /* The image and the sensitivity, and one on its way. */
    HOST_VOLUMES = 3,
};

/* Of a caller's typical value. Up to 2^30, more quanta cost nothing here. */
static const double LEAST_QUANTA = 0x1p26;

struct cpu_projector {
    struct projector base;
    struct cpu_projection projection;

    struct ray *line_rays; /* the sensitivity's */
    struct ray_batch *passing;
    struct ray_batch *kept;
};

static struct cpu_projector *cpu_of(struct projector *projector)
{
    return (struct cpu_projector *)projector;
}

static void set_image(struct projector *projector, const float *image)
{
    cpu_projection_set_image(&cpu_of(projector)->projection, image);
}

static void collect(struct projector *projector, double quanta_per_unit, float *to)
{
    const double per_quantum = 1 / quanta_per_unit;
    uint64_t *sums = projector->sums;
#pragma omp parallel for
    for (size_t j = 0; j < geometry_voxel_count(&projector->geometry); j++) {
        to[j] = (float)((double)sums[j] * per_quantum);
        sums[j] = 0;
    }
}

static void forget(struct projector *projector)
{
    struct cpu_projector *cpu = cpu_of(projector);
    while (cpu->kept) {
        struct ray_batch *next = cpu->kept->next;
        cpu_batch_free(cpu->kept);
        cpu->kept = next;
    }
    projector_free_room(projector);
}

static uint64_t batch_bytes(size_t rays, bool with_counts)
{
    return rays * (sizeof(struct ray) + (with_counts ? sizeof(float) : 0)) +
           rays / CHUNK_RAYS * sizeof(struct chunk);
}

static struct ray_batch *keep_batch(struct cpu_projector *cpu, size_t rays, struct error *error)
{
    struct ray_batch *batch = cpu_batch_create(rays, error);
    if (batch) {
        batch->next = cpu->kept;
        cpu->kept = batch;
    }
    return batch;
}

static struct ray_batch *plan(struct projector *projector, const struct ray *rays,
                              const float *counts, size_t count, bool *kept, struct error *error)
{
    struct cpu_projector *cpu = cpu_of(projector);
    *kept = projector_take_room(projector, batch_bytes(count, counts));
    struct ray_batch *batch = *kept ? keep_batch(cpu, count, error) : cpu->passing;
    return batch && cpu_batch_sort(batch, projector, rays, counts, count, error) ? batch : NULL;
}

static void em_pass(struct projector *projector, const struct ray_batch *batch,
                    struct ratio_scale scale, struct tally *tally)
{
    struct cpu_projection *projection = &cpu_of(projector)->projection;
    scale.quanta_per_unit = ratio_quanta_per_unit(scale);
    scale.typical_denominator = NULL;
    cpu_project_ratios(projection, batch, scale, tally);
    cpu_project_back(projection, batch, projector->device->setup.comm);
}

static void attenuate(const struct line_integrator *map, const struct lor_block *block,
                      size_t count, struct ray *rays)
{
    if (!map->planes[0])
        return;
    float mu_integrals[LOR_BLOCK];
    lor_block_integrate(map, block, count, mu_integrals);
    for (size_t i = 0; i < count; i++)
        rays[i].value *= transmission(mu_integrals[i]);
}

/* The recorded lines come first, then rays of no planes. */
static void make_line_rays(const struct lor_set *lines, uint64_t first, size_t count,
                           struct ray *rays)
{
    struct lor_block in_scanner = {0};
    struct lor_block in_object = {0};
    float weights[LOR_BLOCK] = {0};
    size_t recorded = 0;
    for (size_t i = 0; i < count; i++) {
        struct weighted_lor line = lor_set_lor(lines, first + i);
        if (!(line.weight > 0))
            continue;
        if (lines->hardware.planes[0])
            lor_block_set(&in_scanner, recorded, line.end1, line.end2, 0);
        lor_set_move(lines, &line);
        lor_block_set(&in_object, recorded, line.end1, line.end2, 0);
        weights[recorded++] = line.weight;
    }
    lor_block_make_rays(&lines->projector, &in_object, recorded, rays);
    for (size_t i = 0; i < recorded; i++)
        rays[i].value = lor_set_quanta(lines, weights[i], &rays[i]);
    for (size_t i = recorded; i < count; i++)
        rays[i].planes = 0;
    attenuate(&lines->attenuation, &in_object, recorded, rays);
    attenuate(&lines->hardware, &in_scanner, recorded, rays);
}

static bool back_project_lors(struct projector *projector, const struct lor_set *lines,
                              uint64_t first, size_t count, struct error *error)
{
    struct cpu_projector *cpu = cpu_of(projector);
#pragma omp parallel for schedule(dynamic, 16)
    for (size_t i = 0; i < count; i += LOR_BLOCK)
        make_line_rays(lines, first + i, MIN(LOR_BLOCK, count - i), cpu->line_rays + i);
    if (!cpu_batch_sort(cpu->passing, projector, cpu->line_rays, NULL, count, error))
        return false;
#pragma omp parallel for
    for (size_t i = 0; i < cpu->passing->ray_count; i++)
        cpu->projection.ratios[i] = (struct ray_ratio){.quanta = cpu->passing->rays[i].value};
    cpu_project_back(&cpu->projection, cpu->passing, NULL);
    return true;
}

static struct ray_batch *plan_in_order(struct projector *projector, const struct ray *rays,
                                       size_t count, bool is_last, struct error *error)
{
    (void)is_last;
    projector->kept_bytes += batch_bytes(count, false);
    struct ray_batch *batch = keep_batch(cpu_of(projector), count, error);
    return batch && cpu_batch_sort(batch, projector, rays, NULL, count, error) ? batch : NULL;
}

static void forward(struct projector *projector, const struct ray_batch *batch, float *values)
{
    if (batch->ray_count < batch->place_count)
        memset(values, 0, batch->place_count * sizeof *values);
    cpu_project_forward(&cpu_of(projector)->projection, batch, values);
}

static void count_magnitudes(const struct projector_geometry *geometry,
                             const struct ray_batch *batch, const float *values,
                             struct magnitudes *magnitudes)
{
    unsigned long long *counts = magnitudes->counts;
#pragma omp parallel for reduction(+ : counts[:EXPONENTS])
    for (size_t i = 0; i < batch->ray_count; i++)
        counts[exponent_of(ray_weight(geometry, &batch->rays[i]) * values[batch->rays[i].place])]++;
}

static void back_project_values(struct cpu_projector *cpu, const struct ray_batch *batch,
                                const float *values, double quanta_per_unit)
{
    const struct projector_geometry *geometry = &cpu->base.geometry;
#pragma omp parallel for
    for (size_t i = 0; i < batch->ray_count; i++) {
        const struct ray *ray = &batch->rays[i];
        cpu->projection.ratios[i] = (struct ray_ratio){
            (float)(quanta_per_unit * (ray_weight(geometry, ray) * values[ray->place])),
            geometry->tof_sigma_mm > 0 ? ray_tof_rate(geometry, ray) : 0};
    }
    cpu_project_back(&cpu->projection, batch, cpu->base.device->setup.comm);
}

static void back(struct projector *projector, struct ray_batch *const *batches, size_t batch_count,
                 const float *values, float *image)
{
    struct magnitudes magnitudes = {0};
    for (size_t i = 0, first = 0; i < batch_count; first += batches[i++]->place_count)
        count_magnitudes(&projector->geometry, batches[i], values + first, &magnitudes);
    const double quanta_per_unit = magnitudes_quanta_per_unit(&magnitudes, LEAST_QUANTA);
    for (size_t i = 0, first = 0; i < batch_count && !isnan(quanta_per_unit);
         first += batches[i++]->place_count)
        back_project_values(cpu_of(projector), batches[i], values + first, quanta_per_unit);

    uint64_t *sums = projector->sums;
#pragma omp parallel for
    for (size_t j = 0; j < geometry_voxel_count(&projector->geometry); j++) {
        image[j] = (float)((double)(int64_t)sums[j] / quanta_per_unit);
        sums[j] = 0;
    }
}

static void close_projector(struct projector *projector)
{
    struct cpu_projector *cpu = cpu_of(projector);
    forget(projector);
    cpu_batch_free(cpu->passing);
    free(cpu->line_rays);
    cpu_projection_free(&cpu->projection);
    free(projector->sums);
    free(cpu);
}

static const struct projector_ops cpu_ops = {
    .set_image = set_image,
    .collect = collect,
    .forget = forget,
    .close = close_projector,
    .plan = plan,
    .em_pass = em_pass,
    .back_project_lors = back_project_lors,
    .plan_in_order = plan_in_order,
    .forward = forward,
    .back = back,
};

static bool check_room(const struct device_setup *setup, const struct projector_geometry *geometry,
                       int volume_count, struct error *error)
{
    const double bytes_per_voxel = (volume_count + HOST_VOLUMES) * sizeof(float) + sizeof(uint64_t);
    const double needed = cpu_projection_bytes(geometry, setup->threads) +
                          (double)geometry_voxel_count(geometry) * bytes_per_voxel;
    return budget_check_grid(geometry->size, needed, setup->comm, error);
}

/* A batch of lines cannot be cut short, so it must not take much more than a second. */
static size_t choose_lor_capacity(const struct projector_geometry *geometry, int threads,
                                  size_t ray_capacity)
{
    const double most_voxels_per_thread = 0x1p32;
    const int *size = geometry->size;
    const double voxels_per_line =
        MAX(size[0], MAX(size[1], size[2])) * pow(2.0 * projector_reach(geometry), 2);
    const size_t per_thread =
        (size_t)fmin(ceil(most_voxels_per_thread / voxels_per_line), MOST_LINES_PER_THREAD);
    return MIN(CLAMP(ray_capacity, LEAST_LOR_CAPACITY, MOST_BATCH_LINES), per_thread * threads);
}

struct projector *cpu_projector_open(struct device *device,
                                     const struct projector_geometry *geometry, int volume_count,
                                     struct error *error)
{
    const struct device_setup *setup = &device->setup;
    struct cpu_projector *cpu = check_room(setup, geometry, volume_count, error)
                                    ? memory_allocate(1, sizeof *cpu, error)
                                    : NULL;
    if (!cpu)
        return NULL;

    const size_t capacity =
        CLAMP(setup->host_event_bytes / 2 / BYTES_PER_PASSING_RAY, 1, MOST_BATCH_RAYS);
    cpu->base = (struct projector){
        .ops = &cpu_ops,
        .device = device,
        .geometry = *geometry,
        .sums = memory_allocate(geometry_voxel_count(geometry), sizeof(uint64_t), error),
        .slab_count = 1,
        .batch_capacity = capacity,
        .lor_capacity = choose_lor_capacity(geometry, setup->threads, capacity),
    };
    cpu->base.spare_bytes = setup->host_event_bytes - capacity * BYTES_PER_PASSING_RAY;
    const size_t most_rays = MAX(capacity, cpu->base.lor_capacity);
    cpu->line_rays = memory_allocate(cpu->base.lor_capacity, sizeof *cpu->line_rays, error);
    cpu->passing = cpu_batch_create(most_rays, error);
    if (cpu->base.sums && cpu->line_rays && cpu->passing &&
        cpu_projection_create(&cpu->projection, &cpu->base, most_rays, error))
        return &cpu->base;
    close_projector(&cpu->base);
    return NULL;
}
