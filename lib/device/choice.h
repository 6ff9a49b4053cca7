/* Which device does the work: what a user names, and what comes of it. */
#ifndef PETREL_LIB_DEVICE_CHOICE_H
#define PETREL_LIB_DEVICE_CHOICE_H

#include "core/base/observer.h"
#include "core/device/backend.h"

#include <pthread.h>

struct device_choice {
    enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } kind;
    int number;
    bool is_numbered;       /* by the user */
    _Atomic bool fell_back; /* set once auto has taken the CPU, for this reason: */
    struct error reason;
    bool is_waking;
    bool is_awake; /* once the waking has ended: there is a GPU */
    pthread_t waker;
    bool keeps_gpu; /* from one back end to the next, with its buffers */
    struct device *kept;
};

/* NULL means auto. */
bool device_parse(const char *text, struct device_choice *device, struct error *error);

/* A GPU takes some tenths of a second to start, and can do so while a job opens its inputs. */
void device_begin_waking(struct device_choice *device);
void device_end_waking(struct device_choice *device);

/* These report nothing, so they may run on any thread. */
struct device *device_open(struct device_choice *device, const struct device_setup *setup,
                           struct error *error);
struct backend *device_open_backend(struct device_choice *device, const struct backend_setup *setup,
                                    struct error *error);

/* Closes a GPU that was kept, once its back end is closed. */
void device_drop_kept(struct device_choice *device);

/* Says once why `auto` has taken the CPU, if it has. */
void device_report_fallback(struct device_choice *device, const struct observer *observer);

#endif
