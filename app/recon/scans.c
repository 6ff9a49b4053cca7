#include "app/recon/scans.h"

#include "app/cli/log.h"
#include "core/base/memory.h"
#include "io/checkpoint/identity.h"
#include "io/text/text_lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SCANS = 10000 };
static const char PLACEHOLDER[] = "{}";

static bool add_scan(struct scan_list *list, const char *events, struct error *error)
{
    if (list->count == MOST_SCANS)
        return FAIL(error, ERROR_USAGE, "a batch may have %d scans at most", MOST_SCANS);
    if (strlen(events) >= PATH_MAX)
        return FAIL(error, ERROR_USAGE, "the path %.60s... is too long", events);
    struct scan *scans = reallocarray(list->scans, list->count + 1, sizeof *scans);
    if (scans) {
        list->scans = scans;
        scans[list->count++] = (struct scan){.events = strdup(events)};
    }
    return (scans && scans[list->count - 1].events) ||
           FAIL(error, ERROR_NO_MEMORY, "out of memory");
}

/* Without the blanks around it, and the quotes that a file manager adds. */
static char *bare_name(char *line)
{
    char *end = strchr(line, '\0');
    while (isspace((unsigned char)*line))
        line++;
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    const bool quoted = end - line >= 2 && *line == '"' && end[-1] == '"';
    end[-quoted] = '\0';
    return line + quoted;
}

static bool add_listed_scans(struct scan_list *list, const char *path, struct error *error)
{
    char folder[PATH_MAX];
    path_folder(path, folder);
    const int before = list->count;
    struct text_lines *lines = text_lines_open(path, error);
    char *line = NULL;
    bool read = lines;
    while (read && (read = text_lines_next(lines, &line, error)) && line) {
        const char *name = bare_name(line);
        char events[PATH_MAX];
        if (*name && *name != '#')
            read = ((path_join(folder, name, events) ||
                     FAIL(error, ERROR_BAD_DATA, "the path is too long")) &&
                    add_scan(list, events, error)) ||
                   text_lines_blame(lines, error);
    }
    text_lines_close(lines);
    return read && (list->count > before || FAIL(error, ERROR_BAD_DATA, "%s lists no scan", path));
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Puts the scan's name, without its extension, for every placeholder. False if that is too long. */
static bool fill_pattern(const char *pattern, const char *events, char path[PATH_MAX])
{
    const char *name = basename(events);
    const char *extension = strrchr(name, '.');
    const int name_length =
        (int)(extension && extension > name ? (size_t)(extension - name) : strlen(name));
    int length = 0;
    for (const char *place; length < PATH_MAX && (place = strstr(pattern, PLACEHOLDER));) {
        length += snprintf(path + length, PATH_MAX - length, "%.*s%.*s", (int)(place - pattern),
                           pattern, name_length, name);
        pattern = place + strlen(PLACEHOLDER);
    }
    return length < PATH_MAX &&
           snprintf(path + length, PATH_MAX - length, "%s", pattern) < PATH_MAX - length;
}

static bool name_output(struct scan *scan, const char *pattern, bool is_batch, struct error *error)
{
    char in_folder[PATH_MAX + sizeof "/{}.h5"];
    if (is_batch && *pattern && !strstr(pattern, PLACEHOLDER)) {
        if (!is_folder(pattern))
            return FAIL(error, ERROR_USAGE,
                        "a batch needs an output for each scan, and %s is no folder; name one that "
                        "exists, or put {} for the scan's name, as in -o 'images/{}.h5'",
                        pattern);
        snprintf(in_folder, sizeof in_folder, "%s%s{}.h5", pattern,
                 pattern[strlen(pattern) - 1] == '/' ? "" : "/");
        pattern = in_folder;
    }
    char output[PATH_MAX];
    if (!fill_pattern(pattern, scan->events, output))
        return FAIL(error, ERROR_USAGE, "the output for %s has too long a name", scan->events);
    scan->output = strdup(output);
    return scan->output || FAIL(error, ERROR_NO_MEMORY, "out of memory");
}

/* Zero for a file that does not exist. */
struct file_number {
    dev_t device;
    ino_t inode;
};

static struct file_number number_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (struct file_number){status.st_dev, status.st_ino}
                                    : (struct file_number){0};
}

