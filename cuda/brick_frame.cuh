/* The place of a brick in the volume, and the moving of its voxels between the two. A thread takes
 * a column along v at a time, and neighboring lanes are at neighboring x. */
#ifndef PETREL_CUDA_BRICK_FRAME_CUH
#define PETREL_CUDA_BRICK_FRAME_CUH

#include "cuda/layout.cuh"

/* Starts a copy to shared memory that does not hold up the thread, on cards that can. */
__device__ inline void start_copy(float *to, const float *from)
{
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
        "l"(from));
#else
    *to = *from;
#endif
}

__device__ inline void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

template <class Layout>
class brick_frame
{
  public:
    __device__ brick_frame(const projector_geometry &model, const bricks &grid, const brick &where)
        : grid(grid), where(where)
    {
        const long long strides[3] = {1, model.size[0], (long long)model.size[0] * model.size[1]};
        const int axes[3] = {where.axis, u_axis(where.axis), v_axis(where.axis)};
#pragma unroll
        for (int i = 0; i < 3; i++) {
            sizes[i] = ALONG(model.size, axes[i]);
            steps[i] = (int)ALONG(strides, axes[i]);
        }
    }

    /* Starts to fill the brick, with 0 outside the volume. */
    __device__ void load(const float *image) const
    {
        if (where.axis != 0) {
            load_quads(image);
            return;
        }
        for_each_column([&](const column &column) {
            float *words = (float *)brick_words + column.word;
            const float *voxels = image + column.voxel;
#pragma unroll 4
            for (int v = column.first; v < column.end; v++)
                start_copy(words + v * V_WORDS, voxels + (long long)v * steps[2]);
            for_rows_outside(column, [&](int v) { words[v * V_WORDS] = 0; });
        });
    }

    /* Adds each word, less `empty_word` and read as a `Word`, to its voxel's sum. */
    template <class Word>
    __device__ void flush(unsigned long long *sums, uint32_t empty_word) const
    {
        for_each_column([&](const column &column) {
            const uint32_t *words = brick_words + column.word;
            unsigned long long *sum = sums + column.voxel + (long long)column.first * steps[2];
#pragma unroll 1
            for (int v = column.first; v < column.end; v += 4) {
                Word bits[4];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    bits[i] =
                        v + i < column.end ? (Word)(words[(v + i) * V_WORDS] - empty_word) : 0;
#pragma unroll
                for (int i = 0; i < 4; i++, sum += steps[2])
                    add_unless_zero(sum, bits[i]);
            }
        });
    }

    /* Past the brick, to the voxel that it has at `address`. */
    __device__ void add(unsigned long long *sums, uint32_t address, unsigned long long quanta) const
    {
        const brick_voxel at = Layout::voxel_at(grid, address);
        const column column = column_at(at.plane, at.u);
        if (at.v >= column.first && at.v < column.end)
            add_unless_zero(sums + column.voxel + (long long)at.v * steps[2], quanta);
    }

  private:
    static constexpr int V_WORDS = Layout::V_WORDS;
    static constexpr int QUADS_IN_FLIGHT = 6;

    struct column {
        int word; /* at v = 0 */
        long long voxel;
        int first, end; /* the rows that are in the volume */
    };

    template <class Word>
    __device__ static void add_unless_zero(unsigned long long *sum, Word quanta)
    {
        if (quanta != 0)
            atomicAdd(sum, (unsigned long long)quanta);
    }

    __device__ column column_at(int plane, int u) const
    {
        const bool is_inside =
            where.plane + plane < sizes[0] && (unsigned)(where.u + u) < (unsigned)sizes[1];
        const int end = is_inside ? CLAMP(sizes[2] - where.v, 0, grid.size[1]) : 0;
        return {Layout::word_of(grid, {plane, u, 0}),
                (long long)(where.plane + plane) * steps[0] + (long long)(where.u + u) * steps[1] +
                    (long long)where.v * steps[2],
                CLAMP(-where.v, 0, end), end};
    }

    template <class Visit>
    __device__ void for_rows_outside(const column &column, Visit visit) const
    {
#pragma unroll 1
        for (int v = 0; v < column.first; v++)
            visit(v);
#pragma unroll 1
        for (int v = column.end; v < grid.size[1]; v++)
            visit(v);
    }

    template <class Visit>
    __device__ void for_each_column(Visit visit) const
    {
        constexpr int DEPTH = Layout::DEPTH;
        constexpr int ROW = 16; /* lanes along u, if that is x */
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < grid.planes * BRICK_U; i += BRICK_THREADS) {
            const unsigned warp = i / WARP;
            visit(where.axis == 0
                      ? column_at(i % DEPTH + i / (DEPTH * BRICK_U) * DEPTH, i / DEPTH % BRICK_U)
                      : column_at(warp / (BRICK_U / ROW) * (WARP / ROW) + lane() / ROW,
                                  warp % (BRICK_U / ROW) * ROW + i % ROW));
        }
    }

    /* Where u is x, neighboring lanes would meet in a bank. So a thread stores four planes at once.
     * No piece holds a plane past the volume's last, so there any voxel will do. */
    __device__ void load_quads(const float *image) const
    {
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < grid.planes / 2 * BRICK_U; i += BRICK_THREADS) {
            const unsigned group = i / (2 * BRICK_U);
            const int plane = group / 2 * OCTET + i % 2 * 4;
            const column column = column_at(plane, i / 2 % BRICK_U);
            float4 *quads = (float4 *)(brick_words + column.word);
            const float *voxels[4];
#pragma unroll
            for (int k = 0; k < 4; k++)
                voxels[k] = image + column.voxel +
                            (long long)min(k, sizes[0] - 1 - where.plane - plane) * steps[0];
#pragma unroll 1
            for (int v = column.first + group % 2; v < column.end; v += 2 * QUADS_IN_FLIGHT) {
                float4 loaded[QUADS_IN_FLIGHT];
#pragma unroll
                for (int j = 0; j < QUADS_IN_FLIGHT; j++) {
                    const int row = min(v + 2 * j, column.end - 1);
                    const auto at = [&](int k) { return voxels[k][(long long)row * steps[2]]; };
                    loaded[j] = {at(0), at(1), at(2), at(3)};
                }
#pragma unroll
                for (int j = 0; j < QUADS_IN_FLIGHT; j++)
                    if (v + 2 * j < column.end)
                        quads[(v + 2 * j) * (V_WORDS / 4)] = loaded[j];
            }
            if (group % 2 == 0)
                for_rows_outside(column, [&](int v) { quads[v * (V_WORDS / 4)] = {}; });
        }
    }

    const bricks &grid;
    brick where;
    int sizes[3]; /* of the volume, along the planes, u and v */
    int steps[3];
};

#endif
