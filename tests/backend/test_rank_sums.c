/* Sums over ranks, with threads for the ranks. NCCL is a stand-in that works on the CPU's memory.
 */
#include "core/device/rank_sums.h"
#include "cpu/device.h"
#include "cuda/device.h"
#include "lib/device/nccl_link.h"
#include "tests/support/rig.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { RANKS = 3, SUMS = 1001 };

static struct rank {
    struct comm comm;
    struct nccl_link nccl;
    uint64_t sums[SUMS];
    const void *offered;
    size_t most_words; /* in one sum through the host */
    bool is_signaled, joined, used_nccl;
    struct error error, note;
} ranks[RANKS];

static pthread_barrier_t barrier;
static _Thread_local struct rank *self;
static int slab_count;
static const char *nccl_file, *nccl_fault;

static bool reduce(enum reduction reduction, void *values, size_t count, struct error *error)
{
    (void)error;
    const size_t bytes = reduction == REDUCE_OR ? count : count * sizeof(int64_t);
    self->offered = memcpy(malloc(bytes), values, bytes);
    if (reduction == REDUCE_SUM)
        self->most_words = MAX(self->most_words, count);
    pthread_barrier_wait(&barrier);
    for (const struct rank *other = ranks; other < ranks + RANKS; other++)
        for (size_t i = 0; other != self && i < count; i++) {
            if (reduction == REDUCE_OR)
                ((char *)values)[i] |= ((const char *)other->offered)[i];
            else if (reduction == REDUCE_SUM)
                ((uint64_t *)values)[i] += ((const uint64_t *)other->offered)[i];
            else
                ((int64_t *)values)[i] =
                    MAX(((int64_t *)values)[i], ((const int64_t *)other->offered)[i]);
        }
    pthread_barrier_wait(&barrier);
    free((void *)self->offered);
    return true;
}

/* A signal comes once the link is up. */
static bool is_stopping(void *context)
{
    (void)context;
    return self->is_signaled && self->nccl.link.is_up;
}

static void keep_note(void *context, enum remark_level level, const char *text)
{
    (void)context;
    (void)level;
    error_set(&self->note, ERROR_NONE, "%s", text);
}

static void *run_rank(void *argument)
{
    self = argument;
    struct error *error = &self->error;
    const struct device_setup setup = {.threads = 1};
    struct device *device =
        rig_uses_cpu() ? cpu_device_open(&setup, error) : cuda_device_open(0, &setup, error);
    device->is_host = false; /* so that the CPU takes a GPU's ways */
    self->nccl = nccl_link_create(&self->comm, (struct observer){.remark = keep_note});
    self->nccl.file = nccl_file;
    self->nccl.grace_s = 0;
    if (strcmp(nccl_fault, "hide") == 0)
        self->nccl.most_start_s = 0.01;
    self->comm.link = &self->nccl.link;

    uint64_t *staged = NULL;
    const struct rank_sums join = {
        .device = device,
        .sums = device->ops->allocate(device, sizeof self->sums, error),
        .count = SUMS,
        .slab_count = slab_count,
        .spare = device->ops->allocate(device, rank_sums_spare_bytes(SUMS), error),
        .staged = &staged,
        .recurs = true};
    device->ops->write(device, join.sums, self->sums, sizeof self->sums);
    self->joined = rank_sums_join(&join, &self->comm, error) &&
                   device->ops->read(device, self->sums, join.sums, sizeof self->sums, error);
    self->used_nccl = device_link_is_up(&self->comm);
    nccl_link_close(&self->nccl);
    free(staged);
    device->ops->release(device, join.sums);
    device->ops->release(device, join.spare);
    device->ops->close(device);
    return NULL;
}

static uint64_t totals[SUMS];

/* The first rank has nothing below the middle, and every rank has `largest` in the last sum. */
static void deal(uint64_t largest, size_t first, size_t end)
{
    memset(totals, 0, sizeof totals);
    for (int rank = 0; rank < RANKS; rank++) {
        ranks[rank] = (struct rank){
            .comm = {.rank = rank, .size = RANKS, .reduce = reduce, .is_stopping = is_stopping}};
        for (size_t i = rank == 0 ? (first + end) / 2 : first; i < end; i++) {
            const bool is_extreme = i == first || i + 1 == end || i % 7 == 0;
            totals[i] += ranks[rank].sums[i] =
                is_extreme ? largest : (uint64_t)uniform(0, 0.5 * (double)largest);
        }
    }
}

