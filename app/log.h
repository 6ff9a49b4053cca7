/* Everything that goes to stderr: errors, warnings, notes and progress. Main thread only. */
#ifndef PETREL_APP_LOG_H
#define PETREL_APP_LOG_H

#include "core/observer.h"

/* Quiet drops notes and progress. */
void log_set_quiet(bool quiet);
bool log_is_quiet(void);

PRINTF_LIKE(1) void log_note(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);
void log_error(const struct error *error);

/* Replaces control characters, so that text from a file cannot drive the terminal. */
void log_make_printable(char *text);

/* Shows remarks, and progress: a bar with the time left on a terminal, a few lines elsewhere. */
struct observer log_observer(void);

/* Takes the bar off the terminal, before results are printed. */
void log_clear_progress(void);

#endif
