#include "cuda/exchange.cuh"
#include "cuda/gpu.cuh"
#include "cuda/photons.cuh"
#include "cuda/steps.cuh"
#include "cuda/voxels.cuh"

extern "C" {
#include "cuda/device.h"
}

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>

namespace
{

constexpr size_t LEAST_SEND_BYTES = 64 << 10;
constexpr size_t MOST_SEND_BYTES = 8 << 20;
/* Pinning takes time, and a device beside another has only short frames to read. */
constexpr uint64_t MOST_PINNED_BYTES_BESIDE = 4 << 20;
constexpr size_t LEAST_RING_COPY_BYTES = 1 << 20;
constexpr size_t MOST_SPARE_BYTES = 512 << 20;
/* Of the card's memory, so that most arrays of a scan serve the next. */
constexpr size_t KEPT_SPARE_PARTS = 16;
/* On a smaller image, loading cuBLAS would take about as long as the iterations. */
constexpr size_t LEAST_LIBRARY_VOXELS = 1 << 23;

/* Any type may begin a buffer of that size. */
size_t send_bytes_for(const device_setup &setup)
{
    return std::clamp<size_t>(setup.host_event_bytes / 2 / LEAST_SEND_BYTES * LEAST_SEND_BYTES,
                              LEAST_SEND_BYTES, MOST_SEND_BYTES);
}

size_t spare_bytes_for(const device_setup &setup, const cudaDeviceProp &card)
{
    const size_t most =
        std::max(MOST_SPARE_BYTES, setup.is_kept ? card.totalGlobalMem / KEPT_SPARE_PARTS : 0);
    return setup.device_event_bytes > 0 ? std::min<size_t>(setup.device_event_bytes, most) : most;
}

/* A lack of room does not spoil the device. */
void *allocate(device *device, size_t bytes, error *error)
{
    void *memory = nullptr;
    catch_errors(*error, [&] {
        make_current(gpu_of(device));
        memory = current_cache->allocate(bytes);
    });
    if (memory)
        device->ops->clear(device, memory, bytes);
    return memory;
}

void release(device *device, void *memory)
{
    if (memory && cudaSetDevice(gpu_of(device).number) == cudaSuccess)
        gpu_of(device).cache.release(memory);
}

void clear(device *device, void *memory, size_t bytes)
{
    attempt(device, nullptr,
            [&](gpu_device &) { check(cudaMemsetAsync(memory, 0, bytes, current_stream)); });
}

bool holds(device *device, const void *memory)
{
    cudaPointerAttributes place = {};
    attempt(device, nullptr,
            [&](gpu_device &) { check(cudaPointerGetAttributes(&place, memory)); });
    return place.type == cudaMemoryTypeManaged ||
           (place.type == cudaMemoryTypeDevice && place.device == gpu_of(device).number);
}

bool suits_ring(const gpu_device &gpu, const void *memory, size_t bytes)
{
    if (std::min(bytes, gpu.most_send_bytes) < LEAST_RING_COPY_BYTES)
        return false;
    cudaPointerAttributes place;
    check(cudaPointerGetAttributes(&place, memory));
    return place.type == cudaMemoryTypeUnregistered;
}

void write_memory(device *device, void *to, const void *from, size_t bytes)
{
    const auto copy = holds(device, from) ? queue_copy<char> : copy_and_wait<char>;
    attempt(device, nullptr, [&](gpu_device &gpu) {
        if (suits_ring(gpu, from, bytes))
            gpu.ring.write(static_cast<char *>(to), static_cast<const char *>(from), bytes);
        else
            copy(static_cast<char *>(to), static_cast<const char *>(from), bytes);
    });
}

bool read_memory(device *device, void *to, const void *from, size_t bytes, error *error)
{
    return attempt(device, error, [&](gpu_device &gpu) {
        if (suits_ring(gpu, to, bytes))
            gpu.ring.read(static_cast<char *>(to), static_cast<const char *>(from), bytes);
        else
            copy_and_wait(static_cast<char *>(to), static_cast<const char *>(from), bytes);
    });
}

void enter_stream(device *device, void *stream)
{
    gpu_of(device).stream = static_cast<cudaStream_t>(stream);
    attempt(device, nullptr,
            [](gpu_device &gpu) { check(cudaStreamWaitEvent(gpu.stream, gpu.left_stream)); });
}

/* The caller's stream may be gone by the next call, so only an event is kept. */
void leave_stream(device *device)
{
    attempt(device, nullptr,
            [](gpu_device &gpu) { check(cudaEventRecord(gpu.left_stream, gpu.stream)); });
    gpu_of(device).stream = gpu_of(device).own_stream;
}

bool check_device(device *device, error *error)
{
    return attempt(device, error, [](gpu_device &) {});
}

int3 as_int3(const int size[3])
{
    return {size[0], size[1], size[2]};
}

void convolve(device *device, const stencil *stencil, const int size[3], const float *from,
              float *to)
{
    attempt(device, nullptr,
            [&](gpu_device &) { voxels_convolve(as_int3(size), *stencil, from, to); });
}

void spread(device *device, const stencil_field *field, const float *from, float *to)
{
    attempt(device, nullptr, [&](gpu_device &) { voxels_spread(*field, from, to); });
}

void blend_volumes(device *device, const volume_blend *blend, const float *source, float *to)
{
    attempt(device, nullptr, [&](gpu_device &) { voxels_blend(*blend, source, to); });
}

bool convolve_at_once(device *device, const filter *filter, const int size[3], const float *from,
                      float *to)
{
    bool suits = true;
    attempt(device, nullptr, [&](gpu_device &) {
        suits = voxels_convolve_at_once(as_int3(size), *filter, from, to);
    });
    return suits;
}

bool mask(device *device, const masking *masking, const int size[3], mask_figures *figures,
          error *error)
{
    return attempt(device, error, [&](gpu_device &gpu) {
        voxels_mask(as_int3(size), *masking, gpu.voxel_sums.data());
        copy_and_wait(figures, &gpu.voxel_sums.data()->figures, 1);
    });
}

void scale(device *device, const scaling *scaling, size_t count)
{
    attempt(device, nullptr, [&](gpu_device &) { voxels_scale(count, *scaling); });
}

void average_blocks(device *device, const block_averaging *averaging)
{
    attempt(device, nullptr, [&](gpu_device &) { voxels_average_blocks(*averaging); });
}

__global__ void make_digest(const __grid_constant__ digest_job job, size_t count)
{
    if (flat_index() < count)
        digest_make_sum(&job, (int)flat_index());
}

void digest(device *device, const digest_job *job)
{
    const size_t count = digest_first_line(&job->layout, 3);
    attempt(device, nullptr, [&](gpu_device &) { launch_flat(make_digest, count, *job, count); });
}

void scale_blocks(device *device, const voxel_blocks *blocks, const float *factors, float *image)
{
    attempt(device, nullptr, [&](gpu_device &) { voxels_scale_blocks(*blocks, factors, image); });
}

void take_em_step(device *device, const em_step *step, size_t count, const ledger_entry *entry)
{
    attempt(device, nullptr,
            [&](gpu_device &gpu) { voxels_em_step(count, *step, *entry, gpu.voxel_sums.data()); });
}

void take_prior_step(device *device, const prior_step *step, prior_volumes volumes,
                     const int size[3], const ledger_entry *entry)
{
    attempt(device, nullptr, [&](gpu_device &gpu) {
        voxels_prior_step(as_int3(size), *step, volumes, *entry, gpu.voxel_sums.data());
    });
}

void summarize(device *device, const float *image, float *previous, size_t count,
               image_summary *summary)
{
    attempt(device, nullptr, [&](gpu_device &gpu) {
        if (blas *library = gpu.library_for(count))
            library->summarize(image, previous, count, summary);
        else
            voxels_summarize(count, image, previous, summary, gpu.voxel_sums.data());
    });
}

bool make_rays(device *device, const projector_geometry *geometry, const lor_arrays *lors,
               size_t count, ray *rays, size_t *invalid, error *error)
{
    return attempt(device, error, [&](gpu_device &) {
        *invalid = rays_from_arrays(*geometry, *lors, count, rays);
    });
}

void scatter_step(device *device, int step, const void *work, size_t items)
{
    attempt(device, nullptr, [&](gpu_device &) { launch_scatter_step(step, work, items); });
}

bool follow_photons(device *device, const experiment *experiment, const history_rows *rows,
                    error *error)
{
    return attempt(device, error, [&](gpu_device &gpu) {
        make_history_rows(*experiment, *rows, gpu.multiprocessors, gpu.history_room);
    });
}

void close_device(device *device)
{
    cudaSetDevice(gpu_of(device).number);
    delete &gpu_of(device);
}

const device_ops gpu_ops = {
    allocate,       release,          clear,         write_memory,   read_memory,
    holds,          enter_stream,     leave_stream,  check_device,   convolve,
    spread,         convolve_at_once, blend_volumes, mask,           scale,
    average_blocks, digest,           scale_blocks,  take_em_step,   take_prior_step,
    summarize,      make_rays,        scatter_step,  follow_photons, gpu_projector_open,
    close_device};

void check_device_exists(int number)
{
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        throw_error(ERROR_NO_DEVICE, "%s", "no NVIDIA driver is installed");
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        throw_error(ERROR_NO_DEVICE, "CUDA cannot start: %s", cudaGetErrorString(status));
    if (number >= count)
        throw_error(ERROR_NO_DEVICE, "there is no GPU number %d; CUDA sees %d, counted from 0",
                    number, count);
}

__global__ void invert(float *values, size_t count, float additive)
{
    const size_t i = flat_index();
    if (i < count)
        values[i] = 1 / (values[i] + additive);
}

/* The architecture of the code that the card will run. Without any, the first kernel would fail,
 * when it is too late to take the CPU. */
int find_code_version(const cudaDeviceProp &card)
{
    if (card.major * 10 + card.minor < 75)
        throw_error(ERROR_NO_DEVICE, "the %s is too old: petrel needs compute capability 7.5",
                    card.name);
    cudaFuncAttributes attributes;
    const cudaError_t status = cudaFuncGetAttributes(&attributes, invert);
    (void)cudaGetLastError();
    if (status != cudaSuccess)
        throw_error(
            ERROR_NO_DEVICE,
            "this build has no code that the %s can run (%s); build again with CUDAARCHS=%d%d",
            card.name, cudaGetErrorString(status), card.major, card.minor);
    return attributes.ptxVersion;
}

device *open_device(int number, const device_setup &setup, bool is_beside)
{
    check_device_exists(number);
    check(cudaSetDevice(number));
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, number));
    const int code_version = find_code_version(properties);
    auto gpu = std::make_unique<gpu_device>(number, properties, setup);
    /* Blocks that wait would take the place of other streams' work. */
    gpu->launches_early = code_version >= 90 && !is_beside;
    if (is_beside)
        check(cudaStreamCreateWithFlags(&gpu->own_stream, cudaStreamNonBlocking));
    gpu->stream = gpu->own_stream;
    make_current(*gpu);
    gpu->voxel_sums.reserve(1);
    gpu->voxel_sums.clear();
    return gpu.release();
}

