#include "core/reconstruction.h"

#include "core/fates.h"
#include "core/frame_run.h"

#include <stdlib.h>
#include <string.h>

/* Hundreds of frames tend to have the same thing to say. */
enum { MOST_FRAME_REMARKS = 6 };

/* Speaks for one frame of many. */
struct frame_voice {
    const struct observer *observer;
    int frame, frame_count;
    int remarks;
};

static void frame_progress(void *context, const char *stage, double fraction)
{
    const struct frame_voice *voice = context;
    const double within = strcmp(stage, "iterating") == 0 ? fraction : 0;
    observer_progress(voice->observer, "frames", (voice->frame + within) / voice->frame_count);
}

static void frame_remark(void *context, enum remark_level level, const char *text)
{
    struct frame_voice *voice = context;
    if (voice->remarks++ < MOST_FRAME_REMARKS)
        observer_remark(voice->observer, level, "frame %d: %s", voice->frame, text);
}

static bool run_frame(struct engine *engine, int frame, const struct observer *observer,
                      struct screening *whole, struct error *error)
{
    struct frame_run run = {.engine = engine, .frame = frame, .observer = observer};
    const bool done =
        frame_run_load(&run, error) &&
        fates_add_frame(whole, &run.screening, frame + 1 == engine->result->frame_count, error) &&
        frame_run_solve(&run, error);
    frame_run_free(&run);
    return done;
}

static bool run_frames(struct engine *engine, struct error *error)
{
    const struct observer *observer = &engine->request->observer;
    struct reconstruction_result *result = engine->result;
    struct frame_voice voice = {.observer = observer, .frame_count = result->frame_count};
    const struct observer for_frames = {frame_progress, frame_remark, &voice};
    struct screening whole = engine_screening(engine, 0);
    memcpy(whole.fates, result->fates, sizeof whole.fates);
    for (; voice.frame < voice.frame_count; voice.frame++)
        if (!run_frame(engine, voice.frame, voice.frame_count > 1 ? &for_frames : observer, &whole,
                       error))
            return false;

    memcpy(result->fates, whole.fates, sizeof whole.fates);
    if (voice.remarks > MOST_FRAME_REMARKS)
        observer_remark(observer, REMARK_WARNING, "%d more remarks on frames are left out",
                        voice.remarks - MOST_FRAME_REMARKS);
    fates_warn_of_frames(engine->request, result);
    return true;
}

bool reconstruct(const struct reconstruction *request, struct reconstruction_result *result,
                 struct error *error)
{
    struct engine engine;
    const bool done = engine_create(&engine, request, result, error) &&
                      engine_start(&engine, error) && run_frames(&engine, error);
    engine.abandoned = true;
    const bool started = engine_await(&engine, error);
    engine_free(&engine);
    return done && started;
}

void reconstruction_result_free(struct reconstruction_result *result)
{
    for (int frame = 0; frame < result->frame_count; frame++)
        free(result->frames[frame].history);
    free(result->frames);
    *result = (struct reconstruction_result){0};
}

const struct frame_outcome *reconstruction_fullest_frame(const struct reconstruction_result *result)
{
    const struct frame_outcome *fullest = result->frames;
    for (int frame = 1; frame < result->frame_count; frame++)
        if (result->frames[frame].fates[FATE_PROJECTED] > fullest->fates[FATE_PROJECTED])
            fullest = &result->frames[frame];
    return fullest;
}
