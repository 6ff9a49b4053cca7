/* Where events come from. A source hands out any range of its rows, as often as it is asked. */
#ifndef PETREL_CORE_EVENTS_EVENT_SOURCE_H
#define PETREL_CORE_EVENTS_EVENT_SOURCE_H

#include "core/base/error.h"
#include "core/base/stored_number.h"
#include "core/geometry/patient_axes.h"

#include <stdint.h>

enum event_field {
    FIELD_X1,
    FIELD_Y1,
    FIELD_Z1,
    FIELD_X2,
    FIELD_Y2,
    FIELD_Z2,
    FIELD_TOF,
    FIELD_CRYSTAL1,
    FIELD_CRYSTAL2,
    FIELD_DELAYED,
    FIELD_TIME,
    FIELD_RANDOMS,
    FIELD_SCATTER,
    FIELD_TOF_FWHM,
    FIELD_WEIGHT,
    FIELD_COUNT,
};

/* Groups of columns, to be joined with |. */
enum column_group {
    COLUMNS_LINE = 1, /* points or crystals, tof and delayed */
    COLUMNS_TIME = 2,
    COLUMNS_RANDOMS = 4,
    COLUMNS_SCATTER = 8,
    COLUMNS_WEIGHT = 16,
    COLUMNS_TOF_FWHM = 32, /* only beside tof */
};

static inline enum column_group field_group(enum event_field field)
{
    switch (field) {
    case FIELD_TIME:
        return COLUMNS_TIME;
    case FIELD_RANDOMS:
        return COLUMNS_RANDOMS;
    case FIELD_SCATTER:
        return COLUMNS_SCATTER;
    case FIELD_TOF_FWHM:
        return COLUMNS_TOF_FWHM;
    case FIELD_WEIGHT:
        return COLUMNS_WEIGHT;
    default:
        return COLUMNS_LINE;
    }
}

/* Unchecked values. A column that the source lacks, or that was not asked for, is NULL. */
struct event_columns {
    const float *point_mm[2][3]; /* [end][axis]; or, in their place: */
    const double *crystal[2];    /* wide, so that -1, 2.5 and NaN can be refused */
    const float *tof_ps;
    const float *tof_fwhm_ps;
    const float *delayed;
    const float *weight;        /* the events that the row stands for */
    const double *time_s;       /* on the source's clock */
    const float *randoms_per_s; /* on the event's pair, over the whole coincidence window */
    const float *scatter_per_s; /* on the event's pair; with a tof column, per mm of the line */
};

enum { MOST_SOURCE_WARNINGS = 8 };

struct event_source {
    const char *name; /* for messages */
    const char *path; /* of its file, or of the first if it joins several */
    uint64_t row_count;
    unsigned groups; /* those that it has */
    bool has_crystals;
    bool has_tof;
    bool has_delayed;
    struct patient_axes axes;
    double start_s;    /* of the scan, on the source's clock */
    double duration_s; /* 0 if it is not stated */
    /* What it holds or lacks that `read` does not show. The texts last as long as the source. */
    const char *const *other_columns;
    int other_column_count;
    const char *other_attributes; /* their names, as in "a, b"; or NULL */
    const char *unwritten_column; /* the one with the most rows that were never stored */
    uint64_t unwritten_rows;
    const char *warnings[MOST_SOURCE_WARNINGS];
    int warning_count;
    /* The columns stay valid until the next call. Called from one thread only. */
    bool (*read)(void *context, uint64_t first_row, size_t count, unsigned groups,
                 struct event_columns *columns, struct error *error);
    /* Optional, and quicker: copies the fields that have a target, each in its own format. */
    bool (*copy)(void *context, uint64_t first_row, size_t count, void *const targets[FIELD_COUNT],
                 struct error *error);
    /* Optional: the same on any thread. If it returns false, it is up to `copy`. */
    bool (*copy_directly)(const void *context, uint64_t first_row, size_t count,
                          void *const targets[FIELD_COUNT]);
    struct number_format formats[FIELD_COUNT]; /* for `copy`; of size 0 if the field is absent */
    void *context;
};

/* What became of a row. Counts by fate are of events, so a line counts by its weight; other rows
 * count as one. A row of weight 0 is in no frame. */
enum event_fate {
    FATE_PROJECTED,
    FATE_DELAYED,
    FATE_MISSES_IMAGE,
    FATE_NOT_FINITE,
    FATE_NO_LENGTH,
    FATE_UNDETECTABLE,
    FATE_OFF_SCANNER,
    FATE_OUTSIDE_FRAMES,
    FATE_COUNT,
};

/* The prompts, whether or not they cross the image. */
static inline uint64_t fates_prompts(const uint64_t fates[FATE_COUNT])
{
    return fates[FATE_PROJECTED] + fates[FATE_MISSES_IMAGE];
}

HOST_DEVICE bool fate_is_line(int fate)
{
    return fate != FATE_NOT_FINITE && fate != FATE_NO_LENGTH && fate != FATE_OUTSIDE_FRAMES;
}

static inline uint64_t fates_lines(const uint64_t fates[FATE_COUNT])
{
    uint64_t lines = 0;
    for (int fate = 0; fate < FATE_COUNT; fate++)
        lines += fate_is_line((enum event_fate)fate) ? fates[fate] : 0;
    return lines;
}

#endif
