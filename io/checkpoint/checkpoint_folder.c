#include "io/checkpoint/checkpoint_folder.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "io/checkpoint/saved_arrays.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a slow disk can sync in the seconds after a signal. */
enum { MOST_HELD_BYTES = 128 << 20, NAME_SIZE = 64 };
#define REMEDY "; drop --resume to start over"

static const char *const kind_names[] = {
    [SAVED_SENSITIVITY_SUMS] = "sums", [SAVED_SENSITIVITY] = "sensitivity",
    [SAVED_SCATTER] = "scatter",       [SAVED_UPDATES] = "updates",
    [SAVED_ITERATION] = "iteration",   [SAVED_FRAME] = "frame",
    [SAVED_SPREAD] = "spread",         [SAVED_REPLICATE] = "replicate",
};

struct name {
    char text[NAME_SIZE];
};

struct entry {
    struct name group, file;
    bool is_outdated;
};

struct checkpoint_folder {
    struct checkpoint base;
    char path[PATH_MAX];
    struct identity *identity;
    double interval_s, flushed_s;

    struct entry *entries; /* sorted by group */
    size_t entry_count, entry_room;
    bool has_dropped_work;

    struct h5_output held; /* open while it holds results */
    uint64_t held_bytes;
    struct {
        bool has_work_in_hand, is_finished;
    } frames[MAX_FRAMES];
};

static struct name name_of(struct saved_key key, const char *extension)
{
    char frame[12] = "all";
    if (key.frame != ALL_FRAMES)
        snprintf(frame, sizeof frame, "%d", key.frame);
    struct name name;
    snprintf(name.text, sizeof name.text, "%s-%s-%d%s", kind_names[key.kind], frame, key.iteration,
             extension);
    return name;
}

struct file_path {
    char text[PATH_MAX + NAME_MAX + 1];
};

static struct file_path path_in(const char *folder, const char *file)
{
    struct file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, file);
    return path;
}

static int compare_groups(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->group.text, ((const struct entry *)b)->group.text);
}

static const struct entry *find(const struct checkpoint_folder *folder, struct saved_key key)
{
    const struct entry wanted = {.group = name_of(key, "")};
    return folder->entries ? bsearch(&wanted, folder->entries, folder->entry_count, sizeof wanted,
                                     compare_groups)
                           : NULL;
}

static bool has(const struct checkpoint *checkpoint, struct saved_key key)
{
    return find((const struct checkpoint_folder *)checkpoint, key);
}

static bool has_array(const struct checkpoint *checkpoint, struct saved_key key,
                      const struct saved_array *array)
{
    const struct checkpoint_folder *folder = (const struct checkpoint_folder *)checkpoint;
    const struct entry *entry = find(folder, key);
    const hid_t file = h5_open(path_in(folder->path, entry->file.text).text, &(struct error){0});
    const bool is_there = file >= 0 && saved_array_is_there(file, entry->group.text, array);
    h5_close(file);
    return is_there;
}

static bool load(const struct checkpoint *checkpoint, struct saved_key key,
                 const struct saved_array *arrays, struct error *error)
{
    const struct checkpoint_folder *folder = (const struct checkpoint_folder *)checkpoint;
    const struct entry *entry = find(folder, key);
    if (!entry)
        return FAIL(
            error, ERROR_NO_INPUT,
            "%s lacks %s; all ranks must see the same folder, and no file may be removed from it",
            folder->path, name_of(key, "").text);
    const struct file_path path = path_in(folder->path, entry->file.text);
    const hid_t file = h5_open(path.text, error);
    const bool loaded =
        file >= 0 && (saved_arrays_read(file, entry->group.text, arrays) ||
                      FAIL(error, ERROR_BAD_DATA, "%s is damaged" REMEDY, path.text));
    h5_close(file);
    return loaded;
}

static void remove_work_in_hand(const struct checkpoint_folder *folder, enum saved_kind kind,
                                int frame)
{
    unlink(path_in(folder->path, name_of((struct saved_key){kind, frame, 0}, ".h5").text).text);
}

static bool flush(struct checkpoint *checkpoint, struct error *error)
{
    struct checkpoint_folder *folder = (struct checkpoint_folder *)checkpoint;
    const bool holds = folder->held_bytes > 0;
    folder->held_bytes = 0;
    if (holds && !h5_output_commit(&folder->held, error))
        return false;
    for (int frame = 0; holds && frame < MAX_FRAMES; frame++)
        if (folder->frames[frame].is_finished && folder->frames[frame].has_work_in_hand) {
            for (int kind = 0; kind < SAVED_ITERATION; kind++)
                remove_work_in_hand(folder, kind, frame);
            folder->frames[frame].has_work_in_hand = false;
        }
    folder->flushed_s = clock_seconds();
    return true;
}

