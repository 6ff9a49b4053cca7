/* From a batch's packed pieces to the numbers that a thread walks along. */
#ifndef PETREL_CUDA_PIECE_READER_CUH
#define PETREL_CUDA_PIECE_READER_CUH

#include "cuda/instructions.cuh"
#include "cuda/layout.cuh"

/* What a piece leaves out, since it is the same for many. */
struct piece_unpacking {
    explicit piece_unpacking(const projector_geometry &model)
        : tof_unit(model.tof_sigma_mm > 0
                       ? GAUSSIAN_RATE * model.tof_cut_sigmas * from_fixed(1, TOF_BITS)
                       : 0)
    {
        for (int axis = 0; axis < 3; axis++) {
            const float along = model.voxel_mm[axis];
            const float u = model.voxel_mm[u_axis(axis)] * from_fixed(1, SLOPE_BITS);
            const float v = model.voxel_mm[v_axis(axis)] * from_fixed(1, SLOPE_BITS);
            squared_steps_mm2[axis] = {along * along, u * u, v * v};
        }
    }

    /* By main axis: from plane to plane, and along u and v for the least slope. */
    float3 squared_steps_mm2[3];
    float tof_unit;
    uint32_t zero = 0; /* which the compiler cannot know */
};

/* What every brick kernel is told. */
struct brick_pass {
    projector_geometry model;
    bricks grid;
    batch_view batch;
    float *values; /* by slot: a piece's forward projection, and then its ratio in quanta */
    piece_unpacking unpacking{model};
};

/* As it comes from memory. */
struct stored_piece {
    uint4 words;
    float tof_rate_per_mm;
};

__device__ inline float position_of(int32_t fixed, float scale = 1)
{
    return fmaf((float)fixed, scale * from_fixed(1, POSITION_BITS), scale * POSITION_ORIGIN);
}

/* Positions hold at the brick's first plane. */
struct loaded_piece {
    __device__ loaded_piece(const stored_piece &stored, float3 squared_steps_mm2, float tof_unit)
        : fixed(piece_unpack({{stored.words.x, stored.words.y, stored.words.z, stored.words.w}})),
          u(position_of(fixed.u)), du(from_fixed(fixed.du, SLOPE_BITS)), v(position_of(fixed.v)),
          dv(from_fixed(fixed.dv, SLOPE_BITS))
    {
        /* As ray_tof_rate, but quicker. */
        const float3 steps = squared_steps_mm2;
        const float2 slopes = {(float)fixed.du, (float)fixed.dv};
        const float step_mm = quick_sqrt(
            fmaf(slopes.x * slopes.x, steps.y, fmaf(slopes.y * slopes.y, steps.z, steps.x)));
        tof_rate = fminf(stored.tof_rate_per_mm * step_mm, GAUSSIAN_RATE / LEAST_TOF_SIGMA_STEPS);
        tof = fmaf(fixed.first, -tof_rate, fixed.tof * tof_unit);
    }

    fixed_piece fixed;
    float u, du, v, dv;
    /* Added at each octet, where it rounds v once less. Adding -0 takes no instruction. */
    float v_bias = -0.0f;
    float tof, tof_rate; /* a plane's weight is 2^-tof^2 */

    /* Bit k is set if the piece holds plane k of the brick. */
    __device__ uint32_t plane_mask() const
    {
        return bit_run(fixed.first, fixed.planes);
    }
};

/* Reads the pieces of one main axis. For all lanes of a warp. */
class piece_reader
{
  public:
    __device__ piece_reader(const brick_pass &pass, int axis) : pass(pass)
    {
        const float3 given = pass.unpacking.squared_steps_mm2[axis]; // NOLINT(*.ArrayBound): 0 to 2
        squared_steps_mm2 = {in_register(given.x), in_register(given.y), in_register(given.z)};
    }

    __device__ stored_piece fetch(uint32_t index) const
    {
        const batch_view &batch = pass.batch;
        return {__ldcs(reinterpret_cast<const uint4 *>(batch.pieces + index)),
                __ldcs((const float *)((const char *)batch.tof_rates_per_mm +
                                       (size_t)index * batch.tof_rate_stride))};
    }

    __device__ loaded_piece unpack(const stored_piece &stored) const
    {
        return {stored, squared_steps_mm2, pass.unpacking.tof_unit};
    }

    /* Unpacks `ahead`, and asks for the piece at `index` in its place. */
    __device__ loaded_piece advance(stored_piece &ahead, uint32_t index) const
    {
        const loaded_piece piece = unpack(ahead);
        const fixed_piece &fixed = piece.fixed;
        ahead = fetch(
            after(opaque(fixed.u) ^ opaque(fixed.du) ^ opaque(fixed.v) ^ opaque(fixed.dv), index));
        return piece;
    }

    /* `index`, but not before `bits` are known. A load that began sooner would need other registers
     * than the last one, and the copy back would wait for it at once. */
    __device__ uint32_t after(uint32_t bits, uint32_t index) const
    {
        return index | (bits & pass.unpacking.zero);
    }

  private:
    const brick_pass &pass;
    float3 squared_steps_mm2;
};

#endif
