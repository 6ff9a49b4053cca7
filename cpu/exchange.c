#include "cpu/exchange.h"

static bool measure(struct device *device, const uint64_t *sums, size_t count, void *spare,
                    struct sums_extent *extent, struct error *error)
{
    (void)device;
    (void)spare;
    (void)error;
    size_t first = 0;
    while (first < count && sums[first] == 0)
        first++;
    size_t end = first < count ? count : 0;
    while (end > first && sums[end - 1] == 0)
        end--;
    uint64_t largest = 0;
#pragma omp parallel for reduction(max : largest)
    for (size_t i = first; i < end; i++)
        largest = MAX(largest, sums[i]);
    *extent = (struct sums_extent){largest, first, end};
    return true;
}

static void pack(struct device *device, const struct packing *packing)
{
    (void)device;
#pragma omp parallel for
    for (size_t word = 0; word < packing->word_count; word++)
        packing_fill_word(packing, word);
}

static void unpack(struct device *device, const struct packing *packing)
{
    (void)device;
#pragma omp parallel for
    for (size_t word = 0; word < packing->word_count; word++)
        packing_spread_word(packing, word);
}

/* The CPU's projection has ended by the time that its call returns. */
static void follow_slab(struct device *device, int slab)
{
    (void)device;
    (void)slab;
}

static void rejoin(struct device *device)
{
    (void)device;
}

static bool lend_stream(struct device *device, void **stream, struct error *error)
{
    *stream = NULL;
    return device->ops->check(device, error);
}

static bool poll_work(struct device *device, bool *is_idle, struct error *error)
{
    *is_idle = true;
    return device->ops->check(device, error);
}

const struct exchange_ops cpu_exchange = {measure, pack,        unpack,   follow_slab,
                                          rejoin,  lend_stream, poll_work};