device *open_with_own_stream(const device *other, const device_setup *setup, error *error)
{
    device_setup lean = *setup;
    lean.host_event_bytes = std::min(lean.host_event_bytes, MOST_PINNED_BYTES_BESIDE);
    device *opened = nullptr;
    catch_errors(*error, [&] {
        opened = open_device(static_cast<const gpu_device *>(other)->number, lean, true);
    });
    return opened;
}

/* From the driver, if the process has loaded it. The runtime's own calls would create a context. */
template <class... Arguments>
void call_driver(const char *name, Arguments... arguments)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return;
    reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...);
    dlclose(driver);
}

} // namespace

gpu_device::gpu_device(int number, const cudaDeviceProp &properties, const device_setup &new_setup)
    : device{&gpu_ops, new_setup}, number(number), multiprocessors(properties.multiProcessorCount),
      shared_bytes((int)properties.sharedMemPerBlockOptin),
      cache(spare_bytes_for(new_setup, properties)),
      ring(send_bytes_for(new_setup), new_setup.is_short_of_cores)
{
    row_ops = &gpu_row_ops;
    most_send_bytes = send_bytes_for(setup);
    exchange = &gpu_exchange;
    open_beside = open_with_own_stream;
    if (setup.shared_memory_bytes > 0)
        shared_bytes = std::min(setup.shared_memory_bytes, shared_bytes);
    snprintf(name, sizeof name, "%.100s (cuda:%d)", properties.name, number);
    check(cudaEventCreateWithFlags(&left_stream, cudaEventDisableTiming));
    if (setup.is_short_of_cores)
        check(cudaEventCreateWithFlags(&alarm, cudaEventDisableTiming | cudaEventBlockingSync));
}

