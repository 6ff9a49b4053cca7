#include "cuda/projection.cuh"

#include "cuda/brick_frame.cuh"
#include "cuda/joseph.cuh"
#include "cuda/tube.cuh"

namespace
{

/* What a pair of kernels is compiled for. */
template <template <class> class Model, class Layout, bool TUBES = false>
struct variant {
    using frame = brick_frame<Layout>;
    using by_thread = Model<piece_walker<Layout, TUBES>>;
    using by_warp = Model<plane_walker<Layout, TUBES>>;
};

/* A brick's sums have 32 bits, which nearly always suffice. No piece adds enough to jump the upper
 * half of a word's range, so none has wrapped around unless an addition has found it there. */
constexpr uint32_t OVERFLOWING = 1u << 31;
constexpr float MOST_BRICK_QUANTA = 0x1p28f;
/* If so few pieces overflow a brick, they go straight to the 64-bit sums. */
constexpr uint32_t LEAST_RUN_PIECES = 4096;

/* Signed sums start half way up, so one that sinks too far also gets there. */
template <bool SIGNED>
constexpr uint32_t EMPTY_WORD = SIGNED ? OVERFLOWING / 2 : 0;

/* A piece's quanta as sign x amount x 2^shift, with the amount under MOST_AMOUNT. */
struct split_quanta {
    __device__ explicit split_quanta(float quanta)
    {
        const uint32_t bits = __float_as_uint(fabsf(quanta));
        sign = quanta < 0 ? -1 : 1;
        shift = max((int)(bits >> 23) - 149, 0);
        amount = __uint_as_float(bits - (shift << 23));
    }