static void run_ranks(const char *file, const char *fault)
{
    nccl_file = file;
    nccl_fault = fault;
    setenv("FAULT", fault, true);
    pthread_t threads[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        pthread_create(&threads[rank], NULL, run_rank, &ranks[rank]);
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(threads[rank], NULL);
}

static void expect_totals(bool through_nccl, const char *note)
{
    for (const struct rank *rank = ranks; rank < ranks + RANKS; rank++) {
        expect(rank->joined, &rank->error);
        assert_memory_equal(rank->sums, totals, sizeof totals);
        assert_int_equal(rank->used_nccl, through_nccl);
        assert_true(*note ? strstr(rank->note.message, note) != NULL : !*rank->note.message);
    }
}

static void expect_failure(enum error_kind kind, const char *words)
{
    for (const struct rank *rank = ranks; rank < ranks + RANKS; rank++) {
        assert_false(rank->joined || rank->used_nccl);
        assert_int_equal(rank->error.kind, kind);
        assert_non_null(strstr(rank->error.message, words));
    }
}

static void sums_are_exact_and_take_no_more_words_than_they_need(void **state)
{
    (void)state;
    static const struct {
        uint64_t largest;
        size_t first, end, words;
    } cases[] = {
        {UINT32_MAX / RANKS, 0, SUMS, 501},
        {UINT32_MAX / RANKS + 1, 0, SUMS, SUMS},
        {(1 << 21) / RANKS, 0, SUMS, 334},
        {(1 << 21) / RANKS + 1, 100, 300, 100},
        {UINT64_MAX, 5, 8, 3},
        {1, 0, SUMS, 32},
        {9, SUMS - 1, SUMS, 1},
        {0, 0, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        deal(cases[i].largest, cases[i].first, cases[i].end);
        run_ranks(NULL, "");
        expect_totals(false, "");
        assert_int_equal(ranks->most_words, cases[i].words);
    }
}

static void nccl_takes_the_sums_past_the_host(void **state)
{
    (void)state;
    for (uint64_t largest = 1000; largest < 1ull << 50; largest <<= 30) {
        deal(largest, 3, SUMS);
        run_ranks(NCCL_STAND_IN, "");
        expect_totals(true, "");
        assert_int_equal(ranks->most_words, 0);
    }
}

static void each_slab_is_sent_by_itself(void **state)
{
    (void)state;
    for (slab_count = MOST_SLABS; slab_count > 1; slab_count--) {
        deal(UINT64_MAX, 0, SUMS);
        run_ranks(NULL, "");
        expect_totals(false, "");
        assert_int_equal(ranks->most_words, divide_up(SUMS, slab_count));
        deal(1000, SUMS / 2, SUMS - 3);
        run_ranks(NCCL_STAND_IN, "");
        expect_totals(true, "");
    }
}

static void the_host_takes_over_where_nccl_does_not_start(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"libabsent.so.2", "", "NCCL cannot be loaded"},
        {"libm.so.6", "", "is not NCCL 2."},
        {NCCL_STAND_IN, "refuse", "on rank 2 (unhandled system error)"},
        {NCCL_STAND_IN, "hide", "did not connect"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        deal(1000, 0, SUMS);
        run_ranks(cases[i][0], cases[i][1]);
        expect_totals(false, cases[i][2]);
    }
}

static void a_sum_that_breaks_on_one_rank_ends_all(void **state)
{
    (void)state;
    deal(1000, 0, SUMS);
    run_ranks(NCCL_STAND_IN, "break");
    expect_failure(ERROR_NO_DEVICE, "on rank 2");
}

static void a_signal_to_one_rank_ends_a_sum_that_stalls(void **state)
{
    (void)state;
    deal(1000, 0, SUMS);
    ranks[1].is_signaled = true;
    run_ranks(NCCL_STAND_IN, "stall");
    expect_failure(ERROR_INTERRUPTED, "interrupted");
}

int main(int argc, char **argv)
{
    if (!rig_choose_device(argc, argv))
        return EXIT_SKIPPED;
    pthread_barrier_init(&barrier, NULL, RANKS);
    const struct CMUnitTest packing[] = {
        cmocka_unit_test(sums_are_exact_and_take_no_more_words_than_they_need),
    };
    const struct CMUnitTest nccl[] = {
        cmocka_unit_test(nccl_takes_the_sums_past_the_host),
        cmocka_unit_test(each_slab_is_sent_by_itself),
        cmocka_unit_test(the_host_takes_over_where_nccl_does_not_start),
        cmocka_unit_test(a_sum_that_breaks_on_one_rank_ends_all),
        cmocka_unit_test(a_signal_to_one_rank_ends_a_sum_that_stalls),
    };
    return cmocka_run_group_tests(packing, NULL, NULL) +
           (rig_uses_cpu() ? cmocka_run_group_tests(nccl, NULL, NULL) : 0);
}
