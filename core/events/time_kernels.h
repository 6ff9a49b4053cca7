/* The vector loop behind time_index.h, in one version for each instruction set. */
#ifndef PETREL_CORE_EVENTS_TIME_KERNELS_H
#define PETREL_CORE_EVENTS_TIME_KERNELS_H

#include "core/simd/instruction_set.h"

#include <stdbool.h>
#include <stddef.h>

/* Of consecutive stamps. The others hold only if the first does. */
struct time_steps {
    bool is_ordered; /* all are finite, and none lies before the one above it */
    bool has_equal, needs_double;
    double least_rise_s;
};

struct time_kernels {
    /* Also turns the stamps into rounded times from the start. There must be one. */
    struct time_steps (*take_steps)(const double *stamps_s, size_t count, double start_s,
                                    double *times_s);
};

SIMD_DECLARE(struct time_kernels, time_kernels);

#endif
