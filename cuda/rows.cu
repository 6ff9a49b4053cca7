/* The GPU's row_ops. The work itself is in the jobs' headers, which the CPU runs too. */
#include "cuda/gpu.cuh"
#include "cuda/steps.cuh"

extern "C" {
#include "core/corrections/lookup/additive_job.h"
#include "core/corrections/prescan_job.h"
#include "core/events/dealing_job.h"
#include "core/events/screening_job.h"
}

namespace
{

/* A thread that adds to shared sums takes a run of rows, so that there are few additions. */
constexpr size_t COUNTED_ROWS = 8;
constexpr size_t DEALT_ROUNDS = 8;

/* A block's lines leave together, since a thread's own would be stored word by word, far apart. */
__global__ void screen_rows(const __grid_constant__ screening_job job)
{
    __shared__ lor lines[FLAT_BLOCK];
    const size_t i = flat_index();
    if (i < job.rows.count) {
        lor line = {};
        screen_row(&job.rules, &job.stored, i, &line);
        const ray ray = lor_ray(&job.rules.projector, &line);
        screening_finish_row(&job, i, &line, &ray);
        ray_put_whole(job.rows.rays + i, ray);
        lines[threadIdx.x] = line;
    }
    if (!job.rows.lines)
        return;
    __syncthreads();
    const size_t first = i - threadIdx.x;
    const size_t words = MIN(job.rows.count - first, FLAT_BLOCK) * sizeof(lor) / sizeof(uint32_t);
    const uint32_t *from = reinterpret_cast<const uint32_t *>(lines);
    uint32_t *to = reinterpret_cast<uint32_t *>(job.rows.lines + first);
    for (unsigned word = threadIdx.x; word < words; word += FLAT_BLOCK)
        to[word] = from[word];
}

__global__ void count_rows(const __grid_constant__ screening_job job)
{
    const size_t first = flat_index() * COUNTED_ROWS;
    if (first < job.rows.count)
        screening_count_rows(&job, first, MIN(first + COUNTED_ROWS, job.rows.count));
}

__global__ void prescan_runs(const __grid_constant__ prescan_job job)
{
    const size_t first = flat_index() * COUNTED_ROWS;
    if (first < job.rows.count)
        prescan_rows(&job, first, MIN(first + COUNTED_ROWS, job.rows.count));
}

/* A map is small enough for the cache, and nothing is written to it, so it needs no bricks. */
__global__ void find_terms(const __grid_constant__ additive_job job)
{
    const size_t i = flat_index();
    if (i >= job.rows.count || job.rows.rays[i].planes == 0)
        return;
    const lor line = job.rows.lines[i];
    job.rows.rays[i].value = additive_value(&job, &line, additive_mu_integral(&job, &line));
}

__global__ void make_pairs(const __grid_constant__ row_pairing job)
{
    if (flat_index() < job.count)
        pair_with_next_row(&job, flat_index());
}

/* Neighboring threads take neighboring subsets, and so neighboring rows. */
__global__ void deal_runs(const __grid_constant__ dealing_job job, uint64_t rounds)
{
    const uint64_t first = flat_index() / job.deal.subsets * DEALT_ROUNDS;
    if (first < rounds)
        deal_rounds(&job, (int)(flat_index() % job.deal.subsets), first,
                    MIN(first + DEALT_ROUNDS, rounds));
}

void *begin_send(device *device, error *error)
{
    void *buffer = nullptr;
    attempt(device, error, [&](gpu_device &gpu) { buffer = gpu.ring.next_buffer(); });
    return buffer;
}

void end_send(device *device, void *to, size_t bytes)
{
    attempt(device, nullptr, [&](gpu_device &gpu) { gpu.ring.send(to, bytes); });
}

template <class... Arguments>
void launch_on(device *device, Arguments... arguments)
{
    attempt(device, nullptr, [&](gpu_device &) { launch_flat(arguments...); });
}

void screen(device *device, const screening_job *job)
{
    launch_on(device, screen_rows, job->rows.count, *job);
    launch_on(device, count_rows, divide_up(job->rows.count, COUNTED_ROWS), *job);
}

void run_prescan(device *device, const prescan_job *job)
{
    launch_on(device, prescan_runs, divide_up(job->rows.count, COUNTED_ROWS), *job);
}

void add_terms(device *device, const additive_job *job)
{
    launch_on(device, find_terms, job->rows.count, *job);
}

void pair_rows(device *device, const row_pairing *job)
{
    launch_on(device, make_pairs, job->count, *job);
}

void deal_out(device *device, const dealing_job *job)
{
    const uint64_t rounds = dealing_round_count(job);
    launch_on(device, deal_runs, divide_up(rounds, DEALT_ROUNDS) * job->deal.subsets, *job, rounds);
}

void run_registration_step(device *device, int step, const void *work, size_t items)
{
    attempt(device, nullptr, [&](gpu_device &) { launch_registration_step(step, work, items); });
}

} // namespace

const row_ops gpu_row_ops = {begin_send, end_send, screen,    run_prescan,
                             add_terms,  deal_out, pair_rows, run_registration_step};