/* A file is named after its first group. */
static bool begin_file(const struct checkpoint_folder *folder, struct saved_key key,
                       struct h5_output *output, struct error *error)
{
    if (!identity_complete(folder->identity, error) ||
        !h5_output_begin(output, path_in(folder->path, name_of(key, ".h5").text).text, error))
        return false;
    identity_write(folder->identity, output);
    if (folder->identity->has_revised_model) {
        h5_output_need_version(output, FORMAT_WITH_REVISED_MODEL);
        h5_set_text(output, "/", "model", "revised");
    }
    return true;
}

static bool hold_result(struct checkpoint_folder *folder, struct saved_key key,
                        const struct saved_array *arrays, struct error *error)
{
    if (folder->held_bytes == 0 && !begin_file(folder, key, &folder->held, error))
        return false;
    folder->held_bytes += saved_arrays_write(&folder->held, name_of(key, "").text, arrays);
    folder->frames[key.frame].is_finished = key.kind == SAVED_FRAME;
    return h5_output_check(&folder->held, error);
}

static bool save(struct checkpoint *checkpoint, struct saved_key key,
                 const struct saved_array *arrays, struct error *error)
{
    struct checkpoint_folder *folder = (struct checkpoint_folder *)checkpoint;
    if (key.kind >= SAVED_ITERATION)
        return hold_result(folder, key, arrays, error);

    /* Work in hand counts on the results before it. */
    struct h5_output output;
    if (!flush(checkpoint, error) || !begin_file(folder, key, &output, error))
        return false;
    saved_arrays_write(&output, name_of(key, "").text, arrays);
    if (!h5_output_commit(&output, error))
        return false;
    if (key.kind == SAVED_SENSITIVITY)
        remove_work_in_hand(folder, SAVED_SENSITIVITY_SUMS, key.frame);
    if (key.frame != ALL_FRAMES)
        folder->frames[key.frame].has_work_in_hand = true;
    return true;
}

static bool is_due(const struct checkpoint *checkpoint)
{
    const struct checkpoint_folder *folder = (const struct checkpoint_folder *)checkpoint;
    return folder->held_bytes >= MOST_HELD_BYTES ||
           clock_seconds() - folder->flushed_s >= folder->interval_s;
}

static bool is_of_kind(const char *group, enum saved_kind kind)
{
    return strncmp(group, kind_names[kind], strlen(kind_names[kind])) == 0;
}

static bool is_named_like_a_group(const char *name, const char *before, const char *after)
{
    for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++) {
        char pattern[NAME_SIZE];
        snprintf(pattern, sizeof pattern, "%s%s-*-[0-9]*%s", before, kind_names[kind], after);
        if (strlen(name) < NAME_SIZE && fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return false;
}

struct listing {
    struct checkpoint_folder *folder;
    struct name file;
    bool is_outdated;
};

static herr_t list_group(hid_t root, const char *group, const H5L_info_t *info, void *context)
{
    (void)root;
    (void)info;
    const struct listing *listing = context;
    struct checkpoint_folder *folder = listing->folder;
    if (!is_named_like_a_group(group, "", ""))
        return 0;
    if (folder->entry_count == folder->entry_room) {
        struct entry *entries =
            reallocarray(folder->entries, 2 * folder->entry_room + 8, sizeof *entries);
        if (!entries)
            return -1;
        folder->entries = entries;
        folder->entry_room = 2 * folder->entry_room + 8;
    }
    struct entry *entry = &folder->entries[folder->entry_count++];
    entry->file = listing->file;
    entry->is_outdated = listing->is_outdated;
    snprintf(entry->group.text, NAME_SIZE, "%s", group);
    return 0;
}

static bool list_file(struct checkpoint_folder *folder, const char *name, struct error *error)
{
    struct listing listing = {.folder = folder};
    snprintf(listing.file.text, NAME_SIZE, "%.*s", NAME_SIZE - 1, name);
    const struct file_path path = path_in(folder->path, name);
    const hid_t file = h5_open(path.text, error);
    listing.is_outdated =
        file >= 0 && folder->identity->has_revised_model && H5Aexists(file, "model") <= 0;
    const bool listed =
        file >= 0 && identity_check(folder->identity, file, error) &&
        (H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, list_group, &listing) >= 0 ||
         FAIL(error, ERROR_BAD_DATA, "%s is damaged", path.text));
    h5_close(file);
    return listed;
}

