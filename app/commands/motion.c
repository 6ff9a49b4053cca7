/* petrel motion: the poses of a head, from the events alone. */
#include "app/cli/arguments.h"
#include "app/cli/log.h"
#include "app/registration/opened_scan.h"
#include "app/registration/track_picture.h"
#include "core/tracking/map_pose.h"
#include "core/tracking/short_frames.h"
#include "io/corrections/pose_writer.h"

#include <omp.h>

enum { MOST_LISTED_SPANS = 8, ROW_BUFFER_BYTES = 16 << 20 };
static const double MOST_HEAD_RADIUS_MM = 110;
static const double NOTABLE_UNCERTAINTY = 0.01; /* of the object's radius */

struct job {
    const char *output;
    char picture[PATH_MAX];
    double interval_s;
    bool uses_map;
    struct opened_scan scan;
    struct mirror mirror;
    struct timeline frames;
    struct track track;
    struct map_pose map;
};

static bool name_outputs(struct job *job, const struct arguments *arguments, struct error *error)
{
    const char *output = job->output = arguments_text(arguments, "output");
    const char *picture = arguments_text(arguments, "picture");
    if (!output || !*output)
        return FAIL(error, ERROR_USAGE, "name the table of poses to write with -o");
    if (path_has_extension(output, ".png") || path_has_extension(output, ".h5"))
        return FAIL(error, ERROR_USAGE, "-o %s is to be a table in text; name it as in poses.csv",
                    output);
    if (picture && !path_has_extension(picture, ".png"))
        return FAIL(error, ERROR_USAGE, "--picture %s must end in .png", picture);
    const int stem = (int)(strlen(output) - (path_has_extension(output, ".csv") ? 4 : 0));
    const int length = picture ? snprintf(job->picture, PATH_MAX, "%s", picture)
                               : snprintf(job->picture, PATH_MAX, "%.*s.png", stem, output);
    return length < PATH_MAX || FAIL(error, ERROR_USAGE, "the picture's name is too long");
}

/* The settings are those of the reconstruction that follows, so they may name the table already. */
static bool open_scan(struct job *job, const struct arguments *arguments, struct error *error)
{
    struct settings *settings = &job->scan.settings;
    if (!arguments_settings(arguments, settings, error))
        return false;
    if (settings->beds.count > 0)
        return FAIL(
            error, ERROR_BAD_SETTINGS,
            "beds show a body, which is not rigid; give the events of the head's bed alone");
    settings->corrections.motion = (struct path_list){0};
    settings->gates = (struct gate_settings){0};
    frame_list_free(&settings->frames);
    job->uses_map =
        settings->corrections.attenuation.count > 0 && !arguments_text(arguments, "ignore-map");
    return opened_scan_open(&job->scan, arguments->operands[0], error) &&
           opened_scan_check_output(&job->scan, job->output, ROLE_POSES, error) &&
           opened_scan_check_output(&job->scan, job->picture, ROLE_PICTURE, error);
}

/* Scripts may name a GPU where there is none, and the CPU finds the same poses. */
static bool choose_device(struct device_choice *device, const struct arguments *arguments,
                          struct error *error)
{
    const bool parsed = device_parse(arguments_text(arguments, "device"), device, error);
    if (device->kind == DEVICE_CUDA)
        device->kind = DEVICE_AUTO;
    return parsed;
}

static bool open_device(struct job *job, struct error *error)
{
    const struct device_setup setup = {.threads = omp_get_max_threads(),
                                       .host_event_bytes = ROW_BUFFER_BYTES};
    device_end_waking(&job->scan.device);
    job->mirror.device = device_open(&job->scan.device, &setup, error);
    device_report_fallback(&job->scan.device, &job->scan.inputs.request.observer);
    return job->mirror.device;
}

static bool find_poses(struct job *job, struct error *error)
{
    const struct recon_request *recon = &job->scan.inputs.request;
    const struct track_request request = {
        .scan = {recon->events, recon->scanner, &job->frames, .mirror = &job->mirror},
        .image = recon->grid,
        .observer = recon->observer,
    };
    device_begin_waking(&job->scan.device);
    return short_frames_create(&job->frames, recon->events, recon->timeline, job->interval_s,
                               error) &&
           open_device(job, error) && track_find(&job->track, &request, error) &&
           (!job->uses_map ||
            map_pose_find(&job->map, &job->track, &request.scan, &recon->corrections.maps, error));
}

static void warn_of_grade(const struct job *job, enum frame_grade grade, const char *fault,
                          const char *consequence)
{
    const struct track *track = &job->track;
    const struct frame *frames = job->frames.frames;
    char list[MOST_LISTED_SPANS * 64] = "";
    int spans = 0;
    int count = 0;
    for (int first = 0, end = 1; first < track->motion.count; first = end++) {
        if (track->grades[first] != grade)
            continue;
        while (end < track->motion.count && track->grades[end] == grade)
            end++;
        count += end - first;
        if (spans++ < MOST_LISTED_SPANS)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%.9g to %.9g s",
                     *list ? ", " : "", frames[first].asked_s[0], frames[end - 1].asked_s[1]);
    }
    if (count > 0)
        log_warning("%s in %d of %d frames, from %s%s; %s", fault, count, track->motion.count, list,
                    spans > MOST_LISTED_SPANS ? " and more" : "", consequence);
}

static const char *kind_of(int unknown)
{
    return unknown < 3 ? "shift along" : "turn about";
}

