/* Brings a range of rows to a device, a block at a time, as they are stored. If there is room they
 * stay there, and a second pass over them reads nothing. */
#ifndef PETREL_CORE_EVENTS_ROW_FEED_H
#define PETREL_CORE_EVENTS_ROW_FEED_H

#include "core/device/device.h"
#include "core/events/stored_rows.h"

/* Fill in the first six members, and zero the rest. */
struct row_feed {
    const struct event_source *source;
    unsigned groups;
    struct share rows;
    size_t block_rows;     /* at most; opening may lower it */
    struct device *device; /* or NULL */
    uint64_t *room;        /* the device's spare bytes; NULL: rows do not stay */

    struct number_format formats[FIELD_COUNT];
    unsigned char *memory;
    size_t block_bytes;
    uint64_t kept_bytes, kept_blocks;
};

/* Close the feed either way. */
bool row_feed_open(struct row_feed *feed, struct error *error);
void row_feed_close(struct row_feed *feed);

static inline uint64_t row_feed_block_count(const struct row_feed *feed)
{
    return divide_up(feed->rows.end - feed->rows.first, feed->block_rows);
}

struct share row_feed_block_range(const struct row_feed *feed, uint64_t block);

/* The blocks must be asked for in their order. */
bool row_feed_get(struct row_feed *feed, uint64_t block, struct stored_rows *rows,
                  struct error *error);

/* Brings the next of the blocks that stay, on any thread, through a `carrier` beside the feed's
 * device. False if there is none, or if only row_feed_get can. */
bool row_feed_carry_next(struct row_feed *feed, struct device *carrier);

/* Any one row of the source, on the host, with its values in `room`. */
bool row_feed_peek(const struct row_feed *feed, uint64_t row, double room[FIELD_COUNT],
                   struct stored_rows *rows, struct error *error);

#endif
