#include "cuda/by_ray.cuh"
#include "cuda/gpu.cuh"
#include "cuda/planner.cuh"
#include "cuda/projection.cuh"
#include "cuda/voxels.cuh"

#include <algorithm>
#include <list>

namespace
{

constexpr size_t MOST_BATCH_RAYS = 1 << 26;
constexpr size_t MOST_BATCH_LINES = 1 << 21;
/* Keeps a batch's slots under 2^30, so that a tag can name them. */
constexpr uint64_t MOST_WORKSPACE_BYTES = 32ull << 30;
/* Planning takes one, and the rest holds the events. */
constexpr int WORKSPACE_PARTS = 5;
/* Left to the driver, cuBLAS and the rounding of allocations. */
constexpr double SPARE_SHARE = 0.04;
constexpr double SPARE_BYTES = 256 << 20;

struct gpu_projector : projector {
    gpu_projector(gpu_device &gpu, const projector_geometry &model, uint64_t event_bytes);

    brick_pass pass_over(const ray_batch &batch, const projector_geometry &model) const
    {
        return {model, grid, batch.view, piece_values.data()};
    }

    void mark_finished(int slab) const
    {
        if (slab_count > 1)
            gpu_of(device).slabs.mark_finished(slab);
    }

    int3 size;
    bricks grid;

    cuda_array<unsigned long long> own_sums;
    const float *image = nullptr;

