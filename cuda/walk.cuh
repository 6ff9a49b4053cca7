/* What the line models share: a thread walks one piece, an octet of planes at a time.
 *
 * Which lane gets a piece depends on the batch, so nothing may round differently from lane to
 * lane. Sums are therefore trees that a change of order only mirrors. */
#ifndef PETREL_CUDA_WALK_CUH
#define PETREL_CUDA_WALK_CUH

#include "cuda/piece_reader.cuh"

/* A model spreads an amount under MOST_AMOUNT, and gives the shares in this unit. Their bits are
 * then the integers that they stand for, so they need no conversion. */
constexpr float SUBNORMAL_UNIT = 0x1p-149f;
constexpr float MOST_AMOUNT = 0x1p23f;

/* A model pays only for the members that it reads. */
struct crossing {
    float u, v;
    uint32_t fixed_u; /* with 23 bits after the point */
    float tof;
    uint32_t held; /* not 0 if the piece holds the plane; a bool would cost instructions */
    /* Their sum is the address of the plane's voxel (0, 0), plus the walker's offset. */
    uint32_t turn_address, octet_bytes;
};

/* Plane k of the brick's first octet is at `first_address` + 4 k. Since a slope has two bits fewer
 * than `fixed_u`, that address can stand in for k, which saves eight registers. This is `fixed_u`
 * at address 0. */
__device__ inline uint32_t fixed_u_origin(const loaded_piece &piece, uint32_t first_address)
{
    static_assert(SLOPE_BITS + 2 == 23);
    return opaque(((uint32_t)piece.fixed.u << (23 - POSITION_BITS)) -
                  first_address * piece.fixed.du);
}

/* A piece at the start of one of its octets, or of half a one. */
template <class Layout>
class octet_start
{
  public:
    __device__ octet_start(const loaded_piece &piece, uint32_t u_origin, uint32_t octet,
                           uint32_t block_jump)
        : piece(piece), u(fmaf(octet, piece.du, piece.u)),
          v(fmaf(octet, piece.dv, piece.v) + piece.v_bias),
          tof(fmaf(octet, piece.tof_rate, piece.tof)),
          fixed_u(opaque(u_origin + opaque(4 * octet) * piece.fixed.du)),
          bytes(opaque(4 * octet) + octet / Layout::DEPTH * block_jump)
    {
    }

    __device__ crossing cross(float plane, uint32_t turn_address, uint32_t held) const
    {
        return {fmaf(plane, piece.du, u),
                fmaf(plane, piece.dv, v),
                fixed_u + turn_address * piece.fixed.du,
                fmaf(plane, piece.tof_rate, tof),
                held,
                turn_address,
                bytes};
    }

  private:
    const loaded_piece &piece;
    float u, v, tof;
    uint32_t fixed_u;
    uint32_t bytes;
};

/* The order in which a lane takes COUNT planes. Neighboring lanes start at different ones. */
template <int COUNT>
class lane_turns
{
  public:
    __device__ explicit lane_turns(uint32_t first_address) : first(in_register(lane() % COUNT))
    {
#pragma unroll
        for (int turn = 0; turn < COUNT; turn++) {
            const int plane = (lane() + turn) % COUNT;
            planes[turn] = in_register((float)plane);
            addresses[turn] = in_register(first_address + 4 * plane);
        }
    }

    /* Bit t of `held` is for turn t. */
    template <class Start, class Visit>
    __device__ float sum(const Start &start, uint32_t held, Visit visit) const
    {
        float parts[COUNT];
#pragma unroll
        for (int turn = 0; turn < COUNT; turn++)
            parts[turn] = visit(start.cross(planes[turn], addresses[turn], held & 1 << turn));
#pragma unroll
        for (int pairs = COUNT / 2; pairs > 0; pairs /= 2)
#pragma unroll
            for (int turn = 0; turn < pairs; turn++)
                parts[turn] += parts[turn + pairs];
        return parts[0];
    }

    const uint32_t first;

  private:
    float planes[COUNT];
    uint32_t addresses[COUNT];
};

/* A thread takes a whole piece. */
template <class Layout, bool TUBES>
class piece_walker
{
  public:
    using layout = Layout;

