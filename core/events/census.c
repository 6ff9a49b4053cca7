#include "core/events/census.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum {
    MOST_SAMPLES = 1 << 13,
    PARTS = 64,
    LEAST_THREADED_ROWS = 1 << 18,
    LEAST_THREADED_WORDS = 1 << 16
};

static size_t word_count(const struct census *census)
{
    return divide_up(census->own.end - census->own.first, CENSUS_WORD_BITS);
}

bool census_create(struct census *census, const struct frame *frame, const struct comm *comm,
                   struct error *error)
{
    const uint64_t rows = frame->end_row - frame->first_row;
    *census = (struct census){
        .comm = comm,
        .survey = &frame->survey,
        .own = comm_share(comm, frame->first_row, frame->end_row),
        .first_row = frame->first_row,
        .stride = (uint32_t)CLAMP(divide_up(rows, MOST_SAMPLES), 1, UINT32_MAX),
    };
    census->sample_count = divide_up(rows, census->stride);
    census->samples = memory_allocate(census->sample_count, sizeof *census->samples, error);
    census->projected = memory_allocate(word_count(census), sizeof(uint64_t), error);
    return census->samples && census->projected;
}

void census_free(struct census *census)
{
    free(census->projected);
    free(census->samples);
    *census = (struct census){0};
}

struct census_marks census_mirror(struct census *census, struct mirror *mirror)
{
    return (struct census_marks){
        .projected =
            mirror_results(mirror, census->projected, word_count(census) * sizeof(uint64_t)),
        .samples =
            mirror_results(mirror, census->samples, census->sample_count * sizeof *census->samples),
        .weights = mirror_results(mirror, &census->weights, sizeof census->weights),
        .first_own_row = census->own.first,
        .first_row = census->first_row,
        .stride = census->stride,
    };
}

bool census_join(struct census *census, struct error *error)
{
    if (!comm_merge(census->comm, census->samples, census->sample_count * sizeof *census->samples,
                    error) ||
        !comm_sum(census->comm, census->weights.counts, EXPONENTS, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < census->sample_count; i++)
        if (census->samples[i].ray.planes > 0)
            census->samples[kept++] = census->samples[i];
    census->sample_count = kept;
    return true;
}

double census_effective_share(const struct census *census)
{
    const struct magnitude_sum all = magnitudes_up_to(&census->weights, EXPONENTS);
    double squares = 0;
    for (int exponent = 1; exponent < EXPONENTS; exponent++)
        squares += ldexp((double)census->weights.counts[exponent], 2 * (exponent - 127));
    return squares > 0 ? all.total / all.count * (all.total / squares) : 1;
}

/* Of this rank's rows, counted from its first. */
static void count_bits(const struct census *census, struct deal deal, struct share bits,
                       uint64_t *sizes)
{
    for (uint64_t bit = bits.first; bit < bits.end;) {
        const uint64_t row = census->own.first + bit;
        const uint64_t end =
            deal.is_staggered ? MIN(bit + deal.subsets - row % deal.subsets, bits.end) : bits.end;
        for (int subset = deal_subset(deal, row); bit < end; bit++) {
            sizes[subset] +=
                census->projected[bit / CENSUS_WORD_BITS] >> bit % CENSUS_WORD_BITS & 1;
            subset = subset + 1 < deal.subsets ? subset + 1 : 0;
        }
    }
}

/* The same for a deal that is not staggered, eight bits at a time: words that are as far apart as
 * there are subsets have each subset in the same places. */
static void count_words(const struct census *census, struct deal deal, uint64_t *sizes)
{
    const uint64_t words = word_count(census);
    const uint64_t span = (uint64_t)deal.subsets * UINT8_MAX;
#pragma omp parallel for reduction(+ : sizes[:deal.subsets]) if (words >= LEAST_THREADED_WORDS)
    for (uint64_t start = 0; start < words; start += span)
        for (uint64_t first = start; first < MIN(start + deal.subsets, words); first++) {
            uint64_t bytes[8] = {0};
            for (uint64_t word = first; word < MIN(start + span, words); word += deal.subsets)
                for (int shift = 0; shift < 8; shift++)
                    bytes[shift] += census->projected[word] >> shift & 0x0101010101010101;
            int subset = deal_subset(deal, census->own.first + first * CENSUS_WORD_BITS);
            for (int bit = 0; bit < CENSUS_WORD_BITS; bit++) {
                sizes[subset] += bytes[bit % 8] >> bit / 8 * 8 & UINT8_MAX;
                subset = subset + 1 < deal.subsets ? subset + 1 : 0;
            }
        }
}

bool census_smallest_subset(const struct census *census, int subsets, uint64_t *smallest,
                            struct error *error)
{
    uint64_t *sizes = memory_allocate(subsets, sizeof *sizes, error);
    if (!sizes)
        return false;
    const uint64_t rows = census->own.end - census->own.first;
    const struct deal deal = deal_of(subsets, census->survey);
    if (deal.is_staggered) {
#pragma omp parallel for reduction(+ : sizes[:subsets]) if (rows >= LEAST_THREADED_ROWS)
        for (uint64_t part = 0; part < PARTS; part++)
            count_bits(census, deal, (struct share){rows * part / PARTS, rows * (part + 1) / PARTS},
                       sizes);
    } else {
        count_words(census, deal, sizes);
    }
    const bool summed = comm_sum(census->comm, sizes, subsets, error);
    *smallest = UINT64_MAX;
    for (int subset = 0; subset < subsets; subset++)
        if (sizes[subset] > 0)
            *smallest = MIN(*smallest, sizes[subset]);
    free(sizes);
    return summed;
}
