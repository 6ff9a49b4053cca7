/* Picks the command, runs it, and turns what came of it into an exit code. */
#include "app/cli/arguments.h"
#include "app/cli/help.h"
#include "app/cli/log.h"
#include "app/process/damage.h"
#include "app/process/signals.h"
#include "app/process/streams.h"
#include "app/ranks/ranks.h"
#include "core/base/version.h"
#include "io/support/words.h"
#include "lib/api/call.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

static const struct command *const commands[] = {
    &recon_command,
    &simulate_command,
    &normalize_command,
    &align_command,
    &motion_command,
    &validate_command,
    &nema_command,
    &compare_command,
    &import_command,
    &export_command,
    &info_command,
    &bench_command,
    NULL,
};

static const struct command *find_command(const char *name, struct error *error)
{
    const char *nearest = "recon";
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
        if (words_distance(name, (*command)->name) < words_distance(name, nearest))
            nearest = (*command)->name;
    }
    error_set(error, ERROR_USAGE, "unknown command \"%s\"; the nearest is %s; see petrel --help",
              name, nearest);
    return NULL;
}

/* For an option that not every command has. */
static const char *shared_option(const struct arguments *arguments, const char *name)
{
    return command_find_option(arguments->command, name) ? arguments_text(arguments, name) : NULL;
}

/* The output is in its place by now, and no failure may leave one. */
static void excuse_lost_summary(void)
{
    struct error loss;
    if (!streams_flush_stdout(&loss))
        log_warning("%s; only the summary is lost", loss.message);
    clearerr(stdout);
}

static enum outcome run_parsed(const struct command *command, const struct arguments *arguments,
                               struct error *error)
{
    if (arguments->wants_help) {
        if (comm_is_leader(ranks_comm()))
            help_print_command(command);
        return OUTCOME_DONE;
    }
    const char *format = shared_option(arguments, "log");
    if (format && !log_is_json() && strcmp(format, "text") != 0)
        return FAIL(error, ERROR_USAGE, "--log must be text or json, not \"%s\"", format);
    int threads = 0;
    if (shared_option(arguments, "threads") &&
        !arguments_int(arguments, "threads", 1, MAX_THREADS, &threads, error))
        return OUTCOME_FAILED;
    if (threads > 0)
        omp_set_num_threads(threads);
    log_set_quiet(shared_option(arguments, "quiet") != NULL);
    const enum outcome outcome = command->run(arguments, error);
    if (outcome != OUTCOME_FAILED && command_find_option(command, "output") &&
        !shared_option(arguments, "dry-run"))
        excuse_lost_summary();
    return outcome;
}

static enum outcome run(int argc, char **argv, struct error *error)
{
    if (argc < 2)
        return FAIL(error, ERROR_USAGE, "no command given; see petrel --help");
    if (strcmp(argv[1], "--version") == 0) {
        puts(PROGRAM_AND_VERSION);
        return OUTCOME_DONE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        help_print_program(commands);
        return OUTCOME_DONE;
    }
    const struct command *command = find_command(argv[1], error);
    if (!command)
        return OUTCOME_FAILED;
    if (command->uses_ranks)
        signals_defer_stopping();
    struct arguments arguments = {0};
    const bool parsed = arguments_parse(command, argc - 1, argv + 1, &arguments, error);
    const char *format = shared_option(&arguments, "log");
    log_set_json(format && strcmp(format, "json") == 0);
    const bool started = !command->uses_ranks || ranks_start(error);
    log_set_muted(!comm_is_leader(ranks_comm()));
    const enum outcome outcome =
        started && parsed ? run_parsed(command, &arguments, error) : OUTCOME_FAILED;
    arguments_free(&arguments);
    return outcome;
}

int main(int argc, char **argv)
{
    streams_reserve();
    signals_clean_up_on_death();
    damage_catch();
    struct error error = {0};
    const enum outcome outcome = run(argc, argv, &error);
    const bool done =
        ranks_agree(outcome != OUTCOME_FAILED && streams_flush_stdout(&error), &error);
    if (!done)
        log_error(&error);
    /* A launcher kills the other ranks once one has ended, so none may before the leader has
     * spoken. */
    ranks_stop();
    if (!done)
        return (int)status_of(error.kind);
    return outcome == OUTCOME_MISS ? EXIT_FAILURE : EXIT_SUCCESS;
}
