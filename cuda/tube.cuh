/* The tube model in a brick, a window of four columns at a time. */
#ifndef PETREL_CUDA_TUBE_CUH
#define PETREL_CUDA_TUBE_CUH

#include "cuda/walk.cuh"

/* Adding it rounds to a whole number, and leaves that number in the low bits. */
constexpr float TO_WHOLE = 0x1.8p23f;
constexpr uint32_t TO_WHOLE_BITS = 0x4B400000;

/* The usual tubes have at most this many rows, and get code without a loop over them. */
constexpr int MOST_UNROLLED_ROWS = 6;

/* Four columns of a tube. Its crossings are those of its corner, which leads the ray.
 *
 * Down a column, a Gaussian is a geometric series times a bulge, 2^(row (ROWS - 1 - row) u_rate^2),
 * which is the same in every column and plane. So three exponentials a plane serve all its voxels,
 * at one product each. Rows that are equally far from the ends share a bulge, and form a tier.
 *
 * With WHOLE_CORE, columns 1 and 2 of rows 1 and 2 are known to need no cut. */
template <class Layout, int ROWS, bool WHOLE_CORE>
class tube_window
{
  public:
    static constexpr int TIERS = (ROWS + 1) / 2;

    __device__ tube_window(const struct tube &tube, float v_lead)
        : tube(tube), s_lead(tube.u_reach * tube.u_rate + v_lead * tube.shear),
          t_lead(v_lead * tube.v_rate), uu(tube.u_rate * tube.u_rate),
          vv(tube.shear * tube.shear + tube.v_rate * tube.v_rate),
          bend_uv(quick_exp2(-2 * tube.u_rate * tube.shear)), bend_vv(quick_exp2(-2 * vv))
    {
#pragma unroll
        for (int tier = 0; tier < TIERS; tier++) {
            const float exponent = tier * (ROWS - 1 - tier) * uu;
            bulges[tier] = tier > 0 ? quick_exp2(exponent) : 1;
            feet[tier] = TUBE_RAMP * TUBE_FOOT * (tier > 0 ? quick_exp2(-exponent) : 1);
        }
    }

    /* Calls visit(address, tier, shape over the tier's bulge) for every voxel. */
    template <class Visit>
    __device__ void visit(const crossing &at, Visit visit) const
    {
        const float first_u = __fadd_ru(at.u, TO_WHOLE);
        const float first_v = __fadd_ru(at.v, TO_WHOLE);
        const float past_v = first_v - TO_WHOLE - at.v;
        const float s =
            fmaf(first_u - TO_WHOLE - at.u, tube.u_rate, fmaf(past_v, tube.shear, -s_lead));
        const float t = fmaf(past_v, tube.v_rate, -t_lead);
        uint32_t address = __float_as_uint(first_u) * U_BYTES + __float_as_uint(first_v) * V_BYTES +
                           (at.turn_address + at.octet_bytes);

        float shapes[4] = {quick_exp2(fmaf(-s, s, -t * t))};
        float along_u[4] = {quick_exp2(fmaf(s, -2 * tube.u_rate, (1 - ROWS) * uu))};
        float along_v = quick_exp2(fmaf(s, -2 * tube.shear, fmaf(t, -2 * tube.v_rate, -vv)));
#pragma unroll
        for (int i = 1; i < 4; i++, along_v *= bend_vv) {
            shapes[i] = shapes[i - 1] * along_v;
            along_u[i] = along_u[i - 1] * bend_uv;
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++, address += U_BYTES)
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int tier = MIN(row, ROWS - 1 - row);
                const bool whole = WHOLE_CORE && (row == 1 || row == 2) && (i == 1 || i == 2);
                shapes[i] *= row > 0 ? along_u[i] : 1;
                visit(address + i * V_BYTES, tier, whole ? shapes[i] : cut(shapes[i], tier));
            }
        if (ROWS == MOST_UNROLLED_ROWS && !WHOLE_CORE)
            visit_further_rows(address, shapes, along_u, visit);
    }

    float bulges[TIERS];

  private:
    static constexpr int U_BYTES = Layout::U_BYTES;
    static constexpr int V_BYTES = Layout::V_BYTES;

    __device__ float cut(float shape, int tier) const
    {
        return fminf(shape, __saturatef(fmaf(shape, TUBE_RAMP, -feet[tier])));
    }

    /* Rows past ROWS have no bulge, so the steps themselves shrink from row to row. */
    template <class Visit>
    __device__ void visit_further_rows(uint32_t address, float shapes[4], float along_u[4],
                                       Visit visit) const
    {
        const float bend_uu = quick_exp2(-2 * uu);
        float bend = quick_exp2(-ROWS * uu);
#pragma unroll 1
        for (int row = ROWS; row < tube.rows; row++, address += U_BYTES, bend = bend_uu)
#pragma unroll
            for (int i = 0; i < 4; i++) {
                along_u[i] *= bend;
                shapes[i] *= along_u[i];
                visit(address + i * V_BYTES, 0, cut(shapes[i], 0));
            }
    }

    const struct tube &tube;
    float s_lead, t_lead;
    float uu, vv;
    float bend_uv, bend_vv;
    float feet[TIERS]; /* of the ramp, for shapes without their bulge */
};

