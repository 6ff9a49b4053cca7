/* A GPU's work on a block of rows. Each job's header has the work itself, which the host runs in a
 * loop of its own. The jobs are on the host, and what they point to is on the device. */
#ifndef PETREL_CORE_DEVICE_ROW_OPS_H
#define PETREL_CORE_DEVICE_ROW_OPS_H

#include "core/base/error.h"

#include <stddef.h>

struct device;
struct screening_job;
struct prescan_job;
struct additive_job;
struct dealing_job;
struct row_pairing;

struct row_ops {
    /* See device_begin_send. */
    void *(*begin_send)(struct device *device, struct error *error);
    void (*end_send)(struct device *device, void *to, size_t bytes);

    void (*screen)(struct device *device, const struct screening_job *job);
    void (*prescan)(struct device *device, const struct prescan_job *job);
    void (*add_terms)(struct device *device, const struct additive_job *job);
    void (*deal)(struct device *device, const struct dealing_job *job);
    /* Of a map, for the line integrals of `add_terms` and of the sensitivity. */
    void (*pair_rows)(struct device *device, const struct row_pairing *job);
    /* One of registration/steps.h. */
    void (*registration_step)(struct device *device, int step, const void *work, size_t items);
};

#endif
