/* The hash that is taken in passing, against the library's over the whole file. */
#include "core/base/maths.h"
#include "io/support/file_hash.h"
#include "io/support/passing_hash.h"
#include "tests/support/check.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_BYTES = HASHED_BLOCK_BYTES + 70000, PIECES = 64 };
static const char PATH[] = "passing-hash.bin";

static unsigned char bytes[MOST_BYTES];

static void write_file(size_t size)
{
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

/* Pieces begin anywhere, overlap and leave gaps. Some that were expected never come. */
static uint64_t hash_in_pieces(size_t size, bool has_idle_cores)
{
    struct passing_hash *hash = passing_hash_begin(PATH);
    assert_non_null(hash);
    passing_hash_expect(hash, size / 5, size / 2);
    (has_idle_cores ? passing_hash_use_idle_cores : passing_hash_read_unexpected)(hash);
#pragma omp parallel for
    for (int piece = 0; piece < PIECES; piece++) {
        const size_t first = pick_below(size, piece);
        passing_hash_add(hash, first, bytes + first,
                         MIN(pick_below(size / 24 + 1, PIECES + piece), size - first));
    }
    uint64_t value = 0;
    assert_true(passing_hash_finish(hash, &value, &(struct error){0}));
    passing_hash_free(hash);
    return value;
}

static void test_any_order_gives_the_hash_of_the_file(void **state)
{
    (void)state;
    const size_t sizes[] = {MOST_BYTES,
                            HASHED_BLOCK_BYTES + 1,
                            HASHED_BLOCK_BYTES,
                            66560,
                            65537,
                            3072,
                            2049,
                            2048,
                            2047,
                            1024,
                            240,
                            1};
    write_file(MOST_BYTES);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(PATH, (off_t)sizes[i]), 0);
        uint64_t whole = 0;
        assert_true(file_hash(PATH, NULL, &whole, &(struct error){0}));
        assert_int_equal(hash_in_pieces(sizes[i], i % 2), whole);
    }
}

static void test_a_file_that_is_cut_off_meanwhile_is_refused(void **state)
{
    (void)state;
    write_file(50000);
    struct passing_hash *hash = passing_hash_begin(PATH);
    assert_int_equal(truncate(PATH, 40000), 0);
    struct error error = {0};
    assert_false(passing_hash_finish(hash, &(uint64_t){0}, &error));
    assert_int_equal(error.kind, ERROR_BAD_DATA);
    assert_non_null(strstr(error.message, "cut off"));
    passing_hash_free(hash);
}

int main(void)
{
    for (size_t i = 0; i < MOST_BYTES; i++)
        bytes[i] = (unsigned char)pick_below(256, i);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_order_gives_the_hash_of_the_file),
        cmocka_unit_test(test_a_file_that_is_cut_off_meanwhile_is_refused),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove(PATH);
    return failures;
}
