/* A piece in 16 bytes. Valid as both C11 and CUDA, so that tests without a GPU run it too.
 *
 * Each word has one of u, du, v and dv in its upper 24 bits, as a signed fixed-point number. The
 * four low bytes together hold the time of flight in 21 bits, `planes` in 6 and `first` in 5. */
#ifndef PETREL_CUDA_PACKED_PIECE_H
#define PETREL_CUDA_PACKED_PIECE_H

#include "cuda/bricks.h"

/* Positions are counted from here, since they reach equally far to both sides of it. */
enum { POSITION_ORIGIN = BRICK_U / 2 };

/* Zeroed, it has no planes. */
struct packed_piece {
    uint32_t words[4];
};

struct fixed_piece {
    int32_t u, du, v, dv;
    int32_t tof; /* from the decay to the first plane, as a share of the TOF kernel's cut */
    int first, planes;
};

/* `per_cut_plane` is one over the planes from the decay to the cut, or 0 without TOF. */
HOST_DEVICE struct packed_piece piece_pack(const struct piece *piece, float per_cut_plane)
{
    const float share = ((float)piece->first - piece->tof_plane) * per_cut_plane;
    const int32_t tof = MIN(to_fixed(CLAMP(share, -1, 1), TOF_BITS), (1 << TOF_BITS) - 1);
    const uint32_t rest = (uint32_t)tof << 11 | (uint32_t)(piece->planes << 5 | piece->first);
    const int32_t du = to_fixed(piece->du, SLOPE_BITS);
    const int32_t dv = to_fixed(piece->dv, SLOPE_BITS);
    /* A rounded slope turns the line about the piece's middle. */
    const float middle = (float)piece->first + 0.5f * (float)(piece->planes - 1);
    const float u =
        fmaf(middle, piece->du - from_fixed(du, SLOPE_BITS), piece->u - POSITION_ORIGIN);
    const float v =
        fmaf(middle, piece->dv - from_fixed(dv, SLOPE_BITS), piece->v - POSITION_ORIGIN);
    const int32_t line[4] = {to_fixed(u, POSITION_BITS), du, to_fixed(v, POSITION_BITS), dv};
    struct packed_piece packed;
    for (int i = 0; i < 4; i++)
        packed.words[i] = (uint32_t)line[i] << 8 | (rest >> 8 * i & 255);
    return packed;
}

HOST_DEVICE uint32_t low_bytes(const uint32_t words[4])
{
#ifdef __CUDA_ARCH__
    return __byte_perm(__byte_perm(words[0], words[1], 0x40), __byte_perm(words[2], words[3], 0x40),
                       0x5410);
#else
    return (words[0] & 255) | (words[1] & 255) << 8 | (words[2] & 255) << 16 | words[3] << 24;
#endif
}

HOST_DEVICE struct fixed_piece piece_unpack(struct packed_piece packed)
{
    const uint32_t *words = packed.words;
    const uint32_t rest = low_bytes(words);
    const struct fixed_piece piece = {
        (int32_t)words[0] >> 8, (int32_t)words[1] >> 8, (int32_t)words[2] >> 8,
        (int32_t)words[3] >> 8, (int32_t)rest >> 11,    (int)(rest & 31),
        (int)(rest >> 5 & 63),
    };
    return piece;
}

#endif
