#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = kind;
}

void error_prefix(struct error *error, const char *format, ...)
{
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    const struct error cause = *error;
    error_set(error, cause.kind, "%s: %s", context, cause.message);
}

void error_append(struct error *error, const char *text)
{
    const size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s", text);
}
