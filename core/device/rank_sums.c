#include "core/device/rank_sums.h"

#include "core/base/memory.h"
#include "core/device/exchange.h"

enum { WORD_BITS = 64, WIDEST_FIELD_BITS = 32 };

size_t rank_sums_spare_bytes(size_t count)
{
    return MAX(divide_up(count, WORD_BITS / WIDEST_FIELD_BITS) * sizeof(uint64_t),
               sizeof(struct sums_extent));
}

/* This waits for the projection, so a rank whose device has failed in it goes no further. */
static bool measure_all(const struct rank_sums *join, struct share slab, const struct comm *comm,
                        struct sums_extent *extent, struct error *error)
{
    struct device *device = join->device;
    if (!device->exchange->measure(device, join->sums + slab.first, slab.end - slab.first,
                                   join->spare, extent, error))
        return false;
    int64_t extremes[3] = {(int64_t)MIN(extent->largest, INT64_MAX), -(int64_t)extent->first,
                           (int64_t)extent->end};
    const bool joined = comm_maximum(comm, extremes, COUNT_OF(extremes), error);
    *extent = (struct sums_extent){extremes[0], -extremes[1], extremes[2]};
    return joined;
}

static int fields_in_word(uint64_t largest, int ranks)
{
    if (largest > UINT32_MAX)
        return 1;
    int bits = 1;
    while (largest * ranks >> bits > 0)
        bits++;
    return WORD_BITS / bits;
}

static bool add_words(const struct rank_sums *join, const struct comm *comm, uint64_t *words,
                      size_t count, struct error *error)
{
    struct device *device = join->device;
    if (device->is_host)
        return comm_sum(comm, words, count, error);
    if (device_link_is_up(comm))
        return comm->link->sum(comm->link, device, words, count, error);
    if (!*join->staged)
        *join->staged = memory_allocate(join->count, sizeof *words, error);
    uint64_t *staged = *join->staged;
    if (!staged || !device->ops->read(device, staged, words, count * sizeof *words, error) ||
        !comm_sum(comm, staged, count, error))
        return false;
    device->ops->write(device, words, staged, count * sizeof *words);
    return true;
}

static bool join_slab(const struct rank_sums *join, struct share slab, const struct comm *comm,
                      struct error *error)
{
    struct device *device = join->device;
    struct sums_extent extent;
    if (!measure_all(join, slab, comm, &extent, error))
        return false;
    if (extent.end == 0)
        return true;
    if (join->recurs && comm->link && !device->is_host &&
        !comm->link->start(comm->link, device, join->spare,
                           rank_sums_spare_bytes(join->count) / sizeof(uint64_t), error))
        return false;

    uint64_t *sums = join->sums + slab.first + extent.first;
    const size_t count = extent.end - extent.first;
    const int fields = fields_in_word(extent.largest, comm->size);
    if (fields == 1)
        return add_words(join, comm, sums, count, error);
    const struct packing packing = {sums, join->spare, count, divide_up(count, fields),
                                    WORD_BITS / fields};
    device->exchange->pack(device, &packing);
    if (!add_words(join, comm, packing.words, packing.word_count, error))
        return false;
    device->exchange->unpack(device, &packing);
    return true;
}

bool rank_sums_join(const struct rank_sums *join, const struct comm *comm, struct error *error)
{
    if (comm_size(comm) == 1)
        return true;
    if (join->slab_count <= 1)
        return join_slab(join, (struct share){0, join->count}, comm, error);
    struct device *device = join->device;
    const size_t length = slab_length(join->count, join->slab_count);
    bool joined = true;
    for (size_t first = 0; joined && first < join->count; first += length) {
        device->exchange->follow_slab(device, (int)(first / length));
        joined =
            join_slab(join, (struct share){first, MIN(first + length, join->count)}, comm, error);
    }
    device->exchange->rejoin(device);
    return joined;
}