/* Keeps the frames that an earlier release has finished, with their saved iterations. */
static void drop_outdated_work(struct checkpoint_folder *folder)
{
    bool is_finished[MAX_FRAMES];
    for (int frame = 0; frame < MAX_FRAMES; frame++) {
        const struct entry *entry = find(folder, (struct saved_key){SAVED_FRAME, frame, 0});
        is_finished[frame] = entry && entry->is_outdated;
    }
    size_t kept = 0;
    for (size_t i = 0; i < folder->entry_count; i++) {
        const struct entry entry = folder->entries[i];
        const long frame = strtol(strchr(entry.group.text, '-') + 1, NULL, 10);
        const bool is_result = is_of_kind(entry.group.text, SAVED_FRAME) ||
                               is_of_kind(entry.group.text, SAVED_ITERATION);
        if (!entry.is_outdated ||
            (is_result && frame >= 0 && frame < MAX_FRAMES && is_finished[frame]))
            folder->entries[kept++] = entry;
    }
    folder->has_dropped_work = kept < folder->entry_count;
    folder->entry_count = kept;
}

static bool refresh(struct checkpoint *checkpoint, struct error *error)
{
    struct checkpoint_folder *folder = (struct checkpoint_folder *)checkpoint;
    folder->entry_count = 0;
    DIR *files = opendir(folder->path);
    bool listed = true;
    for (const struct dirent *file; listed && files && (file = readdir(files));)
        if (is_named_like_a_group(file->d_name, "", ".h5"))
            listed = list_file(folder, file->d_name, error);
    if (files)
        closedir(files);
    if (!listed) {
        error_prefix(error, "cannot resume from %s", folder->path);
        error_append(error, REMEDY);
        return false;
    }
    if (folder->entries) {
        qsort(folder->entries, folder->entry_count, sizeof *folder->entries, compare_groups);
        drop_outdated_work(folder);
    }
    for (int frame = 0; folder->entries && frame < MAX_FRAMES; frame++)
        for (int kind = 0; kind < SAVED_ITERATION; kind++)
            folder->frames[frame].has_work_in_hand |=
                has(checkpoint, (struct saved_key){kind, frame, 0});
    return true;
}

bool checkpoint_folder_pick_file(const char *folder, char path[PATH_MAX])
{
    DIR *files = opendir(folder);
    if (!files)
        return false;
    const struct dirent *file = readdir(files);
    while (file && !is_named_like_a_group(file->d_name, "", ".h5"))
        file = readdir(files);
    const bool found = file && snprintf(path, PATH_MAX, "%s/%s", folder, file->d_name) < PATH_MAX;
    closedir(files);
    return found;
}

struct checkpoint *checkpoint_folder_open(const char *path, struct identity *identity,
                                          double interval_s, struct error *error)
{
    struct checkpoint_folder *folder = memory_allocate(1, sizeof *folder, error);
    if (!folder)
        return NULL;
    folder->base = (struct checkpoint){has, has_array, load, save, is_due, flush, refresh};
    snprintf(folder->path, sizeof folder->path, "%s", path);
    folder->identity = identity;
    folder->interval_s = interval_s;
    folder->flushed_s = clock_seconds();
    return &folder->base;
}

void checkpoint_folder_close(struct checkpoint *checkpoint)
{
    struct checkpoint_folder *folder = (struct checkpoint_folder *)checkpoint;
    if (!folder)
        return;
    h5_output_discard(&folder->held);
    free(folder->entries);
    free(folder);
}

size_t checkpoint_folder_count(const struct checkpoint *checkpoint)
{
    return ((const struct checkpoint_folder *)checkpoint)->entry_count;
}

bool checkpoint_folder_has_dropped_work(const struct checkpoint *checkpoint)
{
    return ((const struct checkpoint_folder *)checkpoint)->has_dropped_work;
}

static bool remove_files(const char *folder, const char *before, const char *after)
{
    bool found = false;
    DIR *files = opendir(folder);
    for (const struct dirent *file; files && (file = readdir(files));)
        if (is_named_like_a_group(file->d_name, before, after)) {
            unlink(path_in(folder, file->d_name).text);
            found = true;
        }
    if (files)
        closedir(files);
    return found;
}

void checkpoint_folder_tidy(const char *folder)
{
    remove_files(folder, ".", ".tmp");
}

bool checkpoint_folder_clear(const char *folder)
{
    checkpoint_folder_tidy(folder);
    return remove_files(folder, "", ".h5");
}
