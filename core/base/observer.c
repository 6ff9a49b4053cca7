#include "core/base/observer.h"

#include <stdarg.h>
#include <stdio.h>

void observer_progress(const struct observer *observer, const char *stage, double fraction)
{
    if (observer->progress)
        observer->progress(observer->context, stage, fraction);
}

void observer_remark(const struct observer *observer, enum remark_level level, const char *format,
                     ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (observer->remark)
        observer->remark(observer->context, level, text);
}
