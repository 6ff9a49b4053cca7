#include "io/checkpoint/identity.h"

#include "io/config/difference.h"
#include "io/corrections/siemens_normalization.h"
#include "io/hdf5/linked_files.h"
#include "io/images/sidecar.h"
#include "io/support/file_hash.h"
#include "io/support/file_kind.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Of files, only the contents matter. The scanner is compared apart. */
static const char *const ignored_keys[] = {
    "events",
    "beds*.events",
    "output",
    "scratch",
    "sensitivity",
    "image.compression",
    "model.psf",
    "algorithm.start_image",
    "algorithm.prior.anatomy",
    "scanner",
    "gates.triggers",
    "gates.signal",
    "regions",
    "corrections.attenuation",
    "corrections.hardware",
    "corrections.normalization",
    "corrections.motion",
    "corrections.singles",
    "corrections.outside_activity",
    "corrections.dead_time",
    NULL,
};

static const struct {
    const char *suffix; /* of its attribute */
    const char *phrase;
} parts[PART_COUNT] = {
    [PART_FILE] = {"", "the file for"},
    [PART_JSON] = {"_json", "the JSON file beside the file for"},
    [PART_LINKED] = {"_linked", "a file that is linked from the file for"},
};

struct attribute_name {
    char text[48];
};

static struct attribute_name name_of(const struct input_file *input, enum input_part part)
{
    struct attribute_name name;
    snprintf(name.text, sizeof name.text, "%.23s%.8s", input->role, parts[part].suffix);
    return name;
}

static int add_input(struct input_file *files, int count, const char *role, const char *path)
{
    if (!*path)
        return count;
    snprintf(files[count].role, sizeof files->role, "%s", role);
    files[count].path = path;
    return count + 1;
}

static int add_maps(struct input_file *files, int count, const char *kind,
                    const struct path_list *maps)
{
    for (int i = 0; i < maps->count; i++) {
        char role[sizeof files->role];
        snprintf(role, sizeof role, "%s_%d", kind, i + 1);
        count = add_input(files, count, role, maps->paths[i]);
    }
    return count;
}

int identity_list_inputs(const struct settings *settings, const struct loaded_scanner *scanner,
                         struct input_file files[MOST_INPUT_FILES])
{
    const struct correction_settings *corrections = &settings->corrections;
    int count = add_input(files, 0, "events", settings_first_events(settings));
    for (int i = 1; i < settings->beds.count; i++) {
        char role[sizeof files->role];
        snprintf(role, sizeof role, "events_%d", i + 1);
        count = add_input(files, count, role, settings->beds.beds[i].events);
    }
    if (scanner && !path_same_file(scanner->table, settings_first_events(settings)))
        count = add_input(files, count, "crystals", scanner->table);
    count = add_input(files, count, "sensitivity", settings->sensitivity);
    count = add_input(files, count, "triggers", settings->gates.triggers);
    count = add_input(files, count, "signal", settings->gates.signal);
    count = add_input(files, count, "labels", settings->regions.labels);
    count = add_input(files, count, "label_names", settings->regions.names);
    count = add_input(files, count, "psf", settings->psf);
    count = add_input(files, count, "start_image", settings->start_image);
    count = add_input(files, count, "anatomy", settings->anatomy);
    count = add_input(files, count, "normalization", corrections->normalization.paths[0]);
    count = add_input(files, count, "outside_activity", corrections->outside_activity.paths[0]);
    count = add_input(files, count, "motion", corrections->motion.paths[0]);
    count = add_input(files, count, "singles", corrections->singles.paths[0]);
    count = add_input(files, count, "dead_time", corrections->dead_time.path);
    count = add_maps(files, count, "attenuation", &corrections->attenuation);
    return add_maps(files, count, "hardware", &corrections->hardware);
}

/* To free(). `scanner` may be NULL. */
static char *write_settings(const struct settings *settings, const struct loaded_scanner *scanner,
                            struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        keys_write(recon_keys, settings, 0, stream);
        if (scanner)
            scanner_write(scanner, stream);
        fclose(stream);
    }
    if (!text)
        error_set(error, ERROR_NO_MEMORY, "out of memory");
    return text;
}

static bool hash_linked_files(const struct linked_files *linked, const struct comm *comm,
                              uint64_t *hash, struct error *error)
{
    for (int i = 0; i < linked->count; i++) {
        uint64_t one;
        if (!file_hash(linked->paths[i], comm, &one, error))
            return false;
        one = htole64(one);
        *hash = XXH3_64bits_withSeed(&one, sizeof one, *hash);
    }
    return true;
}

