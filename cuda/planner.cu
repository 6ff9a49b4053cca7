#include "cuda/planner.cuh"

#include "cuda/schedule.cuh"

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace
{

/* Of a ray's key, from the top. With one more for its run, they take three passes to sort. */
constexpr int COUNT_BITS = 3;
constexpr int BUCKET_BITS = 12;
constexpr int COURSE_BITS = 8;
constexpr int RAY_KEY_BITS = COUNT_BITS + BUCKET_BITS + COURSE_BITS;
/* The values of a run take 2 MiB, so that their scattered writes meet in the cache. */
constexpr int RUN_BITS = 19;

/* Rays with one key mostly have their pieces in the same buckets, where those then stand side by
 * side. The number of pieces leads, so that the rays of a warp fill their rows of slots. */
struct ray_course {
    __device__ void add(uint32_t bucket)
    {
        constexpr uint32_t GOLDEN_SECTION = 0x9E3779B1;
        hash = (hash + bucket) * GOLDEN_SECTION;
        first_hash = pieces++ == 0 ? hash : first_hash;
    }

    __device__ uint32_t key(uint32_t run) const
    {
        const uint32_t count = run << COUNT_BITS | pieces % (1 << COUNT_BITS);
        return __funnelshift_l(hash, __funnelshift_l(first_hash, count, BUCKET_BITS), COURSE_BITS);
    }

    uint32_t pieces = 0;
    uint32_t first_hash = 0, hash = 0; /* of the first bucket, and of all */
};

struct sorted_rays {
    const ray *rays;
    const uint32_t *order; /* or null */
    uint32_t count;

    __device__ size_t number(size_t i) const
    {
        return order ? order[i] : i;
    }

    __device__ ray operator[](size_t i) const
    {
        return ray_get_whole(rays + number(i));
    }
};

template <class Visit>
__device__ void for_each_piece(const cutting &cut, const ray &ray, Visit visit)
{
    for (ray_cutter cutter = ray_cutter_start(&cut.grid, &ray); cutter.plane < cutter.end;) {
        piece piece;
        const uint32_t bucket = ray_cutter_next(&cutter, &cut.grid, &piece);
        visit(bucket, piece);
    }
}

/* Rays that are to be sorted also get their keys and numbers. */
__global__ void survey_rays(const __grid_constant__ cutting cut, sorted_rays rays, int run_bits,
                            uint32_t *counts, uint32_t *keys, uint32_t *numbers, batch_needs *needs)
{
    const size_t i = flat_index();
    const ray ray = i < rays.count ? rays[i] : ray_that_misses();
    ray_course course;
    for_each_piece(cut, ray, [&](uint32_t bucket, const piece &) { course.add(bucket); });
    const uint32_t count = course.pieces;
    if (i < rays.count)
        counts[i] = count;
    if (i < rays.count && keys) {
        keys[i] = course.key(i >> run_bits);
        numbers[i] = i;
    }
    if (__syncthreads_or(ray.place != 0) && threadIdx.x == 0)
        needs->terms = 1;
    if (__syncthreads_or(count > 0 && ray.tof_sigma_mm != cut.model.tof_sigma_mm) &&
        threadIdx.x == 0)
        needs->tof_sigmas = cut.model.tof_sigma_mm > 0;
}

/* Each ray's pieces, and for the last of a warp also the rows of them all. */
__global__ void list_sizes(sorted_rays rays, const uint32_t *counts, uint2 *sizes)
{
    const size_t i = flat_index();
    const uint32_t count = i < rays.count ? counts[rays.number(i)] : 0;
    uint32_t rows = count;
    for (int distance = 1; distance < WARP; distance *= 2)
        rows = max(rows, __shfl_xor_sync(~0u, rows, distance));
    if (i < rays.count)
        sizes[i] = {count, lane() == WARP - 1 || i == rays.count - 1 ? rows : 0};
}

__global__ void key_pieces(const __grid_constant__ cutting cut, sorted_rays rays,
                           const uint2 *starts, batch_view batch, uint32_t *keys, uint32_t *tags)
{
    const size_t i = flat_index();
    const size_t warp_start = i - lane();
    if (warp_start >= rays.count)
        return;
    const uint32_t first_row = starts[warp_start].y;
    const uint32_t end_row = starts[MIN(warp_start + WARP, rays.count)].y;
    const uint32_t first = starts[MIN(i, rays.count)].x;
    const uint32_t count = starts[MIN(i + 1, rays.count)].x - first;
    uint32_t full = 0;
    for (uint32_t row = first_row; row < end_row; row++) {
        const uint32_t lanes = __ballot_sync(~0u, row - first_row < count);
        batch.row_lanes[row] = lanes;
        full += lanes == ~0u;
    }
    batch.rows[i / WARP] = {first_row, full};
    if (warp_start + WARP >= rays.count)
        batch.rows[i / WARP + 1] = {end_row, 0};
    if (count == 0)
        return;
    uint32_t done = 0;
    for_each_piece(cut, rays[i], [&](uint32_t bucket, const piece &) {
        keys[first + done] = bucket;
        tags[first + done] = tag_of((first_row + done) * WARP + lane(), done);
        done++;
    });
}

/* Keeps the sorted tags in their places, and tells each slot where that is. */
__global__ void place_tags(const __grid_constant__ bricks grid, const uint32_t *bucket_starts,
                           const uint32_t *keys, const uint32_t *sorted, uint32_t count,
                           uint32_t *tags, uint32_t *places)
{
    const size_t i = flat_index();
    if (i < count) {
        const uint32_t *buckets = bucket_starts + (keys[i] - keys[i] % grid.classes);
        const uint32_t first = buckets[0];
        const uint32_t place =
            are_dealt_out(grid) ? first + dealt_place(i - first, buckets[grid.classes] - first) : i;
        places[own_slot(sorted[i])] = place;
        tags[place] = sorted[i];
    } else if (i < count + SPARE_PIECES) {
        tags[i] = 0;
    }
}

__global__ void find_buckets(const uint32_t *sorted_keys, uint32_t count, uint32_t *starts,
                             uint32_t start_count)
{
    const size_t bucket = flat_index();
    if (bucket >= start_count)
        return;
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (sorted_keys[middle] < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    starts[bucket] = low;
}

__global__ void write_pieces(const __grid_constant__ cutting cut, sorted_rays rays,
                             const float *counts, const uint32_t *places, batch_view batch,
                             float *values)
{
    const size_t i = flat_index();
    if (i >= rays.count)
        return;
    const ray ray = rays[i];
    const float per_cut_plane =
        cut.model.tof_sigma_mm > 0
            ? ray_tof_rate(&cut.model, &ray) / (GAUSSIAN_RATE * cut.model.tof_cut_sigmas)
            : 0;
    if (i == 0 && batch.tof_rate_stride == 0)
        *batch.tof_rates_per_mm = tof_rate_per_mm(cut.model.tof_sigma_mm);
    batch.weights[i] = ray_weight(&cut.model, &ray);
    if (batch.terms)
        batch.terms[i] = ray.value;
    if (counts)
        batch.counts[i] = counts[rays.number(i)];
    const uint32_t first_slot = batch.rows[i / WARP].first * WARP + lane();
    uint32_t done = 0;
    for_each_piece(cut, ray, [&](uint32_t, const piece &piece) {
        const uint32_t slot = first_slot + done * WARP;
        const uint32_t place = places[slot];
        const packed_piece packed = piece_pack(&piece, per_cut_plane);
        const uint32_t *words = packed.words;
        reinterpret_cast<uint4 *>(batch.pieces)[place] = {words[0], words[1], words[2], words[3]};
        if (batch.tof_rate_stride > 0)
            batch.tof_rates_per_mm[place] = tof_rate_per_mm(ray.tof_sigma_mm);
        if (done++ % RATIO_ROWS == 0)
            values[slot] = ray.value;
    });
}

} // namespace

planner::planner(const bricks &bricks, int concurrent_blocks)
    : cut{{}, bricks}, concurrent_blocks(concurrent_blocks)
{
}

size_t planner::most_bytes_per_ray(const projector_geometry &projector)
{
    const int *size = projector.size;
    const float *voxel_mm = projector.voxel_mm;
    float planes = (float)std::max({size[0], size[1], size[2]});
    if (projector.tof_sigma_mm > 0)
        planes = std::min(planes, 2 * projector.tof_cut_sigmas * projector.tof_sigma_mm /
                                          std::min({voxel_mm[0], voxel_mm[1], voxel_mm[2]}) +
                                      2);

    /* A piece takes 16 bytes to sort, 20 in the batch and 4 for its value, and has an octet. */
    const size_t most_pieces = (size_t)planes / OCTET + 2;
    return sizeof(ray) + 24 + most_pieces * 40;
}

void planner::sort_pairs(uint32_t count, int bits)
{
    cub::DoubleBuffer<uint32_t> both_keys(keys.data(), other_keys.reserve(count));
    cub::DoubleBuffer<uint32_t> both_numbers(numbers.data(), other_numbers.reserve(count));
    const auto sort = [&](void *storage, size_t &bytes) {
        check(cub::DeviceRadixSort::SortPairs(storage, bytes, both_keys, both_numbers, count, 0,
                                              bits, current_stream));
    };
    size_t bytes = 0;
    sort(nullptr, bytes);
    sort(scratch.reserve(bytes), bytes);
    sorted_keys = both_keys.Current();
    sorted_numbers = both_numbers.Current();
}

size_t planner::most_blocks() const
{
    return (size_t)concurrent_blocks * MOST_WAVES;
}

size_t planner::lay_out(batch_view &view, char *memory) const
{
    size_t bytes = 0;
    const auto take = [&](auto *&array, size_t count) {
        array = count > 0 && memory ? reinterpret_cast<decltype(+array)>(memory + bytes) : nullptr;
        bytes += divide_up(count * sizeof *array, 256) * 256;
    };
    take(view.pieces, needs.pieces + SPARE_PIECES);
    take(view.tof_rates_per_mm, needs.tof_sigmas ? needs.pieces + SPARE_PIECES : 1);
    take(view.tags, needs.pieces + SPARE_PIECES);
    take(view.rows, divide_up(ray_count, WARP) + 1);
    take(view.row_lanes, needs.rows);
    take(view.weights, ray_count);
    take(view.terms, needs.terms ? ray_count : 0);
    take(view.counts, event_counts ? ray_count : 0);
    take(view.first_job, most_blocks() + 1);
    take(view.jobs, most_blocks() + std::min<size_t>(needs.pieces, cut.grid.first[3]));
    view.tof_rate_stride = needs.tof_sigmas * sizeof(float);
    view.ray_count = ray_count;
    return bytes;
}

size_t planner::measure(const projector_geometry &projector, const ray *new_rays, uint32_t count,
                        ray_order wanted, const float *new_counts, int new_slab_count)
{
    cut.model = projector;
    rays = new_rays;
    event_counts = new_counts;
    ray_count = count;
    slab_count = new_slab_count;
    order = nullptr;
    /* The needs follow the last size, where the scan leaves the totals. */
    uint2 *sizes = starts.reserve(count + sizeof needs / sizeof *sizes);
    auto *found = reinterpret_cast<batch_needs *>(sizes + count);
    check(cudaMemsetAsync(found, 0, sizeof needs, current_stream));
    const bool sorts = wanted != ray_order::as_given;
    const int run_bits = wanted == ray_order::by_position ? 31 : RUN_BITS;
    launch_flat(survey_rays, count, cut, sorted_rays{rays, order, count}, run_bits,
                piece_counts.reserve(count), sorts ? keys.reserve(count) : nullptr,
                sorts ? numbers.reserve(count) : nullptr, found);
    if (sorts) {
        sort_pairs(count, RAY_KEY_BITS + 32 - __builtin_clz((count - 1) >> run_bits | 1));
        queue_copy(ray_numbers.reserve(count), sorted_numbers, count);
        order = ray_numbers.data();
    }

    launch_flat(list_sizes, count, sorted_rays{rays, order, count}, piece_counts.data(), sizes);
    const auto scan = [&](void *storage, size_t &bytes) {
        check(cub::DeviceScan::ExclusiveScan(storage, bytes, sizes, add_pairs(), uint2{}, count + 1,
                                             current_stream));
    };
    size_t bytes = 0;
    scan(nullptr, bytes);
    scan(scratch.reserve(bytes), bytes);
    /* A copy to plain memory would wait inside the driver, and hold up other threads' calls. */
    sleep_through_queued_work();
    check(cudaStreamSynchronize(current_stream));
    copy_and_wait(&needs, found, 1);

    batch_view view;
    return lay_out(view, nullptr);
}

void planner::fill(ray_batch &batch, cuda_array<float> &values)
{
    batch_view &view = batch.view;
    lay_out(view, batch.memory.reserve(lay_out(view, nullptr)));
    const sorted_rays sorted{rays, order, ray_count};
    launch_flat(key_pieces, ray_count, cut, sorted, starts.data(), view, keys.reserve(needs.pieces),
                numbers.reserve(needs.pieces));

    const uint32_t buckets = (uint32_t)cut.grid.first[3] * cut.grid.classes;
    sort_pairs(needs.pieces, 32 - __builtin_clz(buckets));
    launch_flat(find_buckets, buckets + 1, sorted_keys, needs.pieces,
                bucket_starts.reserve(buckets + 1), buckets + 1);
    copy_and_wait(host_bucket_starts.reserve(buckets + 1), bucket_starts.data(), buckets + 1);

    /* The device writes the pieces while the host shares them out. */
    const size_t slot_count = (size_t)MAX(needs.rows, 1) * WARP;
    uint32_t *places = (sorted_keys == keys.data() ? other_keys : keys).reserve(slot_count);
    launch_flat(place_tags, needs.pieces + SPARE_PIECES, cut.grid, bucket_starts.data(),
                sorted_keys, sorted_numbers, needs.pieces, view.tags, places);
    launch_flat(write_pieces, ray_count, cut, sorted, event_counts, places, view,
                values.reserve(slot_count));
    const schedule schedule = schedule_jobs(cut.grid, cut.model.size, slab_count,
                                            host_bucket_starts.data(), concurrent_blocks);
    view.blocks = (int)schedule.first_job.size() - 1;
    std::copy_n(schedule.first_block, slab_count + 1, batch.first_block);
    /* The wait for the buckets has also ended the last batch's copies from these buffers. */
    std::copy(schedule.first_job.begin(), schedule.first_job.end(),
              host_first_job.reserve(most_blocks() + 1));
    std::copy(schedule.jobs.begin(), schedule.jobs.end(),
              host_jobs.reserve(most_blocks() + cut.grid.first[3]));
    queue_copy(view.first_job, host_first_job.data(), schedule.first_job.size());
    queue_copy(view.jobs, host_jobs.data(), schedule.jobs.size());
}

void planner::release_room()
{
    for (auto *array : {&keys, &numbers, &other_keys, &other_numbers, &ray_numbers, &piece_counts})
        array->release();
    starts.release();
    scratch.release();
}
