/* Times libparallelproj 2.x, loaded at run time, on the benchmark's events. It gets every help:
 * its arrays on the device, the image with z fastest, its best block size, and sorted events. */
#ifndef PETREL_APP_BENCH_PEER_H
#define PETREL_APP_BENCH_PEER_H

#include "app/bench/workload.h"

/* Forward and back projection take the same arguments. */
typedef void peer_function(const float *starts, const float *ends, float *image,
                           const float *origin, const float *voxel_size, float *values,
                           size_t count, const int *size, int device, int block_size);
typedef void peer_tof_function(const float *starts, const float *ends, float *image,
                               const float *origin, const float *voxel_size, float *values,
                               size_t count, const int *size, float bin_width, const float *sigma,
                               const float *center_offset, float sigmas, const short *bins,
                               short bin_count, unsigned char sigma_by_line,
                               unsigned char offset_by_line, int device, int block_size);

struct peer {
    const char *version;
    bool uses_cuda;
    int device;
    peer_function *forward, *back;
    peer_tof_function *tof_forward, *tof_back;
};

struct peer_timing {
    double acquired_ms;
    double sorted_ms;  /* in the better of two orders */
    double difference; /* of petrel's back projection from the peer's, in the relative L2 norm */
};

bool peer_load(struct peer *peer, const char *path, int device, struct error *error);

bool peer_time(const struct peer *peer, const struct bench_scan *scan, const float *back_projection,
               struct peer_timing *timing, struct error *error);

#endif
