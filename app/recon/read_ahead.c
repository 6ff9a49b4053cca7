#include "app/recon/read_ahead.h"

#include "app/process/damage.h"
#include "core/base/memory.h"
#include "io/checkpoint/identity.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/stat.h>

static double size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (double)status.st_size : 0;
}

/* Or the next scan would push this one out of the system's file cache. */
static bool has_room(const struct read_ahead *ahead)
{
    return size_of(ahead->present->events) + size_of(ahead->next->events) <
           0.5 * (double)memory_available_bytes();
}

static bool reads_file(const struct settings *settings, const char *path)
{
    struct input_file inputs[MOST_INPUT_FILES];
    const int count = identity_list_inputs(settings, NULL, inputs);
    for (int i = 0; i < count; i++)
        if (path_same_file(inputs[i].path, path))
            return true;
    return false;
}

/* NULL if the scan must wait for its turn. */
static struct job *create_next_job(const struct read_ahead *ahead)
{
    struct error error;
    struct settings settings = ahead->batch->settings;
    return has_room(ahead) && scan_apply(ahead->next, &settings, &error) &&
                   !reads_file(&settings, ahead->present->output)
               ? job_create(ahead->batch, &settings, &error)
               : NULL;
}

static void *read_next(void *argument)
{
    struct read_ahead *ahead = argument;
    damage_catch_on_side_thread();
    omp_set_num_threads(ahead->threads);
    ahead->job = create_next_job(ahead);
    if (ahead->job && !job_read_ahead(ahead->job))
        job_free(read_ahead_take(ahead));
    damage_suspend_blame(NULL);
    return NULL;
}

/* The loops of a GPU's job are short, so it is better off with fewer threads than with shared
 * cores. A job gives its caller all threads back. */
static void share_threads(struct read_ahead *ahead)
{
    const int threads = omp_get_max_threads();
    ahead->threads = MAX(threads / 3, 1);
    if (ahead->batch->device.is_awake)
        omp_set_num_threads(MAX(threads - ahead->threads, 1));
}

static void begin(struct side_work *work)
{
    struct read_ahead *ahead = (struct read_ahead *)work;
    hbool_t is_threadsafe = false;
    if (!ahead->next || H5is_library_threadsafe(&is_threadsafe) < 0 || !is_threadsafe)
        return;
    share_threads(ahead);
    damage_suspend_blame(ahead->was_defeated);
    ahead->is_running = pthread_create(&ahead->thread, NULL, read_next, ahead) == 0;
    if (!ahead->is_running)
        damage_suspend_blame(NULL);
}

static void end(struct side_work *work)
{
    struct read_ahead *ahead = (struct read_ahead *)work;
    if (ahead->is_running)
        pthread_join(ahead->thread, NULL);
    ahead->is_running = false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signal handler writes to it */
struct read_ahead read_ahead_create(struct batch_run *batch, bool *was_defeated)
{
    return (struct read_ahead){.work = {begin, end}, .batch = batch, .was_defeated = was_defeated};
}

struct job *read_ahead_take(struct read_ahead *ahead)
{
    struct job *job = ahead->job;
    ahead->job = NULL;
    return job;
}
