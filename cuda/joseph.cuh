/* Joseph's method in a brick. Of the four voxels around a crossing, one has each parity of u and
 * of v. A lane names them by parity, not by order, and so keeps to its own banks. */
#ifndef PETREL_CUDA_JOSEPH_CUH
#define PETREL_CUDA_JOSEPH_CUH

#include "cuda/walk.cuh"

class joseph_model
{
  public:
    /* Words run through [octet][u / 2][v][u % 2][plane % 8]. */
    __device__ static int word(const bricks &grid, cell at)
    {
        const int row_pair = (at.plane / OCTET * grid.size[0] + at.u) / 2;
        return (row_pair * grid.size[1] + at.v) * 16 + at.u % 2 * OCTET + at.plane % OCTET;
    }

    __device__ static cell cell_of(const bricks &grid, int word)
    {
        const int row = word / 16 / grid.size[1] * 2 + word / OCTET % 2;
        return {row / grid.size[0] * OCTET + word % OCTET, row % grid.size[0],
                word / 16 % grid.size[1]};
    }

    __device__ explicit joseph_model(const brick_pass &pass)
        : rows_per_octet(pass.grid.size[0]), row_pair_bytes(pass.grid.size[1] * 64)
    {
        const int u_bit = lane() / 8 % 2;
        const int v_bit = lane() / 16;
        u_parity = u_bit;
        v_parity = v_bit;
        const uint32_t base = v_bit * 64 - __float_as_uint(TO_EVEN) * (row_pair_bytes + 128);
#pragma unroll
        for (int turn = 0; turn < OCTET; turn++) {
            const int plane = (lane() + turn) % OCTET;
            planes[turn] = plane;
            own_row_bytes[turn] = base + plane * 4 + u_bit * 32;
            other_row_bytes[turn] = base + plane * 4 + (u_bit ? row_pair_bytes : 32);
            /* Hides how they were made, or the compiler would make them again at every use. */
            asm volatile(""
                         : "+f"(planes[turn]), "+r"(own_row_bytes[turn]),
                           "+r"(other_row_bytes[turn]));
        }
    }

    template <bool WITH_TOF>
    __device__ float gather(const loaded_piece &piece, int, const char *brick) const
    {
        float sum = 0;
        walk<WITH_TOF>(piece, [&](const uint32_t bytes[4], float du, float dv, float weight) {
            float voxels[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                voxels[i] = *(const float *)(brick + bytes[i]);
            const float own = fmaf(dv, voxels[1] - voxels[0], voxels[0]);
            const float other = fmaf(dv, voxels[3] - voxels[2], voxels[2]);
            sum = fmaf(weight, fmaf(du, other - own, own), sum);
        });
        return sum;
    }

    /* Calls add(byte, share) for every voxel, with the shares of `amount` by weight. */
    template <bool WITH_TOF, class Add>
    __device__ void scatter(const loaded_piece &piece, int, float amount, Add add) const
    {
        walk<WITH_TOF>(piece, [&](const uint32_t bytes[4], float du, float dv, float weight) {
            const float all = amount * weight;
            const float other = all * du;
            const float own = all - other;
            add(bytes[0], own - own * dv);
            add(bytes[1], own * dv);
            add(bytes[2], other - other * dv);
            add(bytes[3], other * dv);
        });
    }

    /* Calls visit(u, v, shape) for the voxels around one crossing, with no care for banks. */
    template <class Visit>
    __device__ static void visit_plane(const projector &, const loaded_piece &, int, float u,
                                       float v, Visit visit)
    {
        for (int i = 0; i < 4; i++) {
            const int row = (int)u + i / 2;
            const int column = (int)v + i % 2;
            visit(row, column, (1 - fabsf(u - row)) * (1 - fabsf(v - column)));
        }
    }

  private:
    /* Adding it rounds to an even number, and leaves half that number in the low bits. */
    static constexpr float TO_EVEN = 0x1.8p24f;

    /* Calls visit(bytes, du, dv, weight) for each plane. The first voxel has the lane's parities,
     * and the crossing is du and dv away from it. */
    template <bool WITH_TOF, class Visit>
    __device__ void walk(loaded_piece piece, Visit visit) const
    {
        piece.line.x -= u_parity;
        piece.line.z -= v_parity;
        float to_even_row = TO_EVEN + piece.first_octet() * rows_per_octet;
        for (octet_cursor<WITH_TOF> octet(piece); octet.advance(); to_even_row += rows_per_octet) {
#pragma unroll
            for (int turn = 0; turn < OCTET; turn++) {
                const float u = fmaf(planes[turn], piece.line.y, octet.u);
                const float v = fmaf(planes[turn], piece.line.w, octet.v);
                const float own_u = u + to_even_row;
                const float own_v = v + TO_EVEN;
                const uint32_t own_row =
                    __float_as_uint(own_u) * row_pair_bytes + own_row_bytes[turn];
                const uint32_t other_row =
                    __float_as_uint(__fadd_rd(u, to_even_row)) * row_pair_bytes +
                    other_row_bytes[turn];
                const uint32_t own_column = __float_as_uint(own_v) * 128;
                const uint32_t other_column = __float_as_uint(__fadd_rd(v, TO_EVEN)) * 128 + 64;
                const uint32_t bytes[4] = {own_row + own_column, own_row + other_column,
                                           other_row + own_column, other_row + other_column};
                visit(bytes, fabsf(u - (own_u - to_even_row)), fabsf(v - (own_v - TO_EVEN)),
                      octet.weight(turn, planes[turn]));
            }
        }
    }

    float rows_per_octet;
    uint32_t row_pair_bytes;
    float u_parity, v_parity;
    float planes[OCTET];
    uint32_t own_row_bytes[OCTET], other_row_bytes[OCTET];
};

#endif