    __device__ piece_walker(const bricks &grid, uint32_t offset)
        : block_jump(in_register(Layout::block_jump(grid))),
          first_address(in_register(brick_address() + offset)),
          order(in_register(Layout::octet_order())), turns(first_address),
          half_turns(first_address), staying_bits(in_register(0x01010101 * (0xFF >> turns.first)))
    {
    }

    /* The sum of visit(crossing) over all planes of the piece's span. */
    template <class Visit>
    __device__ float sum(const loaded_piece &piece, Visit visit) const
    {
        const piece_span span = piece_span_of(piece.fixed.first, piece.fixed.planes, TUBES);
        const uint32_t mask = opaque(piece.plane_mask());
        const uint32_t mask_in_turns = in_turns(mask);
        const uint32_t u_origin = fixed_u_origin(piece, first_address);
        const auto start_at = [&](uint32_t plane) {
            return octet_start<Layout>(piece, u_origin, plane, block_jump);
        };
        const auto sum_octet = [&](uint32_t octet) {
            return turns.sum(start_at(octet), mask_in_turns >> octet, visit);
        };
        if constexpr (TUBES) {
            return sum_one_by_one(span, sum_octet);
        } else {
            float sum = sum_two_by_two(span, sum_octet);
            if (span.half_planes > 0) {
                const uint32_t twice = (mask >> span.half & 0xF) * 0x11;
                sum += half_turns.sum(start_at(span.half), twice >> half_turns.first, visit);
            }
            return sum;
        }
    }

  private:
    /* A tube's octet is so much code that it may stand only once. */
    template <class SumOctet>
    __device__ float sum_one_by_one(piece_span span, SumOctet sum_octet) const
    {
        float pairs[2] = {0, 0};
        uint32_t done = 0;
#pragma unroll 1
        do {
            const uint32_t octet = Layout::next_octet(order, done, span);
            const float sum = sum_octet(octet);
            if (octet - span.first < 2 * OCTET)
                pairs[0] += sum;
            else
                pairs[1] += sum;
            done += OCTET;
        } while (done < span.end - span.first);
        return pairs[0] + pairs[1];
    }

    template <class SumOctet>
    __device__ float sum_two_by_two(piece_span span, SumOctet sum_octet) const
    {
        const uint32_t swap = Layout::swap_in_pair(order, span);
        float sum = 0;
        uint32_t octet = span.first;
#pragma unroll 1
        for (; octet + OCTET < span.end; octet += 2 * OCTET) {
            const float one = sum_octet(octet + swap);
            sum += one + sum_octet(octet + OCTET - swap);
        }
        if (octet < span.end)
            sum += sum_octet(octet);
        return sum;
    }

    /* Turns each octet's byte so that bit t is for this lane's turn t. */
    __device__ uint32_t in_turns(uint32_t mask) const
    {
        const uint32_t turned = __funnelshift_r(mask, mask, turns.first);
        return (turned & staying_bits) | (__funnelshift_l(turned, turned, OCTET) & ~staying_bits);
    }

    uint32_t block_jump, first_address, order;
    lane_turns<OCTET> turns;
    lane_turns<HALF_OCTET> half_turns;
    uint32_t staying_bits;
};

/* A warp takes a piece together, and each lane one plane of the brick. */
template <class Layout, bool TUBES>
class plane_walker
{
  public:
    using layout = Layout;

    __device__ plane_walker(const bricks &grid, uint32_t offset)
        : block_jump(Layout::block_jump(grid)), first_address(brick_address() + offset)
    {
    }

    /* A plane is reached from where a thread would start, so that it rounds alike. */
    template <class Visit>
    __device__ float sum(const loaded_piece &piece, Visit visit) const
    {
        const int first =
            max(lane() & -OCTET, piece.fixed.first & -(int)least_visited_planes(TUBES));
        const octet_start<Layout> start(piece, fixed_u_origin(piece, first_address), first,
                                        block_jump);
        const int plane = lane() - first;
        return piece.plane_mask() >> lane() & 1
                   ? visit(start.cross(plane, first_address + 4 * plane, 1))
                   : 0;
    }

  private:
    uint32_t block_jump, first_address;
};

#endif
