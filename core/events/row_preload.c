#include "core/events/row_preload.h"

/* Reading from a device waits for all that was asked of it. */
static bool await_work(struct device *device, const struct row_feed *feed)
{
    return device_read(device, &(unsigned char){0}, feed->memory, 1, &(struct error){0});
}

static void *carry_rows(void *argument)
{
    struct row_preload *preload = argument;
    struct row_feed *feed = preload->feed;
    const struct device *device = feed->device;
    struct device *carrier = device->open_beside(device, &device->setup, &(struct error){0});
    if (!carrier)
        return NULL;
    while (!preload->is_stopping && row_feed_carry_next(feed, carrier))
        continue;
    if (!await_work(carrier, feed))
        feed->kept_blocks = 0;
    carrier->ops->close(carrier);
    return NULL;
}

void row_preload_begin(struct row_preload *preload, struct row_feed *feed)
{
    *preload = (struct row_preload){.feed = feed};
    /* A single block is read sooner than a carrier opens. The device may still be clearing the
     * feed's memory. */
    preload->is_running = feed->kept_bytes > feed->block_bytes && feed->device->setup.threads > 1 &&
                          await_work(feed->device, feed) &&
                          pthread_create(&preload->thread, NULL, carry_rows, preload) == 0;
}

void row_preload_end(struct row_preload *preload)
{
    preload->is_stopping = true;
    if (preload->is_running)
        pthread_join(preload->thread, NULL);
}