static void set_hash(struct identity *identity, int index, enum input_part part, uint64_t hash)
{
    snprintf(identity->hashes[index][part], sizeof identity->hashes[index][part], "%016" PRIx64,
             hash);
}

/* A JSON file that is absent has the hash 0, so that adding one is a change too. A file may have
 * several roles, as when the events hold their normalization. */
static bool hash_input(struct identity *identity, int index, const struct comm *comm,
                       struct error *error)
{
    const char *path = identity->inputs[index].path;
    stat(path, &identity->found[index]);
    for (int earlier = 0; earlier < index; earlier++)
        if (strcmp(path, identity->inputs[earlier].path) == 0) {
            memcpy(identity->hashes[index], identity->hashes[earlier], sizeof *identity->hashes);
            return true;
        }
    char sidecar[PATH_MAX];
    char tables[PATH_MAX];
    struct linked_files linked;
    uint64_t hashes[PART_COUNT] = {0};
    const bool is_nifti = sidecar_path(path, sidecar);
    const bool is_header =
        file_kind_of(path) == FILE_KIND_INTERFILE || siemens_normalization_is_packed(path);
    const bool is_put_off = index == 0 && identity->unfinished;
    const bool hashed = linked_files_list(path, &linked, error) &&
                        (is_put_off || file_hash(path, comm, &hashes[PART_FILE], error)) &&
                        (!is_nifti || !path_is_regular(sidecar) ||
                         file_hash(sidecar, comm, &hashes[PART_JSON], error)) &&
                        (!is_header || (siemens_normalization_find_tables(path, tables, error) &&
                                        file_hash(tables, comm, &hashes[PART_LINKED], error))) &&
                        hash_linked_files(&linked, comm, &hashes[PART_LINKED], error);
    const bool has[PART_COUNT] = {
        [PART_FILE] = true, [PART_JSON] = is_nifti, [PART_LINKED] = is_header || linked.count > 0};
    for (int part = 0; part < PART_COUNT; part++)
        if (has[part])
            set_hash(identity, index, part, hashes[part]);
    linked_files_free(&linked);
    return hashed;
}

bool identity_create(struct identity *identity, const struct settings *settings,
                     const struct loaded_scanner *scanner, const struct comm *comm,
                     struct passing_hash *of_events, struct error *error)
{
    *identity = (struct identity){.dead_time = settings->corrections.dead_time.method,
                                  .unfinished = of_events};
    identity->input_count = identity_list_inputs(settings, scanner, identity->inputs);
    identity->settings_text = write_settings(settings, scanner, error);
    for (int i = 0; identity->settings_text && i < identity->input_count; i++)
        if (!hash_input(identity, i, comm, error))
            return false;
    return identity->settings_text;
}

bool identity_complete(struct identity *identity, struct error *error)
{
    uint64_t hash;
    if (!identity->unfinished)
        return true;
    if (!passing_hash_finish(identity->unfinished, &hash, error))
        return false;
    for (int i = 0; i < identity->input_count; i++)
        if (strcmp(identity->inputs[i].path, identity->inputs->path) == 0)
            set_hash(identity, i, PART_FILE, hash);
    identity->unfinished = NULL;
    return true;
}

