/* The tube model in a brick, a window of four columns at a time. A Gaussian's steps from voxel to
 * voxel change by constant factors, so three exponentials a plane serve all its voxels. */
#ifndef PETREL_CUDA_TUBE_CUH
#define PETREL_CUDA_TUBE_CUH

#include "cuda/walk.cuh"

template <class Walker>
class tube_model
{
  public:
    static constexpr bool WITH_TOF = true;

    __device__ explicit tube_model(const brick_pass &pass)
        : model(pass.model), walk(pass.grid, 0 - TO_WHOLE_BITS * (U_BYTES + V_BYTES))
    {
    }

    __device__ float gather(const loaded_piece &piece, int axis) const
    {
        return sum(piece, axis, [](const auto &window, const crossing &at) {
            float sum = 0;
            window.visit(at, [&](uint32_t address, float shape) {
                sum = fmaf(shape, *at_address<float>(address), sum);
            });
            return at.weight * sum;
        });
    }

    /* Calls add(address, share) for every voxel, with the shares of `amount` by weight. */
    template <class Add>
    __device__ void scatter(const loaded_piece &piece, int axis, float amount, Add add) const
    {
        sum(piece, axis, [&](const auto &window, const crossing &at) {
            const float peak = amount * at.weight;
            window.visit(at, [&](uint32_t address, float shape) { add(address, shape * peak); });
            return 0.0f;
        });
    }

  private:
    __device__ static float cut(float shape)
    {
        return fminf(shape, __saturatef(fmaf(shape, TUBE_RAMP, -TUBE_RAMP * TUBE_FOOT)));
    }

    /* The usual tubes have no more rows, and get code without a loop over them. */
    static constexpr int MOST_UNROLLED_ROWS = 6;

    /* Four columns of a tube. Its crossings are those of its corner, which leads the ray. */
    template <int ROWS>
    struct window {
        __device__ window(const struct tube &tube, float v_lead)
            : tube(tube), s_lead(tube.u_reach * tube.u_rate + v_lead * tube.shear),
              t_lead(v_lead * tube.v_rate), uu(-tube.u_rate * tube.u_rate),
              vv(-tube.shear * tube.shear - tube.v_rate * tube.v_rate), bend_uu(quick_exp2(2 * uu)),
              bend_uv(quick_exp2(-2 * tube.u_rate * tube.shear)), bend_vv(quick_exp2(2 * vv))
        {
        }

        template <class Visit>
        __device__ void visit(const crossing &at, Visit visit) const
        {
            const float first_u = __fadd_ru(at.u, TO_WHOLE);
            const float first_v = __fadd_ru(at.v, TO_WHOLE);
            const float past_v = first_v - TO_WHOLE - at.v;
            const float s =
                fmaf(first_u - TO_WHOLE - at.u, tube.u_rate, fmaf(past_v, tube.shear, -s_lead));
            const float t = fmaf(past_v, tube.v_rate, -t_lead);
            uint32_t address = __float_as_uint(first_u) * U_BYTES +
                               __float_as_uint(first_v) * V_BYTES + at.address;

            float shapes[4] = {quick_exp2(fmaf(-s, s, -t * t))};
            float along_u[4] = {quick_exp2(fmaf(s, -2 * tube.u_rate, uu))};
            float along_v = quick_exp2(fmaf(s, -2 * tube.shear, fmaf(t, -2 * tube.v_rate, vv)));
#pragma unroll
            for (int i = 1; i < 4; i++, along_v *= bend_vv) {
                shapes[i] = shapes[i - 1] * along_v;
                along_u[i] = along_u[i - 1] * bend_uv;
            }
            const auto visit_row = [&](bool advance) {
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    if (advance) {
                        shapes[i] *= along_u[i];
                        along_u[i] *= bend_uu;
                    }
                    visit(address + i * V_BYTES, cut(shapes[i]));
                }
                address += U_BYTES;
            };
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                visit_row(row > 0);
#pragma unroll 1
            for (int row = ROWS; ROWS == MOST_UNROLLED_ROWS && row < tube.rows; row++)
                visit_row(true);
        }

        const struct tube &tube;
        float s_lead, t_lead;
        float uu, vv;
        float bend_uu, bend_uv, bend_vv;
    };

    template <int ROWS, class Visit>
    __device__ float sum_windows(const loaded_piece &piece, const tube &tube, Visit visit) const
    {
        float total = 0;
#pragma unroll 1
        for (int quad = 0; quad < tube.quads; quad++) {
            const float v_lead = tube.v_reach - 4 * quad;
            const window<ROWS> window(tube, v_lead);
            loaded_piece corner = piece;
            corner.line.x -= tube.u_reach;
            corner.line.z -= v_lead;
            total += walk.template sum<WITH_TOF>(
                corner, [&](const crossing &at) { return visit(window, at); });
        }
        return total;
    }

    template <class Visit>
    __device__ float sum(const loaded_piece &piece, int axis, Visit visit) const
    {
        ray ray = {};
        ray.du = piece.line.y;
        ray.dv = piece.line.w;
        ray.axis = axis;
        const tube tube = ray_tube(&model, &ray);
        if (tube.rows <= LEAST_ROWS)
            return sum_windows<LEAST_ROWS>(piece, tube, visit);
        if (tube.rows == LEAST_ROWS + 1)
            return sum_windows<LEAST_ROWS + 1>(piece, tube, visit);
        return sum_windows<MOST_UNROLLED_ROWS>(piece, tube, visit);
    }

    const projector &model;
    Walker walk;
};

#endif
