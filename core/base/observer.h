/* How long work reports to its caller, since core/ never prints. */
#ifndef PETREL_CORE_BASE_OBSERVER_H
#define PETREL_CORE_BASE_OBSERVER_H

#include "core/base/error.h"

enum remark_level { REMARK_NOTE, REMARK_WARNING };

/* Either function may be NULL. They are called only on the thread that started the work. */
struct observer {
    /* `fraction` rises from 0 to 1 within a stage, and may be reported very often. */
    void (*progress)(void *context, const char *stage, double fraction);
    void (*remark)(void *context, enum remark_level level, const char *text);
    void *context;
};

void observer_progress(const struct observer *observer, const char *stage, double fraction);

PRINTF_LIKE(3)
void observer_remark(const struct observer *observer, enum remark_level level, const char *format,
                     ...);

#endif
