/* The sums of a back projection, added over the ranks. Only the range that any rank has touched is
 * sent, and only as many bits as its totals can take. A slab is sent while later ones are
 * projected. */
#ifndef PETREL_CORE_DEVICE_RANK_SUMS_H
#define PETREL_CORE_DEVICE_RANK_SUMS_H

#include "core/device/device.h"

struct rank_sums {
    struct device *device;
    uint64_t *sums;
    size_t count;
    int slab_count; /* if over 1, that of the projector, whose EM pass was the device's last work */
    void *spare;    /* on the device, with rank_sums_spare_bytes */
    uint64_t **staged; /* on the host: NULL, or room for all sums. It is allocated if needed. */
    bool recurs;       /* many more will follow, so that a link is worth its start */
};

size_t rank_sums_spare_bytes(size_t count);

/* Gives every rank the sums of all. After a failure they hold anything. */
bool rank_sums_join(const struct rank_sums *join, const struct comm *comm, struct error *error);

#endif