gpu_device::~gpu_device()
{
    cudaEventDestroy(left_stream);
    if (alarm)
        cudaEventDestroy(alarm);
    if (own_stream)
        cudaStreamDestroy(own_stream);
}

blas *gpu_device::library_for(size_t voxels)
{
    if (voxels < LEAST_LIBRARY_VOXELS)
        return nullptr;
    if (!library) {
        library = std::make_unique<blas>();
        library->start(number);
    }
    return library.get();
}

int cuda_device_count(void)
{
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

void cuda_device_identity(int number, unsigned char identity[CUDA_IDENTITY_SIZE])
{
    /* Only this call is documented to tell a card's slices apart. They share a PCI address. */
    memset(identity, 0, CUDA_IDENTITY_SIZE);
    int handle = -1;
    if (number < cuda_device_count())
        call_driver("cuDeviceGet", &handle, number);
    call_driver("cuDeviceGetUuid_v2", identity, handle);
}

bool cuda_device_wake(int number)
{
    return number < cuda_device_count() && cudaSetDevice(number) == cudaSuccess;
}

device *cuda_device_open(int number, const device_setup *setup, error *error)
{
    device *opened = nullptr;
    catch_errors(*error, [&] { opened = open_device(number, *setup, false); });
    return opened;
}

void *cuda_current_context(void)
{
    void *context = nullptr;
    call_driver("cuCtxGetCurrent", &context);
    return context;
}

void cuda_restore_context(void *context)
{
    if (context)
        call_driver("cuCtxSetCurrent", context);
}

void cuda_invert(device *device, float *values, size_t count, float additive)
{
    attempt(device, nullptr,
            [&](gpu_device &) { launch_flat(invert, count, values, count, additive); });
}
