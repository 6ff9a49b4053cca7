/* Where a brick's voxels lie in shared memory, and the order in which lanes take their octets so
 * that few of them meet in a bank. Within an octet, lane l starts at plane l modulo 8, which leaves
 * four lanes to keep apart. */
#ifndef PETREL_CUDA_LAYOUT_CUH
#define PETREL_CUDA_LAYOUT_CUH

#include "cuda/batch.cuh"

/* A voxel of a brick. */
struct brick_voxel {
    int plane, u, v;
};

extern __shared__ __align__(128) uint32_t brick_words[];

/* Addresses are in the shared window, where a constant offset costs no instruction. */
__device__ inline uint32_t brick_address()
{
    return (uint32_t)__cvta_generic_to_shared(brick_words);
}

template <class Word>
__device__ Word *at_address(uint32_t address)
{
    return (Word *)__cvta_shared_to_generic(address);
}

/* Words run through [plane / DEPTH][v][u][plane % DEPTH]. */
template <int PLANES_SIDE_BY_SIDE>
struct brick_layout {
    static constexpr int DEPTH = PLANES_SIDE_BY_SIDE;
    static constexpr int V_WORDS = BRICK_U * DEPTH;
    static constexpr int U_BYTES = 4 * DEPTH;
    static constexpr int V_BYTES = 4 * V_WORDS;

    /* The bytes from the end of a voxel's planes in one block to their start in the next. */
    __device__ static uint32_t block_jump(const bricks &grid)
    {
        return grid.size[1] * V_BYTES - U_BYTES;
    }

    __device__ static int word_of(const bricks &grid, brick_voxel at)
    {
        return (at.plane / DEPTH * grid.size[1] + at.v) * V_WORDS + at.u * DEPTH + at.plane % DEPTH;
    }

    __device__ static brick_voxel voxel_at(const bricks &grid, uint32_t address)
    {
        const int word = (address - brick_address()) / 4;
        const int row = word / V_WORDS;
        const int block = row >= grid.size[1]; /* there are at most two */
        return {block * DEPTH + word % DEPTH, word / DEPTH % BRICK_U, row - block * grid.size[1]};
    }
};

/* A voxel's bank is its plane modulo 16, plus 16 if its u is odd. The two halves of a warp take
 * even and odd octets in opposite order, so two lanes meet at most, except in an odd last octet. */
struct shallow_layout : brick_layout<16> {
    /* What sets this lane's order apart from the others'. */
    __device__ static uint32_t octet_order()
    {
        return lane() / 16 * OCTET;
    }

    /* OCTET if this lane takes the second octet of a pair first, or else 0. An octet is named by
     * its first plane in the brick. */
    __device__ static uint32_t swap_in_pair(uint32_t order, piece_span span)
    {
        return (span.first ^ order) & OCTET;
    }

    /* The octet that this lane takes once it has taken `done` planes. */
    __device__ static uint32_t next_octet(uint32_t order, uint32_t done, piece_span span)
    {
        return min(span.first + (done ^ swap_in_pair(order, span)), span.end - OCTET);
    }
};

/* For tubes in bricks of 32 planes, which cannot choose the parity of u as Joseph does. A voxel's
 * bank is its plane. The quarters of a warp start at different octets, so no lanes meet in pieces
 * of four octets, and two at most in those of two or three. */
struct deep_layout : brick_layout<32> {
    __device__ static uint32_t octet_order()
    {
        return lane() / OCTET * OCTET;
    }

    __device__ static uint32_t next_octet(uint32_t order, uint32_t done, piece_span span)
    {
        const uint32_t planes = span.end - span.first;
        /* 96 keeps it positive, and is 0 modulo the planes of 1 to 4 octets. */
        const uint32_t ahead = 96 + order - span.first;
        const uint32_t octet =
            span.first + done + (planes == 3 * OCTET ? ahead % (3 * OCTET) : ahead & (planes - 1));
        return octet < span.end ? octet : octet - planes;
    }
};

#endif
