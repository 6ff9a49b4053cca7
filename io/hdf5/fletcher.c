#include "io/hdf5/fletcher.h"

#include "core/base/maths.h"

#include <endian.h>
#include <string.h>

/* Each lane sums every so-manyth word, for as many rounds as 32 bits can hold. */
enum { LANES = 16, MOST_ROUNDS = 256, MODULUS = 0xffff };

struct sums {
    uint64_t of_words, of_sums;
};

/* The library's sums are 0 only for a chunk of zeros. */
static uint64_t fold(uint64_t sum)
{
    return sum > 0 ? (sum - 1) % MODULUS + 1 : 0;
}

/* Words are taken in pairs, since a mask and a shift cost less than widening them. */
static void add_rounds(struct sums *sums, const unsigned char *bytes, size_t rounds)
{
    uint32_t of_words[2][LANES / 2] = {0};
    uint32_t of_sums[2][LANES / 2] = {0};
    for (size_t round = 0; round < rounds; round++, bytes += sizeof(uint16_t[LANES])) {
#pragma omp simd
        for (int pair = 0; pair < LANES / 2; pair++) {
            uint32_t words;
            memcpy(&words, bytes + pair * sizeof words, sizeof words);
            of_words[0][pair] += le32toh(words) & 0xffff;
            of_words[1][pair] += le32toh(words) >> 16;
            of_sums[0][pair] += of_words[0][pair];
            of_sums[1][pair] += of_words[1][pair];
        }
    }
    sums->of_sums += rounds * LANES * sums->of_words;
    for (int lane = 0; lane < LANES; lane++) {
        const uint64_t of_lane = of_words[lane % 2][lane / 2];
        sums->of_words += of_lane;
        sums->of_sums += (uint64_t)LANES * of_sums[lane % 2][lane / 2] - lane * of_lane;
    }
    *sums = (struct sums){fold(sums->of_words), fold(sums->of_sums)};
}

void fletcher_append(unsigned char *chunk, size_t size)
{
    const size_t round_bytes = sizeof(uint16_t[LANES]);
    const size_t rounds = size / round_bytes;
    struct sums sums = {0};
    for (size_t round = 0; round < rounds; round += MOST_ROUNDS)
        add_rounds(&sums, chunk + round * round_bytes, MIN(MOST_ROUNDS, rounds - round));
    for (size_t i = rounds * round_bytes; i < size; i += 2) {
        sums.of_words += chunk[i] | (i + 1 < size ? chunk[i + 1] : 0) << 8;
        sums.of_sums += sums.of_words;
    }
    /* The library's words are big-endian. Swapping bytes is multiplying by 256, within the modulus,
     * so it can wait until here. */
    const uint16_t checksum[2] = {htobe16(fold(sums.of_words)), htobe16(fold(sums.of_sums))};
    memcpy(chunk + size, checksum, sizeof checksum);
}
