/* Where finished work is kept, so that a run that was stopped can go on.
 *
 * Nothing in it depends on the number of ranks. The leading rank saves, and all ranks load.
 * Main thread only. */
#ifndef PETREL_CORE_BASE_CHECKPOINT_H
#define PETREL_CORE_BASE_CHECKPOINT_H

#include "core/base/error.h"

enum saved_kind {
    /* A frame's work in hand. Each replaces its earlier state, and lasts until the frame is done.
     */
    SAVED_SENSITIVITY_SUMS,
    SAVED_SENSITIVITY,
    SAVED_SCATTER,
    SAVED_UPDATES,
    SAVED_SPREAD,
    /* Results, which may be held back until work in hand is saved or `flush` is called. */
    SAVED_ITERATION,
    SAVED_REPLICATE,
    SAVED_FRAME,
};

/* In place of a frame's number, for a sensitivity that they share. */
enum { ALL_FRAMES = -1 };

struct saved_key {
    enum saved_kind kind;
    int frame;
    int iteration; /* 0, but for SAVED_ITERATION and SAVED_REPLICATE */
};

enum saved_type { SAVED_INT, SAVED_INT64, SAVED_UINT64, SAVED_FLOAT, SAVED_DOUBLE };

/* Lists of these end with {0}. The names are part of the file format. */
struct saved_array {
    const char *name;
    enum saved_type type;
    void *values;
    size_t count; /* with 0, it is left out */
};

struct checkpoint {
    bool (*has)(const struct checkpoint *checkpoint, struct saved_key key);
    /* Of a key that it has: whether an array of that name and length is there. An earlier release
     * may have saved none, or another length. */
    bool (*has_array)(const struct checkpoint *checkpoint, struct saved_key key,
                      const struct saved_array *array);
    /* May ask for some of the arrays only. */
    bool (*load)(const struct checkpoint *checkpoint, struct saved_key key,
                 const struct saved_array *arrays, struct error *error);
    bool (*save)(struct checkpoint *checkpoint, struct saved_key key,
                 const struct saved_array *arrays, struct error *error);

    /* Whether enough time has passed since the last `flush`, or enough is held back. */
    bool (*is_due)(const struct checkpoint *checkpoint);
    bool (*flush)(struct checkpoint *checkpoint, struct error *error);
    /* Makes `has` see the results that any rank has flushed since the start. */
    bool (*refresh)(struct checkpoint *checkpoint, struct error *error);
};

/* For one rank whose work need not outlast it. */
struct checkpoint checkpoint_none(void);

#endif