static void warn_of_uncertainty(const struct job *job)
{
    const struct track *track = &job->track;
    const double radius_mm = track->pivot.radius_mm;
    if (track->uncertainty_mm > NOTABLE_UNCERTAINTY * radius_mm)
        log_warning("some poses are uncertain by %.1f mm at %.0f mm from the center, mostly since "
                    "the activity changes little with a %s %c",
                    track->uncertainty_mm, radius_mm, kind_of(track->faintest),
                    "xyz"[track->faintest % 3]);
    if (job->map.uncertainty_mm > NOTABLE_UNCERTAINTY * radius_mm)
        log_warning(
            "the map's outline is so round, or the events are so few, that the pose of zero "
            "is uncertain by %.1f mm",
            job->map.uncertainty_mm);
}

static void warn_of_doubts(const struct job *job)
{
    warn_of_grade(job, GRADE_SPARSE, "too few events", "the poses there lean on their neighbors'");
    warn_of_grade(job, GRADE_TORN, "a sudden move",
                  "each gets one pose, so a shorter --interval would blur less");
    warn_of_grade(job, GRADE_UNSETTLED, "the poses did not settle",
                  "the object may not be rigid, or may have jumped too far");
    for (int i = 0; i < RIGID_UNKNOWNS; i++)
        if (!job->track.is_measured[i])
            log_warning("the activity looks the same after a %s %c, so that motion is not found",
                        kind_of(i), "xyz"[i % 3]);
    if (job->track.pivot.radius_mm > MOST_HEAD_RADIUS_MM)
        log_warning("the activity has a radius of %.0f mm, more than a head, and is all taken to "
                    "move together; if it includes the shoulders, set image.size and "
                    "image.center_mm to hold only the head",
                    job->track.pivot.radius_mm);
    warn_of_uncertainty(job);
    if (job->uses_map && job->map.verdict == MAP_UNMATCHED)
        log_warning("too little of the map's outline borders on activity to place it, so it is "
                    "taken to show the first pose");
    if (job->uses_map && job->map.verdict == MAP_IN_DOUBT)
        log_warning("the map may lie %.1f mm from the first pose, or the head is cold on one side; "
                    "it is taken to show that pose, and petrel align draws both",
                    job->map.distance_mm);
}

static void print_summary(const struct job *job)
{
    const struct track *track = &job->track;
    const struct timed_pose *poses = track->motion.poses;
    double farthest_mm = 0;
    double variance_mm2 = 0;
    int full_frames = 0;
    for (int frame = 0; frame < track->motion.count; frame++) {
        farthest_mm = fmax(farthest_mm, pivot_distance_between_mm(&track->pivot, &poses->pose,
                                                                  &poses[frame].pose));
        if (track->grades[frame] != GRADE_SPARSE && track->grades[frame] != GRADE_TORN) {
            variance_mm2 += pow(track->noise_mm[frame], 2);
            full_frames++;
        }
    }
    printf("output       %s, drawn in %s\n", job->output, job->picture);
    printf("device       %s\n", job->mirror.device->name);
    printf("poses        %d, one every %g s\n", track->motion.count, job->interval_s);
    printf("motion       up to %.1f mm from the first pose, at %.0f mm from the center\n",
           farthest_mm, track->pivot.radius_mm);
    if (full_frames > 0)
        printf("noise        %.2f mm there in a single frame, before filtering\n",
               sqrt(variance_mm2 / full_frames));
    if (track->uncertainty_mm > 0)
        printf("uncertainty  up to %.2f mm there between two poses, after filtering\n",
               track->uncertainty_mm);
    if (job->map.verdict == MAP_ELSEWHERE)
        printf("zero         the map's pose, %.1f mm from the first\n", job->map.distance_mm);
    else
        printf("zero         the first pose%s\n",
               job->uses_map && job->map.verdict == MAP_AT_START ? ", which the map shows" : "");
}

static enum outcome run(const struct arguments *arguments, struct error *error)
{
    struct job job = {.interval_s = 1};
    const bool done = name_outputs(&job, arguments, error) &&
                      arguments_real(arguments, "interval", 0.01, 3600, &job.interval_s, error) &&
                      choose_device(&job.scan.device, arguments, error) &&
                      open_scan(&job, arguments, error) && find_poses(&job, error) &&
                      track_picture_write(job.picture, &job.track, job.interval_s, error) &&
                      pose_table_write(job.output, &job.track.motion, error);
    log_clear_progress();
    if (done)
        warn_of_doubts(&job);
    if (done && !log_is_quiet())
        print_summary(&job);
    device_end_waking(&job.scan.device);
    mirror_free(&job.mirror);
    if (job.mirror.device)
        job.mirror.device->ops->close(job.mirror.device);
    track_free(&job.track);
    timeline_free(&job.frames);
    opened_scan_free(&job.scan);
    return done;
}

static const struct command_option options[] = {
    {"events", "FILE", .help = "the events file", .key = "events"},
    {"output", "FILE", .help = "the table to write, for corrections.motion", .letter = 'o'},
    {"picture", "FILE", .help = "where to draw the motion (default: the table's name, as .png)"},
    {"interval", "SECONDS", .help = "the time between poses (default: 1)"},
    {"ignore-map", .help = "make the first pose zero, wherever the attenuation map lies"},
    {"device", "DEVICE", .help = "auto (default), cpu, cuda or cuda:N; without a GPU, the CPU"},
    {OPTION_SET},
    {OPTION_THREADS},
    {OPTION_QUIET},
    {0},
};

const struct command motion_command = {
    .name = "motion",
    .summary = "find the motion of a head from the events alone",
    .operands = "[CONFIG]",
    .max_operands = 1,
    .options = options,
    .example = "petrel motion scan.cfg -o poses.csv\n"
               "  petrel recon scan.cfg --set corrections.motion=poses.csv",
    .run = run,
};
