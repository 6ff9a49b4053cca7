#include "cuda/projection.cuh"

#include "cuda/joseph.cuh"
#include "cuda/tube.cuh"

#include <cub/block/block_reduce.cuh>

namespace
{

#ifndef THREADS_N
#define THREADS_N 768
#endif
constexpr int THREADS = THREADS_N;

/* A brick's sums have 32 bits. A thread that finds a word past FULL moves its top bits to the
 * 64-bit sums before it starts another piece. Until one has, every thread can add to that word
 * once, which limits what a piece may add in shared memory. Heavier pieces go straight out. */
constexpr uint32_t FULL = 1u << 30;
constexpr float MOST_SHARED_QUANTA = (0x1p32f - FULL) / (THREADS + 8);

extern __shared__ __align__(128) char shared_brick[];

/* The place of a job's brick in the volume. */
class brick_frame
{
  public:
    __device__ brick_frame(const projector &model, const brick &where) : where(where)
    {
        const long long strides[3] = {1, model.size[0], (long long)model.size[0] * model.size[1]};
        const int axes[3] = {where.axis, u_axis(where.axis), v_axis(where.axis)};
#pragma unroll
        for (int i = 0; i < 3; i++) {
            sizes[i] = ALONG(model.size, axes[i]);
            steps[i] = (int)ALONG(strides, axes[i]);
        }
    }

    __device__ bool holds(cell at) const
    {
        return where.plane + at.plane < sizes[0] &&
               (unsigned)(where.u + at.u) < (unsigned)sizes[1] &&
               (unsigned)(where.v + at.v) < (unsigned)sizes[2];
    }

    __device__ long long voxel(cell at) const
    {
        return (long long)(where.plane + at.plane) * steps[0] +
               (long long)(where.u + at.u) * steps[1] + (long long)(where.v + at.v) * steps[2];
    }

    __device__ void add(unsigned long long *sums, cell at, unsigned long long quanta) const
    {
        if (quanta != 0 && holds(at))
            atomicAdd(sums + voxel(at), quanta);
    }

    /* Calls visit(word, voxel, inside) for every cell, with neighboring lanes at neighboring x. */
    template <class Model, class Visit>
    __device__ void for_each_cell(const bricks &grid, Visit visit) const
    {
        const int u_groups = grid.size[0] / 8;
        for (int i = threadIdx.x; i < grid.planes * grid.size[0]; i += THREADS) {
            const int along_x = i % 8;
            const int beside = i / 8 % 4;
            const int group = i / WARP;
            const cell start = where.axis == 0 ? cell{group % (grid.planes / 8) * 8 + along_x,
                                                      group / (grid.planes / 8) * 4 + beside, 0}
                                               : cell{group / u_groups * 4 + beside,
                                                      group % u_groups * 8 + along_x, 0};
            const bool column_inside = holds({start.plane, start.u, -where.v});
            const int first_word = Model::word(grid, start);
            const int next_word = Model::word(grid, {0, 0, 1});
            const int next_quad = Model::word(grid, {0, 0, 4});
            long long index = voxel(start);
#pragma unroll 3
            for (int quad = 0; quad < grid.size[1] / 4; quad++)
#pragma unroll
                for (int j = 0; j < 4; j++, index += steps[2])
                    visit(first_word + quad * next_quad + j * next_word, index,
                          column_inside && (unsigned)(where.v + 4 * quad + j) < (unsigned)sizes[2]);
        }
    }

  private:
    brick where;
    int sizes[3]; /* of the volume, along the planes, u and v */
    int steps[3];
};

/* Starts a copy to shared memory that does not hold up the thread, on cards that can. */
__device__ void load_word(float *to, const float *from, bool inside)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(
                     (uint32_t)__cvta_generic_to_shared(to)),
                 "l"(from), "r"(inside ? 4 : 0));
#else
    *to = inside ? *from : 0;
#endif
}

__device__ void wait_for_words()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

