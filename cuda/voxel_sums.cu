/* The work on volumes that ends in a sum. Each is one kernel, whose threads take several voxels. */
#include "cuda/grid_sum.cuh"

namespace
{

constexpr int LEAST_VOXELS_PER_THREAD = 2;

template <class... Parameters, class... Arguments>
void launch_summing(void (*kernel)(Parameters...), size_t count, Arguments... arguments)
{
    const uint64_t blocks = divide_up(count, LEAST_VOXELS_PER_THREAD * FLAT_BLOCK);
    launch_early(kernel, {(unsigned)MIN(blocks, MOST_SUMMING_BLOCKS), FLAT_BLOCK}, arguments...);
}

__host__ __device__ size_t count_of(int3 size)
{
    return (size_t)size.x * size.y * size.z;
}

/* Calls visit(index) for this thread's voxels, in rising order. */
template <class Visit>
__device__ void for_each_index(size_t count, Visit visit)
{
    for (size_t j = flat_index(); j < count; j += (size_t)gridDim.x * FLAT_BLOCK)
        visit(j);
}

/* The same with visit(index, x, y, z). */
template <class Visit>
__device__ void for_each_place(int3 size, Visit visit)
{
    const unsigned width = size.x;
    const unsigned stride = gridDim.x * FLAT_BLOCK;
    unsigned x = (unsigned)flat_index() % width;
    unsigned row = (unsigned)flat_index() / width;
    for_each_index(count_of(size), [&](size_t j) {
        visit(j, (int)x, (int)(row % size.y), (int)(row / size.y));
        x += stride % width;
        row += stride / width + (x >= width);
        x -= x >= width ? width : 0;
    });
}

__global__ void find_largest(size_t count, const float *values, sum_room *room)
{
    await_earlier_kernels();
    float largest = 0;
    for_each_index(count, [&](size_t j) { largest = fmaxf(largest, values[j]); });
    sum_over_grid(
        largest, [](float a, float b) { return fmaxf(a, b); }, room,
        [&](float total) { room->figures.largest = total; });
}

__global__ void mask(int3 size, masking masking, sum_room *room)
{
    await_earlier_kernels();
    const int sizes[3] = {size.x, size.y, size.z};
    const float largest = room->figures.largest;
    long long quanta = 0;
    for_each_place(size, [&](size_t, int x, int y, int z) {
        quanta += mask_voxel(&masking, largest, sizes, x, y, z);
    });
    sum_over_grid(
        quanta, [](long long a, long long b) { return a + b; }, room,
        [&](long long total) { room->figures.quanta = total; });
}

__device__ void add_voxel(float2 &moments, float sensitivity, float value)
{
    moments.x += sensitivity * value;
    moments.y += sensitivity * value * value;
}

/* All blocks have read the ledger by the time that the last one changes it. */
__device__ void book(float2 own, const ledger_entry &entry, sum_room *room)
{
    sum_over_grid(double2{own.x, own.y}, add_pairs(), room, [&](double2 total) {
        ledger_book(&entry, image_moments{total.x, total.y});
    });
}

__global__ void step_by_em(size_t count, em_step step, const __grid_constant__ ledger_entry entry,
                           sum_room *room)
{
    await_earlier_kernels();
    const float units_per_quantum = ledger_units_per_quantum(&entry);
    const float share = (float)entry.share;
    float2 moments = {};
    for_each_index(count, [&](size_t j) {
        const float sensitivity = step.sensitivity[j];
        add_voxel(moments, sensitivity,
                  em_step_voxel(&step, j, sensitivity, units_per_quantum, share));
    });
    book(moments, entry, room);
}

template <bool HAS_PARTNERS>
__global__ void step_with_prior(int3 size, prior_step step, prior_volumes volumes,
                                const __grid_constant__ ledger_entry entry, sum_room *room)
{
    await_earlier_kernels();
    step.share /= ledger_units_per_quantum(&entry);
    const int sizes[3] = {size.x, size.y, size.z};
    float2 moments = {};
    for_each_place(size, [&](size_t j, int x, int y, int z) {
        const neighbors around = neighbors_of(sizes, x, y, z);
        const cube places = cube_of(&around);
        const float *image = volumes.image + j;
        const float *sensitivity = volumes.sensitivity + j;
        const prior_pull pull = HAS_PARTNERS
                                    ? prior_pull_of_partners(&step.prior, image, sensitivity,
                                                             volumes.partners + j, &places)
                                    : prior_pull_at(&step.prior, image, sensitivity, &around);
        prior_step_voxel(&step, image, sensitivity, pull, volumes.next + j,
                         volumes.before_momentum + j);
        add_voxel(moments, volumes.sensitivity[j], volumes.next[j]);
    });
    book(moments, entry, room);
}

/* With the norms squared. */
struct add_summaries {
    __device__ image_summary operator()(image_summary a, image_summary b) const
    {
        const float lead = fabsf(a.hottest_value) - fabsf(b.hottest_value);
        const bool is_a = lead > 0 || (lead == 0 && a.hottest_index < b.hottest_index);
        return {a.norm + b.norm, a.change_norm + b.change_norm,
                is_a ? a.hottest_index : b.hottest_index, is_a ? a.hottest_value : b.hottest_value};
    }
};

__global__ void summarize(size_t count, const float *image, float *previous, image_summary *summary,
                          sum_room *room)
{
    await_earlier_kernels();
    image_summary own = {};
    for_each_index(count, [&](size_t j) {
        const float value = image[j];
        const double change = value - previous[j];
        previous[j] = value;
        own = add_summaries()(own, {(double)value * value, change * change, j, value});
    });
    sum_over_grid(own, add_summaries(), room, [&](image_summary total) {
        *summary = {sqrt(total.norm), sqrt(total.change_norm), total.hottest_index,
                    total.hottest_value};
    });
}

} // namespace

void voxels_mask(int3 size, const masking &masking, sum_room *room)
{
    launch_summing(find_largest, count_of(size), count_of(size), masking.sensitivity, room);
    launch_summing(mask, count_of(size), size, masking, room);
}

void voxels_em_step(size_t count, const em_step &step, const ledger_entry &entry, sum_room *room)
{
    launch_summing(step_by_em, count, count, step, entry, room);
}

void voxels_prior_step(int3 size, const prior_step &step, prior_volumes volumes,
                       const ledger_entry &entry, sum_room *room)
{
    launch_summing(volumes.partners ? step_with_prior<true> : step_with_prior<false>,
                   count_of(size), size, step, volumes, entry, room);
}

void voxels_summarize(size_t count, const float *image, float *previous, image_summary *summary,
                      sum_room *room)
{
    launch_summing(summarize, count, count, image, previous, summary, room);
}
