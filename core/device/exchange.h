/* What a device does so that ranks can add their sums, and the link between their devices. The
 * packing is valid as both C11 and CUDA. */
#ifndef PETREL_CORE_DEVICE_EXCHANGE_H
#define PETREL_CORE_DEVICE_EXCHANGE_H

#include "core/device/device.h"

/* A projector may finish the sums slab by slab, so that the ranks can add one slab while the next
 * is projected. Slabs are equally long runs of the sums, but for the last. */
enum { MOST_SLABS = 4 };

HOST_DEVICE size_t slab_length(size_t sum_count, int slab_count)
{
    return divide_up(sum_count, slab_count);
}

/* All sums outside [first, end) are zero. If all are, `first` is their count and `end` is 0. */
struct sums_extent {
    uint64_t largest, first, end;
};

/* Several sums to a word, in fields so wide that the totals of all ranks fit. No carry then leaves
 * a field, so adding the words adds the sums. */
struct packing {
    uint64_t *sums, *words;
    size_t sum_count, word_count;
    int field_bits; /* 32 at most */
};

HOST_DEVICE void packing_fill_word(const struct packing *packing, size_t word)
{
    uint64_t fields = 0;
    int shift = 0;
    for (size_t i = word; i < packing->sum_count; i += packing->word_count) {
        fields |= packing->sums[i] << shift;
        shift += packing->field_bits;
    }
    packing->words[word] = fields;
}

HOST_DEVICE void packing_spread_word(const struct packing *packing, size_t word)
{
    uint64_t fields = packing->words[word];
    for (size_t i = word; i < packing->sum_count; i += packing->word_count) {
        packing->sums[i] = fields & (((uint64_t)1 << packing->field_bits) - 1);
        fields >>= packing->field_bits;
    }
}

struct exchange_ops {
    /* The extent is on the host. `spare` has room for one on the device. */
    bool (*measure)(struct device *device, const uint64_t *sums, size_t count, void *spare,
                    struct sums_extent *extent, struct error *error);
    void (*pack)(struct device *device, const struct packing *packing);
    void (*unpack)(struct device *device, const struct packing *packing);
    /* The work that follows waits only for that slab of the last EM pass, and runs beside the rest
     * of it. After `rejoin`, work waits for all of both again. */
    void (*follow_slab)(struct device *device, int slab);
    void (*rejoin)(struct device *device);
    /* For another library's work: makes the card this thread's current one, and gives its stream.
     */
    bool (*lend_stream)(struct device *device, void **stream, struct error *error);
    /* Tells whether all work so far is done, without waiting. */
    bool (*poll)(struct device *device, bool *is_idle, struct error *error);
};

/* Adds words that are on the ranks' GPUs, without the hosts. All ranks make the same calls, as with
 * a `struct comm`. */
struct device_link {
    /* Tries once to bring the link up, with words that it may overwrite. If it stays down, that is
     * no failure. */
    bool (*start)(struct device_link *link, struct device *device, uint64_t *spare, size_t count,
                  struct error *error);
    bool (*sum)(struct device_link *link, struct device *device, uint64_t *words, size_t count,
                struct error *error);
    bool is_up; /* alike on all ranks */
};

static inline bool device_link_is_up(const struct comm *comm)
{
    return comm && comm->link && comm->link->is_up;
}

#endif