static bool check_output(const struct scan_list *list, const struct scan *scan,
                         const struct file_number *inputs, struct error *error)
{
    const struct file_number output = number_of(scan->output);
    for (int i = 0; i < list->count; i++) {
        const struct scan *other = &list->scans[i];
        if (other < scan && strcmp(scan->output, other->output) == 0)
            return FAIL(error, ERROR_USAGE, "%s and %s would both be written to %s; rename one",
                        other->events, scan->events, scan->output);
        if (output.inode != 0 && output.inode == inputs[i].inode &&
            output.device == inputs[i].device)
            return FAIL(error, ERROR_BAD_SETTINGS,
                        "the output %s would replace the input %s; choose another output",
                        scan->output, other->events);
    }
    return true;
}

/* Asks for each file once, since a cluster's file system is slow to answer. */
static bool check_outputs(const struct scan_list *list, struct error *error)
{
    struct file_number *inputs = memory_allocate(list->count, sizeof *inputs, error);
    bool checked = inputs;
    for (int i = 0; checked && i < list->count; i++)
        inputs[i] = number_of(list->scans[i].events);
    for (int i = 0; checked && i < list->count && *list->scans[i].output; i++)
        checked = check_output(list, &list->scans[i], inputs, error);
    free(inputs);
    return checked;
}

static void warn_of_shared_gates(const struct gate_settings *gates)
{
    const char *table = *gates->signal ? gates->signal : gates->triggers;
    if (*table && !strstr(table, PLACEHOLDER))
        log_warning(
            "all scans are gated by %s; to give each its own table, put {} for the scan's name",
            table);
}

bool scan_list_create(struct scan_list *list, const struct arguments *arguments,
                      const struct settings *settings, struct error *error)
{
    *list = (struct scan_list){0};
    const struct command_option *events = arguments_option(arguments, "events");
    bool is_listed = false;
    for (int i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        if (given->option != events)
            continue;
        const bool is_list = path_has_extension(given->value, ".txt");
        is_listed |= is_list;
        if (!(is_list ? add_listed_scans : add_scan)(list, given->value, error))
            return false;
    }
    if (settings->beds.count > 0 && (list->count > 0 || strstr(settings->output, PLACEHOLDER)))
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "beds name their own events, and make one image; give no --events, and no {} "
                    "in the output's name");
    if (list->count == 0 && !add_scan(list, settings->events, error))
        return false;
    for (int i = 0; i < list->count; i++)
        if (!name_output(&list->scans[i], settings->output, is_listed || list->count > 1, error))
            return false;
    if (list->count > 1)
        warn_of_shared_gates(&settings->gates);
    return check_outputs(list, error);
}

void scan_list_free(struct scan_list *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->scans[i].events);
        free(list->scans[i].output);
    }
    free(list->scans);
    *list = (struct scan_list){0};
}

bool scan_apply(const struct scan *scan, struct settings *settings, struct error *error)
{
    snprintf(settings->events, sizeof settings->events, "%s", scan->events);
    snprintf(settings->output, sizeof settings->output, "%s", scan->output);
    struct input_file inputs[MOST_INPUT_FILES];
    const int count = identity_list_inputs(settings, NULL, inputs);
    for (const struct input_file *input = inputs; input < inputs + count; input++) {
        char *pattern = (char *)input->path; /* which is a field of the settings */
        char filled[PATH_MAX];
        if (pattern == settings->events || !strstr(pattern, PLACEHOLDER) ||
            access(pattern, F_OK) == 0)
            continue;
        if (!fill_pattern(pattern, scan->events, filled))
            return FAIL(error, ERROR_BAD_SETTINGS, "the file for %s has too long a name",
                        input->role);
        memcpy(pattern, filled, strlen(filled) + 1);
    }
    return true;
}