    planner plans;
    ray_batch passing;
    std::list<ray_batch> kept;
    cuda_array<float> piece_values;
    cuda_array<value_scale> scale;
};

template <class Work>
bool attempt(projector *projector, error *report, Work work)
{
    return attempt(projector->device, report,
                   [&](gpu_device &) { work(*static_cast<gpu_projector *>(projector)); });
}

void set_image(projector *projector, const float *image)
{
    attempt(projector, nullptr, [&](gpu_projector &own) {
        own.image = image;
        /* For a rank that has no rays to project. */
        for (int slab = 0; slab < own.slab_count; slab++)
            own.mark_finished(slab);
    });
}

void collect(projector *projector, double quanta_per_unit, float *to)
{
    attempt(projector, nullptr, [&](gpu_projector &own) {
        voxels_collect(own.size, own.own_sums.data(), quanta_per_unit, to);
    });
}

void forget(projector *projector)
{
    attempt(projector, nullptr, [](gpu_projector &own) {
        own.kept.clear();
        projector_free_room(&own);
    });
}

void close_projector(projector *projector)
{
    cudaSetDevice(gpu_of(projector->device).number);
    delete static_cast<gpu_projector *>(projector);
}

ray_batch *plan(projector *projector, const ray *rays, const float *counts, size_t count,
                bool *kept, error *error)
{
    ray_batch *planned = nullptr;
    const bool done = attempt(projector, error, [&](gpu_projector &own) {
        *kept = projector_take_room(&own, own.plans.measure(own.geometry, rays, count,
                                                            ray_order::by_position, counts,
                                                            own.slab_count));
        planned = *kept ? &own.kept.emplace_back() : &own.passing;
        own.plans.fill(*planned, own.piece_values);
    });
    return done ? planned : nullptr;
}

void em_pass(projector *projector, const ray_batch *batch, ratio_scale scale, tally *tally)
{
    attempt(projector, nullptr, [&](gpu_projector &own) {
        brick_pass pass = own.pass_over(*batch, own.geometry);
        project_forward(pass, own.image);
        by_ray_ratios(pass.batch, pass.values, scale, tally);
        for (int slab = 0; slab < own.slab_count; slab++) {
            pass.batch = batch->slab_view(slab);
            project_back(pass, own.own_sums.data());
            own.mark_finished(slab);
        }
    });
}

bool back_project_lors(projector *projector, const lor_set *lors, uint64_t first, size_t count,
                       error *error)
{
    return attempt(projector, error, [&](gpu_projector &own) {
        ray_feed &feed = gpu_of(own.device).feed;
        projector_geometry model = own.geometry;
        model.tof_sigma_mm = 0;
        own.plans.measure(model, feed.generate(*lors, first, count), count, ray_order::as_given);
        own.plans.fill(own.passing, own.piece_values);
        project_back(own.pass_over(own.passing, model), own.own_sums.data());
    });
}

ray_batch *plan_in_order(projector *projector, const ray *rays, size_t count, bool is_last,
                         error *error)
{
    ray_batch *planned = nullptr;
    const bool done = attempt(projector, error, [&](gpu_projector &own) {
        own.kept_bytes +=
            own.plans.measure(own.geometry, rays, count, ray_order::by_position_in_runs) +
            count * sizeof(float);
        planned = &own.kept.emplace_back();
        own.plans.fill(*planned, own.piece_values);
        by_ray_weights(own.geometry, rays, count, planned->weights.reserve(count));
        check(cudaStreamSynchronize(current_stream));
        if (is_last)
            own.plans.release_room();
    });
    return done ? planned : nullptr;
}

void forward(projector *projector, const ray_batch *batch, float *values)
{
    attempt(projector, nullptr, [&](gpu_projector &own) {
        const brick_pass pass = own.pass_over(*batch, own.geometry);
        project_forward(pass, own.image);
        by_ray_gather(pass.batch, pass.values, values);
    });
}

void back(projector *projector, ray_batch *const *batches, size_t batch_count, const float *values,
          float *image)
{
    attempt(projector, nullptr, [&](gpu_projector &own) {
        value_scale *scale = own.scale.reserve(1);
        own.scale.clear();
        for (size_t i = 0, first = 0; i < batch_count; first += batches[i++]->view.ray_count)
            by_ray_count_magnitudes(*batches[i], values + first, scale);
        by_ray_choose_scale(scale);
        for (size_t i = 0, first = 0; i < batch_count; first += batches[i++]->view.ray_count) {
            const brick_pass pass = own.pass_over(*batches[i], own.geometry);
            by_ray_spread(pass.batch, values + first, scale, pass.values);
            project_back_signed(pass, own.own_sums.data());
        }
        voxels_collect_signed(own.size, own.own_sums.data(), &scale->quanta_per_unit, image);
    });
}

const projector_ops gpu_ops = {set_image, collect,           forget,        close_projector, plan,
                               em_pass,   back_project_lors, plan_in_order, forward,         back};

/* Each block loads a brick, however little it has to do. Where other streams fill the rest of the
 * card, fewer blocks waste less. */
int count_concurrent_blocks(const gpu_device &gpu)
{
    return gpu.own_stream ? (int)divide_up(gpu.multiprocessors, 3) : gpu.multiprocessors;
}

gpu_projector::gpu_projector(gpu_device &gpu, const projector_geometry &model, uint64_t event_bytes)
    : projector{&gpu_ops, &gpu, model}, size{model.size[0], model.size[1], model.size[2]},
      grid(bricks_for(&model, gpu.shared_bytes)), plans(grid, count_concurrent_blocks(gpu))
{
    if (grid.pitch[1] < 1)
        throw_error(ERROR_NO_DEVICE,
                    "the tube is too wide for a GPU with %d KiB of shared memory; "
                    "lower model.tube_fwhm_mm",
                    gpu.shared_bytes >> 10);
    projector_geometry without_tof = geometry;
    without_tof.tof_sigma_mm = 0;
    const uint64_t workspace_bytes = std::min(event_bytes / WORKSPACE_PARTS, MOST_WORKSPACE_BYTES);
    batch_capacity = std::clamp<size_t>(workspace_bytes / planner::most_bytes_per_ray(geometry), 1,
                                        MOST_BATCH_RAYS);
    lor_capacity = std::clamp<size_t>(workspace_bytes / planner::most_bytes_per_ray(without_tof),
                                      LEAST_LOR_CAPACITY, MOST_BATCH_LINES);
    spare_bytes = event_bytes - workspace_bytes;

    sums = reinterpret_cast<uint64_t *>(own_sums.reserve(geometry_voxel_count(&geometry)));
    own_sums.clear();
    slab_count = 1;
}

uint64_t room_for_events(const device_setup &setup, const projector_geometry &geometry,
                         int volume_count)
{
    size_t free_bytes;
    size_t total_bytes;
    check(cudaMemGetInfo(&free_bytes, &total_bytes));
    free_bytes += current_cache->count_spare_bytes();
    const double voxels = (double)geometry_voxel_count(&geometry);
    const double needed =
        voxels * (volume_count * sizeof(float) + sizeof(uint64_t)) + 2 * SPARE_BYTES;
    /* Ranks start at the same time, so what is free now does not tell what the others will take. */
    const int ranks = setup.comm ? setup.comm->ranks_on_device : 1;
    const double usable = (1 - SPARE_SHARE) * (double)free_bytes / ranks;
    const int *size = geometry.size;
    if (needed > usable)
        throw_error(ERROR_NO_MEMORY,
                    "a grid of %d x %d x %d voxels needs %s of GPU memory (%.0f bytes), and %s is "
                    "free; use fewer voxels",
                    size[0], size[1], size[2], memory_size_text(needed).text, needed,
                    memory_size_text(usable).text);
    const auto room = (uint64_t)(usable - needed + SPARE_BYTES);
    return setup.device_event_bytes > 0 ? std::min(setup.device_event_bytes, room) : room;
}

} // namespace

projector *gpu_projector_open(device *device, const projector_geometry *geometry, int volume_count,
                              error *error)
{
    projector *opened = nullptr;
    attempt(device, error, [&](gpu_device &gpu) {
        if (gpu.setup.iterates)
            gpu.library_for(geometry_voxel_count(geometry));
        opened =
            new gpu_projector(gpu, *geometry, room_for_events(gpu.setup, *geometry, volume_count));
    });
    return opened;
}
