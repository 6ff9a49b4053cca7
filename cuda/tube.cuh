/* The tube model in a brick. Of four neighbors along v, one has each value of v modulo 4. Each
 * quarter of a warp starts with another of them, and so keeps to its own banks. */
#ifndef PETREL_CUDA_TUBE_CUH
#define PETREL_CUDA_TUBE_CUH

#include "cuda/walk.cuh"

class tube_model
{
  public:
    /* Words run through [octet][v / 4][u][v % 4][plane % 8]. */
    __device__ static int word(const bricks &grid, cell at)
    {
        const int quad = (at.plane / OCTET * grid.size[1] + at.v) / 4;
        return (quad * grid.size[0] + at.u) * WARP + at.v % 4 * OCTET + at.plane % OCTET;
    }

    __device__ static cell cell_of(const bricks &grid, int word)
    {
        const int column = word / WARP / grid.size[0] * 4 + word / OCTET % 4;
        return {column / grid.size[1] * OCTET + word % OCTET, word / WARP % grid.size[0],
                column % grid.size[1]};
    }

    __device__ explicit tube_model(const brick_pass &pass)
        : model(pass.model), columns_per_octet(pass.grid.size[1]),
          quad_bytes(pass.grid.size[0] * ROW_BYTES)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int residue = (lane() / OCTET + i) % 4;
            residues[i] = residue;
            residue_bytes[i] = residue * 32 - __float_as_uint(TO_FOURS) * quad_bytes -
                               __float_as_uint(TO_WHOLE) * ROW_BYTES;
            /* Hides how they were made, or the compiler would make them again at every use. */
            asm volatile("" : "+f"(residues[i]), "+r"(residue_bytes[i]));
        }
    }

    template <bool WITH_TOF>
    __device__ float gather(const loaded_piece &piece, int axis, const char *brick) const
    {
        float sum = 0;
        walk<WITH_TOF>(piece, axis, 1,
                       [&](const uint32_t bytes[4], const float shapes[4], float weight) {
                           float row = shapes[0] * *(const float *)(brick + bytes[0]);
#pragma unroll
                           for (int i = 1; i < 4; i++)
                               row = fmaf(shapes[i], *(const float *)(brick + bytes[i]), row);
                           sum = fmaf(weight, row, sum);
                       });
        return sum;
    }

    /* Calls add(byte, share) for every voxel, with the shares of `amount` by weight. */
    template <bool WITH_TOF, class Add>
    __device__ void scatter(const loaded_piece &piece, int axis, float amount, Add add) const
    {
        /* `amount` is subnormal, and must not be rounded before the last product. */
        constexpr int LIFT = 48;
        walk<WITH_TOF, -LIFT>(piece, axis, amount * (1ull << LIFT),
                              [&](const uint32_t bytes[4], const float shapes[4], float weight) {
#pragma unroll
                                  for (int i = 0; i < 4; i++)
                                      add(bytes[i], shapes[i] * weight);
                              });
    }

    /* Calls visit(u, v, shape) for the voxels around one crossing, with no care for banks. */
    template <class Visit>
    __device__ static void visit_plane(const projector &model, const loaded_piece &piece, int axis,
                                       float u, float v, Visit visit)
    {
        const tube tube = tube_of(model, piece, axis);
        for (int row = (int)ceilf(u - tube.u_reach); row <= u + tube.u_reach; row++)
            for (int column = (int)ceilf(v - tube.v_reach); column <= v + tube.v_reach; column++) {
                const float s = (row - u) * tube.u_rate + (column - v) * tube.shear;
                const float t = (column - v) * tube.v_rate;
                const float exponent = -s * s - t * t;
                visit(row, column,
                      quick_exp2(exponent) *
                          __saturatef((exponent + CUT_EXPONENT) / TUBE_EDGE + 0.5f));
            }
    }

  private:
    /* Adding one rounds to a whole number or a multiple of 4, and leaves its count in the low bits.
     */
    static constexpr float TO_WHOLE = 0x1.8p23f;
    static constexpr float TO_FOURS = 0x1.8p25f;
    static constexpr int ROW_BYTES = 4 * WARP;
    /* Rows are taken in bands. From the band's middle row, the exponent changes by a term that is
     * linear in the row and a term that is the same for the whole piece. */
    static constexpr int BAND = 6;
    static constexpr int MIDDLE = 2;

    __device__ static tube tube_of(const projector &model, const loaded_piece &piece, int axis)
    {
        ray ray = {};
        ray.du = piece.line.y;
        ray.dv = piece.line.w;
        ray.axis = axis;
        return ray_tube(&model, &ray);
    }

    /* Calls visit(bytes, shapes, weight) for each row of four voxels. Shapes come multiplied by
     * 2^SHAPE_EXPONENT, and weights by `scale`. */
    template <bool WITH_TOF, int SHAPE_EXPONENT = 0, class Visit>
    __device__ void walk(const loaded_piece &piece, int axis, float scale, Visit visit) const
    {
        const tube tube = tube_of(model, piece, axis);
        float row_factors[BAND];
        float row_edges[BAND];
#pragma unroll
        for (int row = 0; row < BAND; row++) {
            const float exponent = -(row - MIDDLE) * (row - MIDDLE) * (tube.u_rate * tube.u_rate);
            row_factors[row] = scale * quick_exp2(exponent);
            row_edges[row] = (exponent + (CUT_EXPONENT - SHAPE_EXPONENT)) * (1 / TUBE_EDGE) + 0.5f;
        }
        const float first_to_fours = TO_FOURS + piece.first_octet() * columns_per_octet;

        for (int quad = 0; quad < tube.quads; quad++)
            for (int band = 0; band < tube.rows; band += BAND) {
                const int rows = tube.rows - band;
                const float u_lead = tube.u_reach - band;
                const float v_lead = tube.v_reach - 4 * quad;
                const float s_base = (MIDDLE - u_lead) * tube.u_rate - v_lead * tube.shear;
                const float t_base = -v_lead * tube.v_rate;
                float to_fours = first_to_fours;
                for (octet_cursor<WITH_TOF> octet(piece); octet.advance();
                     to_fours += columns_per_octet)
#pragma unroll 1
                    for (int turn = 0; turn < OCTET; turn++) {
                        const int plane = (lane() + turn) % OCTET;
                        const float weight = octet.weight(turn, plane);
                        const float u = fmaf(plane, piece.line.y, octet.u - u_lead);
                        const float v = fmaf(plane, piece.line.w, octet.v - v_lead);
                        const float first_row = __fadd_ru(u, TO_WHOLE);
                        const float s_row = fmaf(first_row - TO_WHOLE - u, tube.u_rate, s_base);
                        const uint32_t row_bytes =
                            __float_as_uint(first_row) * ROW_BYTES + plane * 4;

                        uint32_t bytes[4];
                        float middles[4];
                        float slopes[4];
#pragma unroll
                        for (int i = 0; i < 4; i++) {
                            const float column = __fadd_ru(v - residues[i], to_fours);
                            const float past = column - to_fours - (v - residues[i]);
                            const float s = fmaf(past, tube.shear, s_row);
                            const float t = fmaf(past, tube.v_rate, t_base);
                            bytes[i] =
                                __float_as_uint(column) * quad_bytes + residue_bytes[i] + row_bytes;
                            middles[i] = fmaf(-s, s, fmaf(-t, t, SHAPE_EXPONENT));
                            slopes[i] = s * (-2 * tube.u_rate);
                        }
#pragma unroll
                        for (int row = 0; row < BAND; row++) {
                            if (row > 0 && row >= rows)
                                break;
                            uint32_t here[4];
                            float shapes[4];
#pragma unroll
                            for (int i = 0; i < 4; i++) {
                                const float exponent =
                                    row == MIDDLE ? middles[i]
                                                  : fmaf(row - MIDDLE, slopes[i], middles[i]);
                                here[i] = bytes[i] + row * ROW_BYTES;
                                shapes[i] =
                                    quick_exp2(exponent) *
                                    __saturatef(fmaf(exponent, 1 / TUBE_EDGE, row_edges[row]));
                            }
                            visit(here, shapes, weight * row_factors[row]);
                        }
                    }
            }
    }

    const projector &model;
    float columns_per_octet;
    uint32_t quad_bytes;
    float residues[4];
    uint32_t residue_bytes[4];
};

#endif