/* Past the end, a piece of no planes. */
template <bool WITH_TOF>
__device__ loaded_piece load_piece(const batch_view &batch, uint32_t index, uint32_t end)
{
    loaded_piece piece = {};
    if (index < end) {
        piece.line = __ldcs(batch.lines + index);
        piece.span = __ldcs(batch.spans + index);
        if (WITH_TOF)
            piece.tof = __ldcs(batch.tofs + index);
    }
    return piece;
}

template <class Model, bool WITH_TOF>
__global__ void __launch_bounds__(THREADS, 1)
    forward(const __grid_constant__ brick_pass pass, const float *image)
{
    const batch_view &batch = pass.batch;
    const Model model(pass);
    for (uint32_t number = batch.first_job[blockIdx.x]; number < batch.first_job[blockIdx.x + 1];
         number++) {
        const job job = batch.jobs[number];
        __syncthreads();
        brick_frame(pass.model, job.where)
            .for_each_cell<Model>(pass.grid, [&](int word, long long voxel, bool inside) {
                load_word((float *)shared_brick + word, inside ? image + voxel : image, inside);
            });
        loaded_piece next = load_piece<WITH_TOF>(batch, job.begin + threadIdx.x, job.end);
        wait_for_words();

        for (uint32_t i = job.begin + threadIdx.x; i < job.end; i += THREADS) {
            const loaded_piece piece = next;
            next = load_piece<WITH_TOF>(batch, i + THREADS, job.end);
            pass.values[i] = model.template gather<WITH_TOF>(piece, job.where.axis, shared_brick);
        }
    }
}

/* The whole warp adds one piece to the 64-bit sums, a plane to each lane. */
template <class Model, bool WITH_TOF>
__device__ __noinline__ void add_heavy_piece(const brick_pass &pass, const job *job, uint32_t index,
                                             unsigned long long *sums)
{
    const loaded_piece piece = load_piece<WITH_TOF>(pass.batch, index, job->end);
    if (!(piece.plane_mask() >> lane() & 1))
        return;
    const brick_frame frame(pass.model, job->where);
    const float steps = lane() - OCTET * piece.first_octet();
    const float t = (steps - piece.tof.x) * piece.tof.y;
    const float quanta = pass.values[index] * quick_exp2(-t * t);
    Model::visit_plane(pass.model, piece, job->where.axis, fmaf(steps, piece.line.y, piece.line.x),
                       fmaf(steps, piece.line.w, piece.line.z), [&](int u, int v, float shape) {
                           frame.add(sums, {lane(), u, v}, __float2ull_rn(quanta * shape));
                       });
}

template <class Model>
__device__ __noinline__ void drain_word(const brick_pass &pass, const job *job, uint32_t byte,
                                        unsigned long long *sums)
{
    const uint32_t top = atomicAnd((uint32_t *)(shared_brick + byte), FULL - 1) & ~(FULL - 1);
    if (top != 0)
        brick_frame(pass.model, job->where).add(sums, Model::cell_of(pass.grid, byte / 4), top);
}

template <class Model, bool WITH_TOF>
__global__ void __launch_bounds__(THREADS, 1)
    back(const __grid_constant__ brick_pass pass, unsigned long long *sums)
{
    const batch_view &batch = pass.batch;
    const Model model(pass);
    uint32_t *words = (uint32_t *)shared_brick;
    const int word_count = pass.grid.planes * pass.grid.size[0] * pass.grid.size[1];
    for (uint32_t number = batch.first_job[blockIdx.x]; number < batch.first_job[blockIdx.x + 1];
         number++) {
        const job *job = batch.jobs + number;
        const uint32_t end = job->end;
        const int axis = job->where.axis;
        uint32_t i = job->begin + threadIdx.x;
        loaded_piece next = load_piece<WITH_TOF>(batch, i, end);
        float next_quanta = i < end ? __ldcs(pass.values + i) : 0;
        __syncthreads();
        for (int quad = threadIdx.x; quad < word_count / 4; quad += THREADS)
            ((uint4 *)words)[quad] = {};
        __syncthreads();

        for (; i - lane() < end; i += THREADS) {
            const loaded_piece piece = next;
            const float quanta = next_quanta;
            next = load_piece<WITH_TOF>(batch, i + THREADS, end);
            next_quanta = i + THREADS < end ? __ldcs(pass.values + i + THREADS) : 0;

            /* The bits of a subnormal float are the integer that it stands for, so products with
             * one need no conversion. */
            const bool heavy = quanta > MOST_SHARED_QUANTA;
            uint32_t found = 0;
            model.template scatter<WITH_TOF>(
                piece, axis, heavy ? 0 : quanta * 0x1p-149f, [&](uint32_t byte, float share) {
                    found |= atomicAdd((uint32_t *)(shared_brick + byte), __float_as_uint(share));
                });
            if (found >= FULL)
                model.template scatter<false>(piece, axis, 0, [&](uint32_t byte, float) {
                    drain_word<Model>(pass, job, byte, sums);
                });
            for (uint32_t lanes = __ballot_sync(~0u, heavy); lanes != 0; lanes &= lanes - 1)
                add_heavy_piece<Model, WITH_TOF>(pass, job, i - lane() + __ffs(lanes) - 1, sums);
        }

        __syncthreads();
        brick_frame(pass.model, job->where)
            .for_each_cell<Model>(pass.grid, [&](int word, long long voxel, bool inside) {
                const uint32_t quanta = words[word];
                if (inside && quanta != 0)
                    atomicAdd(sums + voxel, (unsigned long long)quanta);
            });
    }
}