template <class Walker>
class tube_model
{
  public:
    __device__ explicit tube_model(const brick_pass &pass)
        : grid(pass.grid), walk(pass.grid, 0 - TO_WHOLE_BITS * (layout::U_BYTES + layout::V_BYTES))
    {
    }

    __device__ float forward(const loaded_piece &piece, int axis) const
    {
        return sum(piece, axis, [](auto window, const crossing &at) {
            float sums[window.TIERS] = {};
            window.visit(at, [&](uint32_t address, int tier, float shape) {
                sums[tier] = fmaf(shape, *at_address<float>(address), sums[tier]);
            });
#pragma unroll
            for (int tier = 1; tier < window.TIERS; tier++)
                sums[0] = fmaf(window.bulges[tier], sums[tier], sums[0]);
            return tof_weight(at) * sums[0];
        });
    }

    /* Calls add(address, share) for every voxel, with the shares of `amount` by weight. */
    template <class Add>
    __device__ void back(const loaded_piece &piece, int axis, float amount, Add add) const
    {
        sum(piece, axis, [&](auto window, const crossing &at) {
            const float peak = amount * SUBNORMAL_UNIT * tof_weight(at);
            window.visit(at, [&](uint32_t address, int tier, float shape) {
                add(address, shape * (peak * window.bulges[tier]));
            });
            return 0.0f;
        });
    }

  private:
    using layout = typename Walker::layout;

    /* Beside a window it costs next to nothing, so one kernel serves with and without TOF. */
    __device__ static float tof_weight(const crossing &at)
    {
        return at.held ? quick_exp2(-at.tof * at.tof) : 0;
    }

    /* Whether the core stays so far short of the ramp that a cut would change no bit of it. Its
     * voxels are at most a rows and b columns from the ray, since a window starts at the reach. */
    __device__ static bool has_whole_core(const tube &tube)
    {
        const float a = fmaxf(tube.u_reach - 1, 3 - tube.u_reach);
        const float b = 3 - tube.v_reach;
        const float s = fmaf(a, tube.u_rate, b * fabsf(tube.shear));
        const float t = b * tube.v_rate;
        const float before_ramp = 0.99f * TUBE_CUT_SIGMAS * GAUSSIAN_RATE;
        return tube.quads == 1 && tube.rows <= MOST_UNROLLED_ROWS &&
               fmaf(s, s, t * t) < before_ramp * before_ramp;
    }

    template <class Window, class Visit>
    __device__ float sum_window(const loaded_piece &piece, const tube &tube, float v_lead,
                                Visit visit) const
    {
        const Window window(tube, v_lead);
        loaded_piece corner = piece;
        corner.u -= tube.u_reach;
        corner.v -= v_lead;
        return walk.sum(corner, [&](const crossing &at) { return visit(window, at); });
    }

    template <int ROWS, class Visit>
    __device__ float sum_windows(const loaded_piece &piece, const tube &tube, Visit visit) const
    {
        /* Both ways give the same bits, so lanes that are here together take the same one. */
        if (__all_sync(__activemask(), has_whole_core(tube)))
            return sum_window<tube_window<layout, ROWS, true>>(piece, tube, tube.v_reach, visit);
        float total = 0;
#pragma unroll 1
        for (int quad = 0; quad < tube.quads; quad++)
            total += sum_window<tube_window<layout, ROWS, false>>(piece, tube,
                                                                  tube.v_reach - 4 * quad, visit);
        return total;
    }

    template <class Visit>
    __device__ float sum(const loaded_piece &piece, int axis, Visit visit) const
    {
        const tube tube = tube_tilted(&grid.tubes[axis], piece.du, piece.dv);
        if (tube.rows <= LEAST_ROWS)
            return sum_windows<LEAST_ROWS>(piece, tube, visit);
        if (tube.rows == LEAST_ROWS + 1)
            return sum_windows<LEAST_ROWS + 1>(piece, tube, visit);
        return sum_windows<MOST_UNROLLED_ROWS>(piece, tube, visit);
    }

    const bricks &grid;
    Walker walk;
};

#endif