    int sign, shift;
    float amount;
};

/* Calls work(job) for each of this block's jobs. A job is read while the one before it runs. */
template <class Work>
__device__ void for_each_job(const batch_view &batch, Work work)
{
    /* No kernel writes these, so they need not wait. */
    const uint32_t first = batch.first_job[blockIdx.x];
    const uint32_t end = batch.first_job[blockIdx.x + 1];
    job next = batch.jobs[first];
    await_earlier_kernels();
    for (uint32_t number = first; number < end; number++) {
        const job own = next;
        next = batch.jobs[min(number + 1, end - 1)];
        work(own);
    }
}

template <class Variant>
__global__ void __launch_bounds__(BRICK_THREADS, 1)
    forward(const __grid_constant__ brick_pass pass, const float *image)
{
    for_each_job(pass.batch, [&](const job &job) {
        const piece_reader reader(pass, job.where.axis);
        stored_piece next = reader.fetch(job.begin + threadIdx.x);
        uint32_t next_tag = __ldcs(pass.batch.tags + job.begin + threadIdx.x);
        __syncthreads();
        typename Variant::frame(pass.model, pass.grid, job.where).load(image);
        const typename Variant::by_thread model(pass);
        await_copies();

        for (uint32_t i = job.begin + threadIdx.x; i < job.end; i += BRICK_THREADS) {
            const loaded_piece piece = reader.advance(next, i + BRICK_THREADS);
            const uint32_t slot = own_slot(next_tag);
            next_tag = __ldcs(pass.batch.tags + reader.after(slot, i + BRICK_THREADS));
            pass.values[slot] = model.forward(piece, job.where.axis);
        }
    });
}

/* A whole warp calls visit(lane) for each of its lanes that is chosen. */
template <class Visit>
__device__ void for_each_lane(bool is_chosen, Visit visit)
{
    for (uint32_t lanes = __ballot_sync(~0u, is_chosen); lanes != 0; lanes &= lanes - 1)
        visit(__ffs(lanes) - 1);
}

/* Every BRICK_THREADS-th piece from `first` on, and short of `end`. */
struct thread_pieces {
    uint32_t first, end;
};

/* Adds those of a warp's pieces that have more than `least_quanta` to the 64-bit sums, with the
 * same rounding as in the brick. The warp searches one lane's pieces at a time, and takes each find
 * together. */
template <class Variant>
__device__ __noinline__ void add_directly(const brick_pass &pass, brick where, thread_pieces own,
                                          float least_quanta, unsigned long long *sums)
{
    const typename Variant::frame frame(pass.model, pass.grid, where);
    const typename Variant::by_warp model(pass);
    const piece_reader reader(pass, where.axis);
    for_each_lane(own.first < own.end, [&](int owner) {
        const uint32_t end = __shfl_sync(~0u, own.end, owner);
        for (uint32_t first = __shfl_sync(~0u, own.first, owner); first < end;
             first += WARP * BRICK_THREADS) {
            const uint32_t i = first + lane() * BRICK_THREADS;
            const float value = i < end ? pass.values[ratio_slot(pass.batch.tags[i])] : 0;
            for_each_lane(fabsf(value) > least_quanta, [&](int finder) {
                const split_quanta quanta(__shfl_sync(~0u, value, finder));
                const long long factor = quanta.sign * (1LL << quanta.shift);
                model.back(reader.unpack(reader.fetch(first + finder * BRICK_THREADS)), where.axis,
                           quanta.amount, [&](uint32_t address, float share) {
                               frame.add(sums, address, factor * __float_as_uint(share));
                           });
            });
        }
    });
}

struct run_outcome {
    bool overflowed;
    thread_pieces left; /* all that were too heavy for the brick are among these */
};

__device__ void fill_brick(const bricks &grid, uint32_t word)
{
    for (int quad = threadIdx.x; quad < bricks_voxels(&grid) / 4; quad += BRICK_THREADS)
        ((uint4 *)brick_words)[quad] = {word, word, word, word};
}

/* Sets the brick to the sums of a run of pieces. */
template <class Variant, bool SIGNED>
__device__ run_outcome add_in_brick(const brick_pass &pass, const job &run)
{
    const piece_reader reader(pass, run.where.axis);
    const uint32_t *tags = pass.batch.tags;
    uint32_t i = run.begin + threadIdx.x;
    stored_piece next = reader.fetch(i);
    const uint32_t first_tag = __ldcs(tags + i);
    uint32_t tag_ahead = __ldcs(tags + i + BRICK_THREADS);
    const typename Variant::by_thread model(pass);
    __syncthreads();
    fill_brick(pass.grid, EMPTY_WORD<SIGNED>);
    float next_value = pass.values[ratio_slot(first_tag)];
    __syncthreads();

    uint32_t found = 0;
    thread_pieces left = {run.end, 0};
    /* Whole warps take each turn, so that they can vote. */
    for (const uint32_t end = in_register(run.end + (run.begin - run.end) % WARP); i < end;
         i += BRICK_THREADS) {
        const loaded_piece piece = reader.advance(next, i + BRICK_THREADS);
        const float value = next_value + __uint_as_float(pass.unpacking.zero);
        next_value = pass.values[reader.after(__float_as_uint(value), ratio_slot(tag_ahead))];
        tag_ahead = __ldcs(tags + (i + BRICK_THREADS) + BRICK_THREADS);

        const auto add_times = [&](uint32_t factor, float amount) {
            if (i < run.end)
                model.back(piece, run.where.axis, amount, [&](uint32_t address, float share) {
                    found |=
                        atomicAdd(at_address<uint32_t>(address), factor * __float_as_uint(share));
                });
        };
        if (!SIGNED && __all_sync(~0u, value < MOST_AMOUNT && found < OVERFLOWING)) {
            add_times(1, value);
            continue;
        }
        if (__any_sync(~0u, found >= OVERFLOWING))
            break;
        const bool is_heavy = i < run.end && fabsf(value) > MOST_BRICK_QUANTA;
        if (is_heavy)
            left = {min(left.first, i), i + 1};
        const split_quanta quanta(is_heavy ? 0 : value);
        add_times((uint32_t)quanta.sign << quanta.shift, quanta.amount);
    }
    return {__syncthreads_or(found >= OVERFLOWING) != 0, left};
}

/* A job that overflows its brick is done again, in shorter runs. */
template <class Variant, bool SIGNED>
__global__ void __launch_bounds__(BRICK_THREADS, 1)
    back(const __grid_constant__ brick_pass pass, unsigned long long *sums)
{
    using word = std::conditional_t<SIGNED, int32_t, uint32_t>;
    for_each_job(pass.batch, [&](const job &all) {
        uint32_t length = all.end - all.begin;
        for (job run = all; run.begin < all.end;) {
            run.end = run.begin + min(length, all.end - run.begin);
            const run_outcome outcome = add_in_brick<Variant, SIGNED>(pass, run);
            if (outcome.overflowed && run.end - run.begin > LEAST_RUN_PIECES) {
                length = max((run.end - run.begin) / 4 / WARP * WARP, LEAST_RUN_PIECES);
                continue;
            }
            const typename Variant::frame frame(pass.model, pass.grid, run.where);
            if (!outcome.overflowed)
                frame.template flush<word>(sums, EMPTY_WORD<SIGNED>);
            const thread_pieces rest =
                outcome.overflowed ? thread_pieces{run.begin + threadIdx.x, run.end} : outcome.left;
            if (__any_sync(~0u, rest.first < rest.end))
                add_directly<Variant>(pass, run.where, rest,
                                      outcome.overflowed ? 0 : MOST_BRICK_QUANTA, sums);
            run.begin = run.end;
        }
    });
}

/* Calls use(variant) with the variant that suits the pass. */
template <class Use>
void with_variant(const brick_pass &pass, Use use)
{
    if (pass.model.model == LINE_TUBE && pass.grid.planes == deep_layout::DEPTH)
        use(variant<tube_model, deep_layout, true>());
    else if (pass.model.model == LINE_TUBE)
        use(variant<tube_model, shallow_layout, true>());
    else if (pass.model.tof_sigma_mm > 0)
        use(variant<joseph_with_tof, shallow_layout>());
    else
        use(variant<joseph_without_tof, shallow_layout>());
}

template <class Volume>
void launch_bricks(void (*kernel)(brick_pass, Volume), const brick_pass &pass, Volume volume)
{
    const int bytes = bricks_voxels(&pass.grid) * 4;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    launch_early(kernel, {(unsigned)pass.batch.blocks, BRICK_THREADS, (size_t)bytes}, pass, volume);
}

} // namespace

void project_forward(const brick_pass &pass, const float *image)
{
    with_variant(pass, [&](auto chosen) { launch_bricks(forward<decltype(chosen)>, pass, image); });
}

void project_back(const brick_pass &pass, unsigned long long *sums)
{
    with_variant(pass,
                 [&](auto chosen) { launch_bricks(back<decltype(chosen), false>, pass, sums); });
}

void project_back_signed(const brick_pass &pass, unsigned long long *sums)
{
    with_variant(pass,
                 [&](auto chosen) { launch_bricks(back<decltype(chosen), true>, pass, sums); });
}
