#include "core/events/motion.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* Poses that move the object by less than this share a station, if there are stations enough. */
static const double STATION_REACH_MM = 12;
static const double LEAST_SHARE_MET = 0.1;
/* Tables that come back to the same poses have few of them. */
enum { DWELLS_SEARCHED = 16 };

int motion_pose_at(const struct timed_pose *poses, int count, double time_s)
{
    int index = 0;
    for (int left = count; left > 1; left -= left / 2)
        if (poses[index + left / 2].time_s <= time_s)
            index += left / 2;
    return index;
}

void motion_check_clock(const struct motion *motion, const struct timeline *timeline,
                        const struct observer *observer)
{
    const double *scan_s = timeline->scan_s;
    const int met = motion_pose_at(motion->poses, motion->count, scan_s[1]) -
                    motion_pose_at(motion->poses, motion->count, scan_s[0]) + 1;
    if (motion->count > 1 && (met == 1 || met < LEAST_SHARE_MET * motion->count))
        observer_remark(
            observer, REMARK_WARNING,
            "the scan from %.6g to %.6g s meets only %d of the %d poses, which run from "
            "%.9g to %.9g s; their times must be in seconds from the start of the scan",
            scan_s[0], scan_s[1], met, motion->count, motion->poses[0].time_s,
            motion->poses[motion->count - 1].time_s);
}

/* How far apart two poses put an object that fills the middle of the grid. */
static double distance_mm(const struct pose *a, const struct pose *b, const struct grid *grid)
{
    double farthest2 = 0;
    for (int face = 0; face < 6; face++) {
        double point_mm[3];
        for (int axis = 0; axis < 3; axis++)
            point_mm[axis] = grid_center_mm(grid, axis);
        const int across = face / 2;
        point_mm[across] += (face % 2 ? 0.25 : -0.25) * grid->size[across] * grid->voxel_mm[across];
        double by_a[3];
        double by_b[3];
        pose_point_outward(a, point_mm, by_a);
        pose_point_outward(b, point_mm, by_b);
        const double gap[3] = {by_a[0] - by_b[0], by_a[1] - by_b[1], by_a[2] - by_b[2]};
        farthest2 = MAX(farthest2, dot3(gap, gap));
    }
    return sqrt(farthest2);
}

static int nearest_station(const struct itinerary *itinerary, const struct pose *pose,
                           const struct grid *grid, double *nearest_mm)
{
    int nearest = 0;
    *nearest_mm = INFINITY;
    for (int i = 0; i < itinerary->station_count; i++) {
        const double mm = distance_mm(pose, &itinerary->stations[i].pose, grid);
        if (mm < *nearest_mm) {
            *nearest_mm = mm;
            nearest = i;
        }
    }
    return nearest;
}

/* False if that reach needs too many stations. */
static bool place_stations(struct itinerary *itinerary, const struct grid *grid, double reach_mm)
{
    itinerary->station_count = 0;
    for (int i = 0; i < itinerary->pose_count; i++) {
        double nearest_mm;
        nearest_station(itinerary, &itinerary->poses[i].pose, grid, &nearest_mm);
        if (nearest_mm <= reach_mm)
            continue;
        if (itinerary->station_count == MOST_STATIONS)
            return false;
        itinerary->stations[itinerary->station_count++] =
            (struct station){.pose = itinerary->poses[i].pose};
    }
    return true;
}

static void add_dwell(struct itinerary *itinerary, const struct pose *pose, double share)
{
    int index = MAX(itinerary->dwell_count - DWELLS_SEARCHED, 0);
    while (index < itinerary->dwell_count && !pose_equals(&itinerary->dwells[index].pose, pose))
        index++;
    itinerary->dwell_count = MAX(itinerary->dwell_count, index + 1);
    itinerary->dwells[index].pose = *pose;
    itinerary->dwells[index].share += share;
}

static void share_out(struct itinerary *itinerary, const struct frame *frame,
                      const struct grid *grid)
{
    double before = 0;
    for (int i = 0; i < itinerary->pose_count; i++) {
        const struct timed_pose *pose = &itinerary->poses[i];
        const bool last = i + 1 == itinerary->pose_count;
        const double until = last ? 1 : frame_share_before(frame, pose[1].time_s);
        double nearest_mm;
        const int station = nearest_station(itinerary, &pose->pose, grid, &nearest_mm);
        itinerary->station_of_pose[i] = (uint8_t)station;
        itinerary->stations[station].share += until - before;
        add_dwell(itinerary, &pose->pose, until - before);
        before = until;
    }
    double sum = 0;
    for (int i = 0; i < itinerary->dwell_count; i++)
        itinerary->dwells[i].share_end = sum += itinerary->dwells[i].share;
}

bool itinerary_create(struct itinerary *itinerary, const struct motion *motion,
                      const struct frame *frame, const struct grid *grid, struct error *error)
{
    *itinerary = (struct itinerary){.stations = {{POSE_AT_REST, 1}}, .station_count = 1};
    if (motion->count == 0)
        return true;

    const double last_s = nextafter(frame->covered_s[1], -INFINITY);
    const int first = motion_pose_at(motion->poses, motion->count, frame->covered_s[0]);
    const int count = MAX(motion_pose_at(motion->poses, motion->count, last_s) - first, 0) + 1;
    itinerary->poses = motion->poses + first;
    itinerary->pose_count = count;
    itinerary->station_of_pose = memory_allocate(count, sizeof(uint8_t), error);
    itinerary->dwells = memory_allocate(count, sizeof(struct dwell), error);
    if (!itinerary->station_of_pose || !itinerary->dwells)
        return false;

    double reach_mm = STATION_REACH_MM;
    while (!place_stations(itinerary, grid, reach_mm))
        reach_mm *= 1.25;
    share_out(itinerary, frame, grid);
    return true;
}

void itinerary_free(struct itinerary *itinerary)
{
    free(itinerary->station_of_pose);
    free(itinerary->dwells);
    *itinerary = (struct itinerary){0};
}

bool itinerary_dwells_equal(const struct itinerary *a, const struct itinerary *b)
{
    bool equal = a->dwell_count == b->dwell_count;
    for (int i = 0; equal && i < a->dwell_count; i++)
        equal = a->dwells[i].share == b->dwells[i].share &&
                pose_equals(&a->dwells[i].pose, &b->dwells[i].pose);
    return equal;
}
