/* Arrays on a device that are released together. Most show it the host's arrays, for which a GPU
 * needs copies. A failure is kept for mirror_check, which must pass before any of them is used. */
#ifndef PETREL_CORE_DEVICE_MIRROR_H
#define PETREL_CORE_DEVICE_MIRROR_H

#include "core/device/device.h"

/* Set the device, which may be NULL for the host, and zero the rest. */
struct mirror {
    struct device *device;
    struct reflection *reflections;
    struct error failure;
};

void mirror_free(struct mirror *mirror);
bool mirror_check(const struct mirror *mirror, struct error *error);

/* These two are new arrays even on the host, and need a device. */
void *mirror_zeros(struct mirror *mirror, size_t bytes);
void *mirror_copy(struct mirror *mirror, const void *values, size_t bytes);

/* Of values that do not change while the mirror lasts. Asked again, it gives the same copy. */
void *mirror_array(struct mirror *mirror, const void *values, size_t bytes);

/* The same for a struct with pointers. `changed` is a copy in which those are mirrored. */
void *mirror_struct(struct mirror *mirror, const void *original, const void *changed, size_t bytes);

/* Of zeros that the device fills in, and that mirror_fetch brings back. */
void *mirror_results(struct mirror *mirror, void *zeros, size_t bytes);
bool mirror_fetch(const struct mirror *mirror, struct error *error);

#endif
