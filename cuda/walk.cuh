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

/* A piece at the start of one of its octets. */
template <class Layout>
class octet_start
{
  public:
    /* Plane k of the brick's first octet is at `first_address` + 4 k. Since a slope has two bits
     * fewer than `fixed_u`, that address can stand in for k, which saves eight registers. */
    __device__ octet_start(const loaded_piece &piece, uint32_t octet, uint32_t block_jump,
                           uint32_t first_address)
        : piece(piece), u(fmaf(octet, piece.du, piece.u)),
          v(fmaf(octet, piece.dv, piece.v) + piece.v_bias),
          tof(fmaf(octet, piece.tof_rate, piece.tof)),
          fixed_u(opaque(opaque(((uint32_t)piece.fixed.u << (23 - POSITION_BITS)) -
                                first_address * piece.fixed.du) +
                         octet * (4 * piece.fixed.du))),
          bytes(4 * octet + octet / Layout::DEPTH * block_jump)
    {
        static_assert(SLOPE_BITS + 2 == 23);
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

/* A thread takes a whole piece. */
template <class Layout>
class piece_walker
{
  public:
    using layout = Layout;

    __device__ piece_walker(const bricks &grid, uint32_t offset)
        : block_jump(in_register(Layout::block_jump(grid))),
          first_address(in_register(brick_address() + offset)),
          order(in_register(Layout::octet_order())), first_turn(in_register(lane() % OCTET)),
          staying_bits(in_register(0x01010101 * (0xFF >> first_turn)))
    {
#pragma unroll
        for (int turn = 0; turn < OCTET; turn++) {
            const int plane = (lane() + turn) % OCTET;
            planes[turn] = in_register((float)plane);
            addresses[turn] = in_register(first_address + 4 * plane);
        }
    }

    /* The sum of visit(crossing) over all planes of the piece's octets. */
    template <class Visit>
    __device__ float sum(const loaded_piece &piece, Visit visit) const
    {
        const octet_range octets = piece.octets();
        const uint32_t mask = in_turns(piece.plane_mask());
        float pairs[2] = {0, 0};
        uint32_t done = 0;
#pragma unroll 1
        do {
            const uint32_t octet = Layout::next_octet(order, done, octets);
            const octet_start<Layout> start(piece, octet, block_jump, first_address);
            const uint32_t held = mask >> octet;
            float parts[OCTET];
#pragma unroll
            for (int turn = 0; turn < OCTET; turn++)
                parts[turn] = visit(start.cross(planes[turn], addresses[turn], held & 1 << turn));
            const float octet_sum = ((parts[0] + parts[4]) + (parts[2] + parts[6])) +
                                    ((parts[1] + parts[5]) + (parts[3] + parts[7]));
            if (Layout::is_in_first_pair(done, octet, octets))
                pairs[0] += octet_sum;
            else
                pairs[1] += octet_sum;
            done += OCTET;
        } while (done <= octets.last - octets.first);
        return pairs[0] + pairs[1];
    }

  private:
    /* Turns each octet's byte so that bit t is for this lane's turn t. */
    __device__ uint32_t in_turns(uint32_t mask) const
    {
        const uint32_t turned = __funnelshift_r(mask, mask, first_turn);
        return (turned & staying_bits) | (__funnelshift_l(turned, turned, OCTET) & ~staying_bits);
    }

    uint32_t block_jump, first_address;
    uint32_t order, first_turn, staying_bits;
    float planes[OCTET];
    uint32_t addresses[OCTET];
};

/* A warp takes a piece together, and each lane one plane of the brick. */
template <class Layout>
class plane_walker
{
  public:
    using layout = Layout;

    __device__ plane_walker(const bricks &grid, uint32_t offset)
        : block_jump(Layout::block_jump(grid)), first_address(brick_address() + offset)
    {
    }

    template <class Visit>
    __device__ float sum(const loaded_piece &piece, Visit visit) const
    {
        const int plane = lane() % OCTET;
        const octet_start<Layout> start(piece, lane() - plane, block_jump, first_address);
        return piece.plane_mask() >> lane() & 1
                   ? visit(start.cross(plane, first_address + 4 * plane, 1))
                   : 0;
    }

  private:
    uint32_t block_jump, first_address;
};

#endif
