#include "core/events/row_feed.h"

#include "core/base/memory.h"

/* Rows that stay take at most this part of the room, which their rays need more. */
enum { ROOM_PARTS = 4, ALIGNMENT = sizeof(double) };

static const void *values_of(const struct event_columns *columns, int field)
{
    const void *const values[FIELD_COUNT] = {
        [FIELD_TOF] = columns->tof_ps,
        [FIELD_CRYSTAL1] = columns->crystal[0],
        [FIELD_CRYSTAL2] = columns->crystal[1],
        [FIELD_DELAYED] = columns->delayed,
        [FIELD_TIME] = columns->time_s,
        [FIELD_RANDOMS] = columns->randoms_per_s,
        [FIELD_SCATTER] = columns->scatter_per_s,
        [FIELD_TOF_FWHM] = columns->tof_fwhm_ps,
        [FIELD_WEIGHT] = columns->weight,
    };
    return field <= FIELD_Z2 ? columns->point_mm[field / 3][field % 3] : values[field];
}

/* As `read` gives it. */
static struct number_format converted_format(const struct event_source *source, int field)
{
    const bool is_crystal = field == FIELD_CRYSTAL1 || field == FIELD_CRYSTAL2;
    const bool is_absent = field <= FIELD_Z2        ? source->has_crystals
                           : is_crystal             ? !source->has_crystals
                           : field == FIELD_TOF     ? !source->has_tof
                           : field == FIELD_DELAYED ? !source->has_delayed
                                                    : !(source->groups & field_group(field));
    return is_absent ? (struct number_format){0}
                     : float_format(is_crystal || field == FIELD_TIME ? NUMBER_F64 : NUMBER_F32);
}

static bool copy_rows(const struct row_feed *feed, struct share range,
                      void *const targets[FIELD_COUNT], struct error *error)
{
    const struct event_source *source = feed->source;
    const size_t count = range.end - range.first;
    if (source->copy)
        return source->copy(source->context, range.first, count, targets, error);
    struct event_columns columns = {0};
    if (!source->read(source->context, range.first, count, feed->groups, &columns, error))
        return false;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (targets[field])
            memory_copy(targets[field], values_of(&columns, field),
                        count * feed->formats[field].size);
    return true;
}

/* Returns the bytes that so many rows take, one column after the other. `memory` may be NULL. */
static size_t lay_out(const struct row_feed *feed, size_t count, unsigned char *memory,
                      void *columns[FIELD_COUNT])
{
    size_t bytes = 0;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const size_t size = feed->formats[field].size;
        columns[field] = memory && size > 0 ? memory + bytes : NULL;
        bytes += divide_up(count * size, ALIGNMENT) * ALIGNMENT;
    }
    return bytes;
}

static void describe(const struct row_feed *feed, uint64_t first_row,
                     void *const columns[FIELD_COUNT], struct stored_rows *rows)
{
    rows->first_row = first_row;
    for (int field = 0; field < FIELD_COUNT; field++) {
        rows->formats[field] = feed->formats[field];
        rows->values[field] = columns[field];
    }
}

bool row_feed_open(struct row_feed *feed, struct error *error)
{
    const struct event_source *source = feed->source;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (feed->groups & field_group(field))
            feed->formats[field] =
                source->copy ? source->formats[field] : converted_format(source, field);

    void *unused[FIELD_COUNT];
    const size_t sendable =
        device_most_send_bytes(feed->device) / lay_out(feed, ALIGNMENT, NULL, unused) * ALIGNMENT;
    feed->block_rows = CLAMP(feed->rows.end - feed->rows.first, 1, MIN(feed->block_rows, sendable));
    feed->block_bytes = lay_out(feed, feed->block_rows, NULL, unused);
    const uint64_t blocks = row_feed_block_count(feed);
    if (feed->room && blocks <= *feed->room / ROOM_PARTS / feed->block_bytes) {
        feed->kept_bytes = blocks * feed->block_bytes;
        *feed->room -= feed->kept_bytes;
    }
    feed->memory =
        device_allocate(feed->device, MAX(feed->kept_bytes, feed->block_bytes), 1, error);
    return feed->memory;
}

void row_feed_close(struct row_feed *feed)
{
    if (feed->room)
        *feed->room += feed->kept_bytes;
    device_release(feed->device, feed->memory);
    *feed = (struct row_feed){0};
}

struct share row_feed_block_range(const struct row_feed *feed, uint64_t block)
{
    const uint64_t first = feed->rows.first + block * feed->block_rows;
    return (struct share){first, MIN(first + feed->block_rows, feed->rows.end)};
}

bool row_feed_get(struct row_feed *feed, uint64_t block, struct stored_rows *rows,
                  struct error *error)
{
    const struct share range = row_feed_block_range(feed, block);
    const size_t count = range.end - range.first;
    unsigned char *memory = feed->memory + (feed->kept_bytes > 0 ? block * feed->block_bytes : 0);
    void *columns[FIELD_COUNT];
    const size_t bytes = lay_out(feed, count, memory, columns);
    describe(feed, range.first, columns, rows);
    if (block < feed->kept_blocks)
        return true;

    unsigned char *on_host = device_begin_send(feed->device, memory, error);
    lay_out(feed, count, on_host, columns);
    if (!on_host || !copy_rows(feed, range, columns, error))
        return false;
    device_end_send(feed->device, memory, bytes);
    feed->kept_blocks += feed->kept_bytes > 0;
    return true;
}

static bool carry_column(const struct row_feed *feed, struct device *carrier, int field,
                         struct share range, unsigned char *to)
{
    const struct event_source *source = feed->source;
    const size_t size = feed->formats[field].size;
    while (range.first < range.end) {
        const size_t count = MIN(range.end - range.first, device_most_send_bytes(carrier) / size);
        void *targets[FIELD_COUNT] = {0};
        targets[field] = device_begin_send(carrier, to, &(struct error){0});
        if (!targets[field] || !source->copy_directly(source->context, range.first, count, targets))
            return false;
        device_end_send(carrier, to, count * size);
        range.first += count;
        to += count * size;
    }
    return true;
}

bool row_feed_carry_next(struct row_feed *feed, struct device *carrier)
{
    const uint64_t block = feed->kept_blocks;
    if (block * feed->block_bytes >= feed->kept_bytes || !feed->source->copy_directly)
        return false;
    const struct share range = row_feed_block_range(feed, block);
    void *columns[FIELD_COUNT];
    lay_out(feed, range.end - range.first, feed->memory + block * feed->block_bytes, columns);
    for (int field = 0; field < FIELD_COUNT; field++)
        if (columns[field] && !carry_column(feed, carrier, field, range, columns[field]))
            return false;
    feed->kept_blocks++;
    return true;
}

bool row_feed_peek(const struct row_feed *feed, uint64_t row, double room[FIELD_COUNT],
                   struct stored_rows *rows, struct error *error)
{
    void *columns[FIELD_COUNT];
    lay_out(feed, 1, (unsigned char *)room, columns);
    describe(feed, row, columns, rows);
    return copy_rows(feed, (struct share){row, row + 1}, columns, error);
}
