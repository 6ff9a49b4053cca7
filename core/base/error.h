/* How failure travels. A function that can fail returns false and fills the `struct error` that it
 * takes last. The message names the file, the key, the value and the remedy; only app/ prints it.
 */
#ifndef PETREL_CORE_BASE_ERROR_H
#define PETREL_CORE_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

enum error_kind {
    ERROR_NONE,
    ERROR_USAGE,
    ERROR_BAD_DATA,
    ERROR_NO_INPUT,
    ERROR_NO_DEVICE,
    ERROR_NO_MEMORY,
    ERROR_CANNOT_CREATE,
    ERROR_CANNOT_WRITE,
    ERROR_BAD_SETTINGS,
    ERROR_INTERRUPTED, /* by a signal, or by the failure of another rank */
};

struct error {
    enum error_kind kind;
    char message[2048];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF_LIKE(3) void error_set(struct error *error, enum error_kind kind, const char *format, ...);

/* Puts "context: " before the message. */
PRINTF_LIKE(2) void error_prefix(struct error *error, const char *format, ...);

void error_append(struct error *error, const char *text);

/* For `return FAIL(error, kind, format, ...)`; a macro, so that analyzers see the false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

#endif
