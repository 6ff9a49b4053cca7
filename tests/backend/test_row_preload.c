/* Rows that another thread has brought to the device are not read again. */
#include "core/base/clock.h"
#include "core/events/row_preload.h"
#include "tests/support/rig.h"

#include <sched.h>

static const struct reference_model model = {.grid = {{8, 8, 8}, {2, 2, 2}, {0, 0, 0}}};

/* The last block is short. */
enum { FIRST_ROW = 5, BLOCK_ROWS = 1001, END_ROW = FIRST_ROW + 3 * BLOCK_ROWS - 100 };

struct progress {
    uint64_t first_refused; /* by the direct copy */
    _Atomic bool has_ended;
    uint64_t rows_copied_later;
};

static void make_rows(uint64_t first_row, size_t count, void *const targets[FIELD_COUNT])
{
    for (size_t i = 0; targets[FIELD_TOF] && i < count; i++)
        ((float *)targets[FIELD_TOF])[i] = (float)(first_row + i);
    for (size_t i = 0; targets[FIELD_TIME] && i < count; i++)
        ((double *)targets[FIELD_TIME])[i] = -(double)(first_row + i);
}

static bool copy_directly(const void *context, uint64_t first_row, size_t count,
                          void *const targets[FIELD_COUNT])
{
    struct progress *progress = (struct progress *)context;
    make_rows(first_row, count, targets);
    progress->has_ended = first_row + count > progress->first_refused;
    return !progress->has_ended;
}

static bool copy(void *context, uint64_t first_row, size_t count, void *const targets[FIELD_COUNT],
                 struct error *error)
{
    (void)error;
    ((struct progress *)context)->rows_copied_later += count;
    make_rows(first_row, count, targets);
    return true;
}

static void assert_block(struct row_feed *feed, uint64_t block)
{
    static float tof_ps[BLOCK_ROWS];
    static double time_s[BLOCK_ROWS];
    struct error error;
    struct stored_rows rows;
    const struct share range = row_feed_block_range(feed, block);
    const size_t count = range.end - range.first;
    expect(row_feed_get(feed, block, &rows, &error) &&
               device_read(feed->device, tof_ps, rows.values[FIELD_TOF], count * sizeof *tof_ps,
                           &error) &&
               device_read(feed->device, time_s, rows.values[FIELD_TIME], count * sizeof *time_s,
                           &error),
           &error);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += tof_ps[i] != (float)(range.first + i) || time_s[i] != -(double)(range.first + i);
    assert_int_equal(wrong, 0);
}

static void the_feed_goes_on_where_the_preload_ended(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &model);
    rig.backend->device->setup.threads = 2;
    struct progress progress = {.first_refused = END_ROW - 1};
    const struct event_source source = {
        .copy = copy,
        .copy_directly = copy_directly,
        .formats =
            {[FIELD_TOF] = float_format(NUMBER_F32), [FIELD_TIME] = float_format(NUMBER_F64)},
        .context = &progress};
    struct row_feed feed = {
        &source,    COLUMNS_LINE | COLUMNS_TIME, {FIRST_ROW, END_ROW},
        BLOCK_ROWS, rig.backend->device,         .room = &(uint64_t){UINT64_MAX}};
    struct error error;
    expect(row_feed_open(&feed, &error), &error);
    struct row_preload preload;
    row_preload_begin(&preload, &feed);
    assert_true(preload.is_running);
    for (const double start_s = clock_seconds();
         !progress.has_ended && clock_seconds() < start_s + 60;)
        sched_yield();
    row_preload_end(&preload);

    const uint64_t blocks = row_feed_block_count(&feed);
    for (uint64_t block = 0; block < blocks; block++)
        assert_block(&feed, block);
    assert_int_equal(progress.rows_copied_later,
                     END_ROW - row_feed_block_range(&feed, blocks - 1).first);
    row_feed_close(&feed);
    rig_close(&rig);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_feed_goes_on_where_the_preload_ended)};
    return rig_choose_device(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