/* A file that was moved or replaced is still read as it was. */
static bool is_modified(const char *path, const struct stat *then)
{
    struct stat now;
    return S_ISREG(then->st_mode) && stat(path, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino &&
           (now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

void identity_warn_of_changes(const struct identity *identity, const struct observer *observer)
{
    for (int i = 0; i < identity->input_count; i++)
        if (is_modified(identity->inputs[i].path, &identity->found[i]))
            observer_remark(observer, REMARK_WARNING,
                            "%s was modified during the job, so the image and the file's hash may "
                            "mix two versions of it; if its contents changed, run the job again",
                            identity->inputs[i].path);
}

void identity_free(struct identity *identity)
{
    free(identity->settings_text);
    identity->settings_text = NULL;
}

void identity_write(const struct identity *identity, struct h5_output *output)
{
    h5_write_text(output, "/settings", identity->settings_text);
    h5_make_group(output, "/inputs");
    for (int i = 0; i < identity->input_count; i++)
        for (int part = 0; part < PART_COUNT; part++)
            if (*identity->hashes[i][part])
                h5_set_text(output, "/inputs", name_of(&identity->inputs[i], part).text,
                            identity->hashes[i][part]);
}

bool identity_is_recorded(hid_t file)
{
    return h5_exists(file, "/settings") && h5_exists(file, "/inputs");
}

struct search {
    const struct identity *identity;
    struct error *error;
};

static herr_t refuse_if_dropped(hid_t group, const char *role, const H5A_info_t *info,
                                void *context)
{
    (void)group;
    (void)info;
    const struct search *search = context;
    for (int i = 0; i < search->identity->input_count; i++)
        for (int part = 0; part < PART_COUNT; part++)
            if (strcmp(name_of(&search->identity->inputs[i], part).text, role) == 0)
                return 0;
    error_set(search->error, ERROR_BAD_SETTINGS,
              "it was made with a file for %.40s, and now there is none", role);
    return 1;
}

static bool check_part(const struct identity *identity, int index, enum input_part part, hid_t file,
                       struct error *error)
{
    const struct input_file *input = &identity->inputs[index];
    char *hash = h5_get_text(file, "/inputs", name_of(input, part).text);
    if (!hash)
        return part != PART_FILE || FAIL(error, ERROR_BAD_SETTINGS,
                                         "it was made with no file for %s, and now there is %s",
                                         input->role, input->path);
    const bool same = strcmp(hash, identity->hashes[index][part]) == 0;
    free(hash);
    return same || FAIL(error, ERROR_BAD_SETTINGS, "%s %s, %s, has changed since it was made",
                        parts[part].phrase, input->role, input->path);
}

static bool check_inputs(const struct identity *identity, hid_t file, struct error *error)
{
    for (int i = 0; i < identity->input_count; i++)
        for (int part = 0; part < PART_COUNT; part++)
            if (!check_part(identity, i, part, file, error))
                return false;
    return H5Aiterate_by_name(file, "/inputs", H5_INDEX_NAME, H5_ITER_INC, NULL, refuse_if_dropped,
                              &(struct search){identity, error}, H5P_DEFAULT) <= 0;
}

/* A record with an anatomy and no choice of form is from when there was only the symmetric one. */
static bool read_recorded(struct document *recorded, struct settings *then, struct error *error)
{
    if (!settings_read(recorded, then, error))
        return false;
    if (*then->anatomy && !settings_state_prior_form(then))
        then->algorithm.prior.form = (struct prior_form){.symmetric = true};
    return true;
}

bool identity_read_prior_form(const char *path, struct prior_form *form)
{
    struct error ignored;
    const hid_t file = h5_open(path, &ignored);
    char *text = file >= 0 && identity_is_recorded(file) ? h5_read_text(file, "/settings") : NULL;
    h5_close(file);
    struct document *recorded = text ? document_parse(text, "/settings", &ignored) : NULL;
    struct settings then = {0};
    const bool read = recorded && read_recorded(recorded, &then, &ignored) && *then.anatomy;
    if (read)
        *form = then.algorithm.prior.form;
    settings_free(&then);
    free(text);
    return read;
}

/* Read and written again, settings that an earlier release did not have get their defaults. Takes
 * over `recorded`. */
static bool check_recorded(struct document *recorded, struct document *now,
                           enum dead_time_method dead_time, struct error *error)
{
    struct settings then = {0};
    char *text = read_recorded(recorded, &then, error) ? write_settings(&then, NULL, error) : NULL;
    struct document *completed = text ? document_parse(text, "/settings", error) : NULL;
    const config_setting_t *scanner = config_setting_get_member(document_root(now), "scanner");
    const bool same =
        completed &&
        settings_check_same(then.scanner, scanner, "scanner",
                            (const char *[]){"scanner.table", NULL}, error) &&
        settings_check_same(document_root(completed), document_root(now), "", ignored_keys,
                            error) &&
        (then.corrections.dead_time.method == dead_time ||
         FAIL(error, ERROR_BAD_SETTINGS, "it was made with another corrections.dead_time"));
    document_free(completed);
    free(text);
    settings_free(&then);
    return same;
}

static bool check_settings(const char *then_text, const struct identity *identity,
                           struct error *error)
{
    struct document *now = document_parse(identity->settings_text, "the settings", error);
    struct document *recorded = now ? document_parse(then_text, "/settings", error) : NULL;
    const bool same = recorded && check_recorded(recorded, now, identity->dead_time, error);
    document_free(now);
    return same;
}

bool identity_check(struct identity *identity, hid_t file, struct error *error)
{
    if (!identity_complete(identity, error))
        return false;
    char *text = h5_read_text(file, "/settings");
    const bool same = (text || FAIL(error, ERROR_BAD_DATA, "it does not record its settings")) &&
                      check_settings(text, identity, error) && check_inputs(identity, file, error);
    free(text);
    return same;
}
