#include "core/algorithms/subsets.h"

#include "core/base/memory.h"
#include "core/device/exchange.h"

#include <stdlib.h>

/* A slab costs a GPU some tens of microseconds, and so many rays take longer than that. */
enum { LEAST_SLAB_RAYS = 1 << 21 };

struct subset_batch {
    int subset, part;
    struct share range;
    bool ends_part;
    struct ray_batch *kept; /* NULL if it streams */
};

static struct ray_batch *plan(const struct subsets *subsets, struct subset_batch *batch,
                              struct error *error)
{
    struct projector *projector = subsets->backend->projector;
    struct pile rays;
    bool kept = false;
    struct ray_batch *planned =
        comm_poll(subsets->comm, error) && ray_store_fetch(subsets->store, batch->subset,
                                                           batch->part, batch->range, &rays, error)
            ? projector->ops->plan(projector, rays.rays, rays.weights, rays.count, &kept, error)
            : NULL;
    batch->kept = kept ? planned : NULL;
    return planned;
}

static bool keep_what_fits(struct subsets *subsets, const struct observer *observer,
                           struct error *error)
{
    for (size_t i = 0; i < subsets->first_batch[subsets->count]; i++) {
        observer_progress(observer, "planning",
                          (double)subsets->kept_rays / (double)subsets->own_rays);
        struct subset_batch *batch = &subsets->batches[i];
        if (!plan(subsets, batch, error))
            return false;
        if (!batch->kept)
            break;
        subsets->kept_rays += batch->range.end - batch->range.first;
        if (batch->ends_part)
            ray_store_release(subsets->store, batch->subset, batch->part);
    }
    observer_progress(observer, "planning", 1);
    return true;
}

/* Over all ranks. */
static bool find_sizes(struct subsets *subsets, struct error *error)
{
    const struct ray_store *store = subsets->store;
    const struct column_survey *survey = ray_store_survey(store);
    int64_t(*sums)[2] = memory_allocate(subsets->count, sizeof *sums, error);
    if (!sums)
        return false;
    for (int subset = 0; subset < subsets->count; subset++) {
        for (int part = 0; part < ray_store_part_count(store); part++) {
            sums[subset][0] += ray_store_part(store, subset, part)->count;
            sums[subset][1] += ray_store_part(store, subset, part)->quanta;
        }
        subsets->own_rays += sums[subset][0];
    }
    if (comm_sum(subsets->comm, sums, 2 * (size_t)subsets->count, error))
        subsets->sizes = memory_allocate(subsets->count, sizeof *subsets->sizes, error);
    for (int subset = 0; subsets->sizes && subset < subsets->count; subset++) {
        const int64_t rays = sums[subset][0];
        subsets->sizes[subset] = (struct subset_size){
            rays, survey->has_weights ? survey_events(survey, sums[subset][1]) : (double)rays};
        subsets->events += subsets->sizes[subset].events;
    }
    free(sums);
    return subsets->sizes;
}

/* The same on all ranks. */
static int count_slabs(const struct subsets *subsets)
{
    const int ranks = comm_size(subsets->comm);
    uint64_t rays = 0;
    for (int subset = 0; subset < subsets->count; subset++)
        rays += subsets->sizes[subset].rays;
    const uint64_t worthwhile = rays / subsets->count / ranks / LEAST_SLAB_RAYS;
    return ranks > 1 ? (int)CLAMP(worthwhile, 1, MOST_SLABS) : 1;
}

/* A part's batches are equally long, since a short one would cost as many brick loads. */
static bool cut_batches(struct subsets *subsets, struct error *error)
{
    const size_t capacity = subsets->backend->projector->batch_capacity;
    const int parts = ray_store_part_count(subsets->store);
    subsets->first_batch = memory_allocate(subsets->count + 1, sizeof(size_t), error);
    subsets->batches =
        memory_allocate(subsets->own_rays / capacity + (size_t)subsets->count * parts,
                        sizeof *subsets->batches, error);
    if (!subsets->first_batch || !subsets->batches)
        return false;
    size_t count = 0;
    for (int subset = 0; subset < subsets->count; subset++) {
        for (int part = 0; part < parts; part++) {
            const uint64_t rays = ray_store_part(subsets->store, subset, part)->count;
            const uint64_t length = divide_up(rays, MAX(divide_up(rays, capacity), 1));
            for (uint64_t first = 0; first < rays; first += length)
                subsets->batches[count++] = (struct subset_batch){
                    subset, part, {first, MIN(first + length, rays)}, first + length >= rays, NULL};
        }
        subsets->first_batch[subset + 1] = count;
    }
    return true;
}

bool subsets_plan(struct subsets *subsets, struct backend *backend, const struct comm *comm,
                  struct ray_store *store, const struct observer *observer, struct error *error)
{
    *subsets = (struct subsets){.backend = backend,
                                .comm = comm,
                                .store = store,
                                .count = ray_store_subsets(store),
                                .weight_unit = ray_store_survey(store)->weight_unit};
    if (!ray_store_finish(store, error) || !find_sizes(subsets, error))
        return false;
    backend->projector->slab_count = count_slabs(subsets);
    return cut_batches(subsets, error) && keep_what_fits(subsets, observer, error);
}

void subsets_free(struct subsets *subsets)
{
    if (subsets->backend)
        subsets->backend->projector->ops->forget(subsets->backend->projector);
    free(subsets->batches);
    free(subsets->first_batch);
    free(subsets->sizes);
    *subsets = (struct subsets){0};
}

bool subsets_em_pass(const struct subsets *subsets, int subset, struct ratio_scale scale,
                     struct error *error)
{
    struct projector *projector = subsets->backend->projector;
    for (size_t i = subsets->first_batch[subset]; i < subsets->first_batch[subset + 1]; i++) {
        struct subset_batch *batch = &subsets->batches[i];
        const struct ray_batch *planned = batch->kept ? batch->kept : plan(subsets, batch, error);
        if (!planned)
            return false;
        projector->ops->em_pass(projector, planned, scale, subsets->backend->tally);
        if (!comm_poll(subsets->comm, error))
            return false;
    }
    return true;
}