/* Adds a ray's pieces in their order along it, so the sum does not depend on the batch. */
__global__ void ratios(batch_view batch, float *values, ratio_scale scale, tally *tally)
{
    const size_t i = flat_index();
    struct event_ratio ratio = {};
    if (i < batch.ray_count) {
        const uint32_t *first = batch.slots + batch.first_piece[i];
        const uint32_t *end = batch.slots + batch.first_piece[i + 1];
        const float2 terms = __ldcs(batch.terms + i);
        float sum = 0;
        for (const uint32_t *slot = first; slot < end; slot += 4) {
            float parts[4];
#pragma unroll
            for (int j = 0; j < 4; j++)
                parts[j] = slot + j < end ? values[slot[j]] : 0;
            sum += (parts[0] + parts[1]) + (parts[2] + parts[3]);
        }
        ratio = event_ratio(scale, terms.x, sum, terms.y);
        for (const uint32_t *slot = first; slot < end; slot++)
            values[*slot] = ratio.quanta;
    }

    const long long logs = cub::BlockReduce<long long, FLAT_BLOCK>().Sum(ratio.log2_denominator);
    const int explained = __syncthreads_count(ratio.explained);
    if (threadIdx.x == 0) {
        atomicAdd((unsigned long long *)&tally->log2_denominators, logs);
        atomicAdd((unsigned long long *)&tally->explained_events, explained);
    }
}

/* `kernels` is indexed by the line model, then by the use of TOF. */
template <class Volume>
void launch_bricks(void (*const kernels[2][2])(brick_pass, Volume), const brick_pass &pass,
                   Volume volume)
{
    if (pass.batch.blocks == 0)
        return;
    const auto kernel = kernels[pass.model.model == LINE_TUBE][pass.model.tof_sigma_mm > 0];
    const int bytes = pass.grid.planes * pass.grid.size[0] * pass.grid.size[1] * 4;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    kernel<<<pass.batch.blocks, THREADS, bytes>>>(pass, volume);
    check(cudaGetLastError());
}

} // namespace

void project_forward(const brick_pass &pass, const float *image)
{
    static void (*const kernels[2][2])(brick_pass, const float *) = {
        {forward<joseph_model, false>, forward<joseph_model, true>},
        {forward<tube_model, false>, forward<tube_model, true>},
    };
    launch_bricks(kernels, pass, image);
}

void project_ratios(const brick_pass &pass, ratio_scale scale, tally *tally)
{
    launch_flat(ratios, pass.batch.ray_count, pass.batch, pass.values, scale, tally);
}

void project_back(const brick_pass &pass, unsigned long long *sums)
{
    static void (*const kernels[2][2])(brick_pass, unsigned long long *) = {
        {back<joseph_model, false>, back<joseph_model, true>},
        {back<tube_model, false>, back<tube_model, true>},
    };
    launch_bricks(kernels, pass, sums);
}
