/* Where events come from. A source hands out any range of its rows, as often as it is asked. */
#ifndef PETREL_CORE_EVENT_SOURCE_H
#define PETREL_CORE_EVENT_SOURCE_H

#include "core/error.h"

#include <stdint.h>

/* Values as they were stored, unchecked. A column that the source lacks is NULL. */
struct event_columns {
    const float *point_mm[2][3]; /* [end][axis]; or, in their place: */
    const double *crystal[2];    /* wide, so that -1, 2.5 and NaN can be refused */
    const float *tof_ps;
    const float *delayed;
};

struct event_source {
    const char *name; /* for messages */
    uint64_t row_count;
    bool has_crystals;
    bool has_tof;
    /* The columns stay valid until the next call. Called from one thread only. */
    bool (*read)(void *context, uint64_t first_row, size_t count, struct event_columns *columns,
                 struct error *error);
    void *context;
};

/* What became of a row. */
enum event_fate {
    FATE_PROJECTED,
    FATE_DELAYED,
    FATE_MISSES_IMAGE,
    FATE_NOT_FINITE,
    FATE_NO_LENGTH,
    FATE_UNDETECTABLE,
    FATE_OFF_SCANNER,
    FATE_COUNT,
};

#endif
