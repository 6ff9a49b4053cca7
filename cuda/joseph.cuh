/* Joseph's method in a brick. Of the two values of u around a crossing, one is even and one is odd.
 * Two lanes that could meet in a bank of the shallow layout take them in opposite order.
 *
 * Instructions limit the speed. So u and v are held in forms that have their whole part in a byte
 * of its own, which one dp2a multiplies by its stride and adds to an address. */
#ifndef PETREL_CUDA_JOSEPH_CUH
#define PETREL_CUDA_JOSEPH_CUH

#include "cuda/walk.cuh"

template <class Walker, bool WITH_TOF>
class joseph_model
{
  public:
    __device__ explicit joseph_model(const brick_pass &pass)
        : shift(in_register((POSITION_ORIGIN + U_BIAS - lane() / OCTET % 2) << POSITION_BITS)),
          factors{in_register(2u * U_BYTES << 16 | pass.unpacking.zero),
                  in_register(0x1p126f + (float)pass.unpacking.zero)},
          walk(pass.grid, (lane() / OCTET % 2 - U_BIAS) * U_BYTES)
    {
    }

    __device__ float forward(const loaded_piece &piece, int) const
    {
        const float sum = walk.sum(in_bytes(piece), [&](const crossing &at) {
            const corners corners(at, factors, WITH_TOF ? LOG2_HIGHEST : HIGHEST);
            const float own = corners.between(corners.own);
            const float other = corners.between(corners.other);
            /* Both products are rounded, since for another lane they trade places. */
            return fmaf(-other, corners.own_share, other) + own * corners.own_share;
        });
        return sum * (1 / (HIGHEST * V_UNIT));
    }

    /* Calls add(address, share) for every voxel, with the shares of `amount` by weight. */
    template <class Add>
    __device__ void back(const loaded_piece &piece, int, float amount, Add add) const
    {
        const float raised = amount * (SUBNORMAL_UNIT / V_UNIT);
        const float height = WITH_TOF ? quick_log2(raised) : raised;
        walk.sum(in_bytes(piece), [&](const crossing &at) {
            const corners corners(at, factors, height);
            const float near = fabsf(corners.near); /* it may have been rounded to -0 */
            add(corners.own, near * corners.own_share);
            add(corners.own + V_BYTES, corners.far * corners.own_share);
            add(corners.other, fmaf(-near, corners.own_share, near));
            add(corners.other + V_BYTES, fmaf(-corners.far, corners.own_share, corners.far));
            return 0.0f;
        });
    }

  private:
    static constexpr int U_BYTES = Walker::layout::U_BYTES;
    static constexpr int V_BYTES = Walker::layout::V_BYTES;

    /* The top byte of `fixed_u` counts pairs of voxels. With this bias, its bits are those of a
     * large float. */
    static constexpr int U_BIAS = 160;
    static constexpr uint32_t ONE_U = 1 << 23;

    /* v is the float V_ZERO (1 + v / 128). Its top byte is 16, the next has the whole part of v,
     * and the other two, read as a float, have the rest in V_UNIT. */
    static constexpr float V_ZERO = 0x1p-95f;
    static constexpr int V_TOP_BYTE = 16;
    static constexpr float V_UNIT = 0x1p-133f;
    /* As much of 1 / V_UNIT as a float has room for. */
    static constexpr float HIGHEST = 0x1p127f;
    static constexpr float LOG2_HIGHEST = 127;

    /* 2^(height - tof^2) if the piece holds the plane, or else 0. A choice would cost an
     * instruction. So one is skipped instead, and leaves a large number in its place. */
    __device__ static float tof_weight(const crossing &at, float height, float large)
    {
        asm("{ .reg .pred held; setp.ne.b32 held, %3, 0; @held fma.rn.f32 %0, %1, %1, %2; }"
            : "+f"(large)
            : "f"(at.tof), "f"(-height), "r"(at.held));
        return quick_exp2(-large);
    }

    /* Constants that no instruction has room for. */
    struct u_factors {
        uint32_t strides;
        float per_unit; /* read as a float, u modulo 2 is in units of 2^-126 */
    };

    struct corners {
        /* `height` is the amount over V_UNIT, or with TOF the logarithm of that. */
        __device__ corners(const crossing &at, u_factors u, float height)
        {
            const uint32_t v = __float_as_uint(at.v);
            const uint32_t strides = at.octet_bytes * ((1 << 16) / V_TOP_BYTE) + V_BYTES;
            const uint32_t row = __dp2a_hi(strides, v, at.turn_address);
            const uint32_t next_u = at.fixed_u + ONE_U;
            own = __dp2a_hi(u.strides, next_u, row);
            other = __dp2a_hi(u.strides, at.fixed_u, row) + U_BYTES;
            own_share = fabsf(fmaf(__uint_as_float(at.fixed_u % (2 * ONE_U)), u.per_unit, -1));

            const float raised = WITH_TOF  ? tof_weight(at, height, __uint_as_float(next_u))
                                 : at.held ? height
                                           : 0;
            far = raised * __uint_as_float(v & 0xFFFF);
            near = fmaf(raised, V_UNIT, -far);
        }

        __device__ float between(uint32_t address) const
        {
            return fmaf(far, *at_address<float>(address + V_BYTES),
                        near * *at_address<float>(address));
        }

        uint32_t own, other; /* at the lower v; `own` has the lane's parity of u */
        float own_share;
        float near, far; /* the amount's shares at the lower and the higher v */
    };

    /* The shift also makes the lane's own voxels the even ones. */
    __device__ loaded_piece in_bytes(loaded_piece piece) const
    {
        piece.fixed.u += shift;
        piece.v = position_of(piece.fixed.v, V_ZERO / 128);
        piece.v_bias = V_ZERO;
        piece.dv = piece.fixed.dv * (V_ZERO / 128 * from_fixed(1, SLOPE_BITS));
        return piece;
    }

    int shift;
    u_factors factors;
    Walker walk;
};

template <class Walker>
using joseph_with_tof = joseph_model<Walker, true>;
template <class Walker>
using joseph_without_tof = joseph_model<Walker, false>;

#endif
