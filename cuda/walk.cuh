/* What the line models share: a thread walks one piece, an octet of planes at a time.
 *
 * A brick is laid out so that a voxel's bank in shared memory is its plane modulo 8, plus 8 times
 * two low bits of its place in the plane. Lane l starts each octet at plane l modulo 8, and takes
 * the voxels of a plane in an order set by l / 8. So whatever lines a warp's 32 lanes follow, they
 * are always in 32 different banks. */
#ifndef PETREL_CUDA_WALK_CUH
#define PETREL_CUDA_WALK_CUH

#include "cuda/batch.cuh"

/* What every brick kernel is told. */
struct brick_pass {
    projector model;
    bricks grid;
    batch_view batch;
    float *values; /* by piece: its forward projection, and then its ratio in quanta */
};

struct loaded_piece {
    float4 line;
    float2 tof;
    uchar2 span;

    __device__ int first_octet() const
    {
        return span.x / OCTET;
    }

    __device__ int end_octet() const
    {
        return (span.x + span.y + OCTET - 1) / OCTET;
    }

    /* Bit k is set if the piece holds plane k of the brick. */
    __device__ uint32_t plane_mask() const
    {
        return __funnelshift_lc(~0u, 0, span.y) << span.x;
    }
};

/* A voxel of a brick. */
struct cell {
    int plane, u, v;
};

__device__ inline int lane()
{
    return threadIdx.x % WARP;
}

__device__ inline float quick_exp2(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

/* The planes of one octet after another: where the piece is, and the weight of TOF. */
template <bool WITH_TOF>
class octet_cursor
{
  public:
    __device__ explicit octet_cursor(const loaded_piece &piece)
        : piece(piece), remaining(piece.plane_mask() >> OCTET * piece.first_octet())
    {
    }

    /* Moves to the next octet, or at the start to the first; false if there is none. */
    __device__ bool advance()
    {
        steps += OCTET;
        u = fmaf(steps, piece.line.y, piece.line.x);
        v = fmaf(steps, piece.line.w, piece.line.z);
        tof = (steps - piece.tof.x) * piece.tof.y;
        turns = __byte_perm(remaining, 0, 0) >> lane() % OCTET;
        const bool any = remaining != 0;
        remaining >>= OCTET;
        return any;
    }

    /* For this lane's turn number `turn`, which is at `plane` of the octet. */
    __device__ float weight(int turn, float plane) const
    {
        const float t = fmaf(plane, piece.tof.y, tof);
        const float weight = WITH_TOF ? quick_exp2(-t * t) : 1;
        return turns >> turn & 1 ? weight : 0;
    }

    float u, v; /* at the octet's plane 0 */

  private:
    const loaded_piece &piece;
    uint32_t remaining;
    uint32_t turns;
    float steps = -OCTET;
    float tof;
};

#endif
