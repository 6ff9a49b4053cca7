/* Fills a feed on a thread of its own, while its device does other work. Whatever that has not
 * brought by its end, for lack of time or after a failure, the feed reads as usual. */
#ifndef PETREL_CORE_EVENTS_ROW_PRELOAD_H
#define PETREL_CORE_EVENTS_ROW_PRELOAD_H

#include "core/events/row_feed.h"

#include <pthread.h>

struct row_preload {
    struct row_feed *feed;
    pthread_t thread;
    bool is_running;
    _Atomic bool is_stopping;
};

/* The feed is open and unused, and nothing else may touch it until the end. */
void row_preload_begin(struct row_preload *preload, struct row_feed *feed);
void row_preload_end(struct row_preload *preload);

#endif
