#include "cuda/schedule.cuh"

#include <algorithm>
#include <numeric>

namespace
{

/* Costs are in octets of Joseph's method. Loading or flushing this many voxels takes as long, in a
 * brick that is nearly empty and in one that is full. Each octet fills some of it. */
constexpr double EMPTY_VOXELS_PER_OCTET = 6.2;
constexpr double FULL_VOXELS_PER_OCTET = 5;
constexpr double FILLING_PER_OCTET = 0.25;
/* Blocks run in waves, each half as long as the one before, so that the last ones even out what
 * the costs miss. The shortest is worth this many brick loads, or there is only one wave. A tube's
 * costs are less sure, since its pieces differ in bank conflicts, so its waves get shorter. */
constexpr double LOADS_PER_WAVE = 160;
constexpr double TUBE_LOADS_PER_WAVE = 10;
/* A block fills its multiprocessor. So a slab has a single wave, which leaves this part of them to
 * the kernels that sum the slab before it. */
constexpr int SUMMING_PARTS = 16;

/* Steps through all bricks in an order that mixes full and empty ones, since their costs differ
 * between forward and back. Neighbors are alike. */
int mixing_stride(int count)
{
    auto stride = (int)(0.382 * count); /* the golden section */
    while (std::gcd(stride, count) != 1)
        stride++;
    return stride;
}

/* Adds the blocks for some bricks to a schedule. */
class scheduler
{
  public:
    scheduler(const bricks &bricks, const uint32_t *starts, schedule &result)
        : grid(bricks), starts(starts), load_cost(bricks_voxels(&bricks) / FULL_VOXELS_PER_OCTET),
          least_load_cost(bricks_voxels(&bricks) / EMPTY_VOXELS_PER_OCTET), result(result)
    {
        for (int piece_class = 0; piece_class < grid.classes; piece_class++)
            class_costs.push_back(bricks_class_cost(&grid, piece_class));
    }

    void run(const std::vector<int> &numbers, int concurrent_blocks, int most_waves)
    {
        for (const int number : numbers)
            remaining += load_cost_of(number) + pieces_cost(number);
        const double loads = grid.hold_tubes ? TUBE_LOADS_PER_WAVE : LOADS_PER_WAVE;
        const double shortest_waves = remaining / (concurrent_blocks * load_cost * loads);
        const int waves =
            std::min<int>(1 + (int)std::log2(std::max(shortest_waves, 1.0)), most_waves);
        for (int wave = 0; wave < waves; wave++)
            weights.insert(weights.end(), concurrent_blocks, 1 << std::max(wave - 1, 0));
        weight_left = concurrent_blocks << (waves - 1);
        for (const int number : numbers)
            add_brick(number);
    }

  private:
    const uint32_t *buckets(int number) const
    {
        return starts + (size_t)number * grid.classes;
    }

    double pieces_cost(int number) const
    {
        double cost = 0;
        for (int i = 0; i < grid.classes; i++)
            cost += class_costs[i] * (buckets(number)[i + 1] - buckets(number)[i]);
        return cost;
    }

    double load_cost_of(int number) const
    {
        return std::min(least_load_cost + FILLING_PER_OCTET * pieces_cost(number), load_cost);
    }

    /* Each block but this one may have to load a brick that another has begun. */
    void start_block()
    {
        const int weight = weights.back();
        weights.pop_back();
        const double share = (remaining + weights.size() * load_cost) * weight / weight_left;
        weight_left -= weight;
        room = weights.empty() ? INFINITY : std::max(share, 1.25 * load_cost);
        result.first_job.push_back(result.jobs.size());
    }

    void start_job(int number, uint32_t begin)
    {
        result.jobs.push_back({bricks_locate(&grid, number), begin, begin});
        room -= load_cost_of(number);
        remaining -= load_cost_of(number);
    }

    void add_brick(int number)
    {
        if (room < load_cost_of(number))
            start_block();
        const uint32_t first = *buckets(number);
        const uint32_t end = *buckets(number + 1);
        const double mean_cost = pieces_cost(number) / (end - first);
        start_job(number, first);
        uint32_t next = first;
        for (int i = 0; i < grid.classes; i++)
            while (next < buckets(number)[i + 1]) {
                if (room <= 0) {
                    remaining += load_cost_of(number);
                    start_block();
                    start_job(number, next);
                }
                const double cost = are_dealt_out(grid) ? mean_cost : class_costs[i];
                const double fitting = std::min<double>(buckets(number)[i + 1] - next, room / cost);
                const auto taken = std::min((uint32_t)std::ceil(fitting / WARP) * WARP, end - next);
                result.jobs.back().end = next += taken;
                room -= taken * cost;
                remaining -= taken * cost;
            }
    }

    const bricks &grid;
    const uint32_t *starts;
    const double load_cost, least_load_cost;
    std::vector<double> class_costs;
    double remaining = 0;
    double room = 0;          /* in the current block */
    std::vector<int> weights; /* of the blocks to come, the next one last */
    int weight_left = 0;
    schedule &result;
};

int slab_of(const brick &where, const int size[3], int slab_count)
{
    const size_t slice = (size_t)size[0] * size[1];
    const int z = std::max(where.axis == 2 ? where.plane : where.v, 0);
    return std::min((int)(z * slice / slab_length(size[2] * slice, slab_count)), slab_count - 1);
}

} // namespace

schedule schedule_jobs(const bricks &bricks, const int size[3], int slab_count,
                       const uint32_t *bucket_starts, int concurrent_blocks)
{
    std::vector<int> used[MOST_SLABS];
    const int count = bricks.first[3];
    const int stride = mixing_stride(count);
    for (int i = 0, number = 0; i < count; i++, number = (number + stride) % count) {
        const uint32_t *buckets = bucket_starts + (size_t)number * bricks.classes;
        if (buckets[0] < buckets[bricks.classes])
            used[slab_of(bricks_locate(&bricks, number), size, slab_count)].push_back(number);
    }

    schedule result = {};
    const int blocks = concurrent_blocks - (slab_count > 1 ? concurrent_blocks / SUMMING_PARTS : 0);
    for (int slab = 0; slab < slab_count; slab++) {
        scheduler(bricks, bucket_starts, result)
            .run(used[slab], blocks, slab_count > 1 ? 1 : MOST_WAVES);
        result.first_block[slab + 1] = (int)result.first_job.size();
    }
    result.first_job.push_back(result.jobs.size());
    return result;
}
