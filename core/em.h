/* MLEM and OSEM, written once for every back end. */
#ifndef PETREL_CORE_EM_H
#define PETREL_CORE_EM_H

#include <stdint.h>

struct em_settings {
    int iterations;
    int subsets;
    uint64_t min_subset_events;
    double tolerance;      /* stop once the relative change is below it; 0: never */
    double mask_threshold; /* voxels under this fraction of the largest sensitivity stay zero */
    double start_value;    /* decays per voxel; 0: the level that explains the event count */
};

/* What one iteration met and left. */
struct em_record {
    double log_likelihood;
    double relative_change; /* |new - old| / |new|, in the L2 norm */
    double hottest_value;   /* decays */
    int hottest_voxel[3];   /* x, y, z */
};

#endif
