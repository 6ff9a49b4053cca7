/* Rigid motion of the object relative to the scanner. The image shows the object in its own frame,
 * and lines are moved into that. */
#ifndef PETREL_CORE_EVENTS_MOTION_H
#define PETREL_CORE_EVENTS_MOTION_H

#include "core/events/frames.h"
#include "core/geometry/grid.h"
#include "core/geometry/pose.h"
#include "core/geometry/weighted_pose.h"

enum { MOTION_MAX_POSES = 1 << 22, MOST_POSE_GROUPS = 16 };

/* Holds from its time until the next one's. The first also holds before its time. */
struct timed_pose {
    double time_s;
    struct pose pose;
};

struct motion {
    struct timed_pose *poses; /* in the order of time */
    int count;                /* 0: nothing moves */
    bool poses_are_beds; /* so the events' rates are means over their pose, not over the frame */
};

/* Poses so close together that they can share an estimate of randoms and scatter. */
struct pose_group {
    struct pose pose;
    double share; /* of the frame's decays */
};

/* The motion during one frame. Without motion there is one pose group and no weighted pose. */
struct frame_motion {
    const struct timed_pose *poses;
    int pose_count;
    uint8_t *group_of_pose;
    struct pose_group pose_groups[MOST_POSE_GROUPS];
    int pose_group_count;
    struct weighted_pose *weighted_poses; /* the poses again, with repeated ones merged */
    int weighted_pose_count;
};

/* Free the motion either way. */
bool frame_motion_create(struct frame_motion *motion, const struct motion *whole,
                         const struct frame *frame, const struct grid *grid, struct error *error);
void frame_motion_free(struct frame_motion *motion);

/* Of the frame's decays: those before one of its poses, and those in it. */
double frame_motion_share_before(const struct frame_motion *motion, const struct frame *frame,
                                 int pose);
double frame_motion_share(const struct frame_motion *motion, const struct frame *frame, int pose);

/* Of the frame's duration, the part in one of its poses. */
double frame_motion_seconds(const struct frame_motion *motion, const struct frame *frame, int pose);

bool frame_motion_weights_equal(const struct frame_motion *a, const struct frame_motion *b);

/* Warns if the scan meets so few of the poses that their clock must be another. */
void motion_check_clock(const struct motion *motion, const struct timeline *timeline,
                        const struct observer *observer);

/* The index of the pose that holds at a time. */
HOST_DEVICE int motion_pose_at(const struct timed_pose *poses, int count, double time_s)
{
    return last_begun(&poses->time_s, sizeof *poses, count, time_s);
}

#endif
