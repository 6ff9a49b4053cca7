/* What decides an image: the settings, and the contents of the files that they name. Outputs and
 * checkpoints record it, so that work is never resumed for another purpose. */
#ifndef PETREL_IO_CHECKPOINT_IDENTITY_H
#define PETREL_IO_CHECKPOINT_IDENTITY_H

#include "core/base/observer.h"
#include "io/scanner/scanner_file.h"
#include "io/settings/settings.h"
#include "io/support/passing_hash.h"

#include <sys/stat.h>

enum { MOST_INPUT_FILES = MAX_BEDS + 2 * MAX_ATTENUATION_MAPS + 24 };

struct input_file {
    char role[24];    /* its attribute of /inputs */
    const char *path; /* in the settings or the scanner */
};

/* Returns their number. The paths point into the settings, or into the scanner, which may be NULL.
 */
int identity_list_inputs(const struct settings *settings, const struct loaded_scanner *scanner,
                         struct input_file files[MOST_INPUT_FILES]);

/* The file itself, and the files that are read with it, if its format has such. */
enum input_part { PART_FILE, PART_JSON, PART_LINKED, PART_COUNT };

struct identity {
    char *settings_text;
    enum dead_time_method dead_time; /* since its setting may be a path, which is not compared */
    struct input_file inputs[MOST_INPUT_FILES];
    char hashes[MOST_INPUT_FILES][PART_COUNT][17]; /* empty for a part that the input lacks */
    struct stat found[MOST_INPUT_FILES];           /* before they were hashed */
    int input_count;
    struct passing_hash *unfinished; /* of the first input, or NULL */
    /* The caller's to set: the first release modeled this job otherwise, so its work is outdated.
     */
    bool has_revised_model;
};

/* Reads every input whole, each rank a share. A lone rank may give a hash of the events that is
 * under way, which identity_complete finishes. Free the identity either way. */
bool identity_create(struct identity *identity, const struct settings *settings,
                     const struct loaded_scanner *scanner, const struct comm *comm,
                     struct passing_hash *of_events, struct error *error);
bool identity_complete(struct identity *identity, struct error *error);
void identity_free(struct identity *identity);

/* Rows are read long after the hash has begun. Only a warning, since `touch` looks the same. */
void identity_warn_of_changes(const struct identity *identity, const struct observer *observer);

/* As /settings and /inputs. The identity must be complete. */
void identity_write(const struct identity *identity, struct h5_output *output);

bool identity_is_recorded(hid_t file);

/* Of an output or a file of a checkpoint. False if it cannot be read, or has no anatomy. */
bool identity_read_prior_form(const char *path, struct prior_form *form);

/* Fails, naming the first difference, unless the file records the same identity. Files may have
 * moved, and a part whose hash an earlier release did not record is no difference. The message does
 * not name `file`. */
bool identity_check(struct identity *identity, hid_t file, struct error *error);

#endif
