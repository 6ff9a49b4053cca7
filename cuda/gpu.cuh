/* A GPU as a device, for its projector too. */
#ifndef PETREL_CUDA_GPU_CUH
#define PETREL_CUDA_GPU_CUH

#include "cuda/blas.cuh"
#include "cuda/pinned_ring.cuh"
#include "cuda/ray_feed.cuh"
#include "cuda/slab_stream.cuh"
#include "cuda/voxels.cuh"

#include <memory>

struct gpu_device : device {
    gpu_device(int number, const cudaDeviceProp &properties, const device_setup &setup);
    gpu_device(const gpu_device &) = delete;
    gpu_device &operator=(const gpu_device &) = delete;
    ~gpu_device();

    /* Loaded when it is first asked for; or null, if the image is too small to need it. */
    blas *library_for(size_t voxels);

    int number;
    int multiprocessors;
    int shared_bytes;
    bool launches_early = false;
    error failure = {}; /* the first, which every later call reports */

    block_cache cache;                 /* before all arrays, which it must outlast */
    cudaStream_t own_stream = nullptr; /* the default one, unless it works beside another */
    cudaStream_t stream = nullptr;     /* that, the slabs' or a caller's */
    cudaEvent_t left_stream = nullptr;
    cudaEvent_t alarm = nullptr; /* only if it is short of cores */
    slab_stream slabs;
    pinned_ring ring;
    ray_feed feed;
    cuda_array<char> history_room;
    cuda_array<sum_room> voxel_sums;
    std::unique_ptr<blas> library;
};

inline gpu_device &gpu_of(device *device)
{
    return *static_cast<gpu_device *>(device);
}

/* Keeps exceptions from reaching C. */
template <class Work>
bool catch_errors(error &report, Work work)
{
    try {
        work();
        return true;
    } catch (const error &failure) {
        report = failure;
    } catch (const std::exception &failure) {
        error_set(&report, ERROR_NO_MEMORY, "the GPU's work cannot go on: %s", failure.what());
    }
    return false;
}

inline void make_current(gpu_device &gpu)
{
    check(cudaSetDevice(gpu.number));
    current_stream = gpu.stream;
    current_cache = &gpu.cache;
    may_launch_early = gpu.launches_early;
    current_alarm = gpu.alarm;
}

/* Runs `work` on the device, unless something has failed before. `report` may be null. */
template <class Work>
bool attempt(device *device, error *report, Work work)
{
    gpu_device &gpu = gpu_of(device);
    const bool done = gpu.failure.kind == ERROR_NONE && catch_errors(gpu.failure, [&] {
                          make_current(gpu);
                          work(gpu);
                      });
    if (!done && report)
        *report = gpu.failure;
    return done;
}

extern const row_ops gpu_row_ops;

projector *gpu_projector_open(device *device, const projector_geometry *geometry, int volume_count,
                              error *error);

#endif
