/* Gives a track the pose of zero in which the attenuation maps show the object. */
#ifndef PETREL_CORE_TRACKING_MAP_POSE_H
#define PETREL_CORE_TRACKING_MAP_POSE_H

#include "core/corrections/attenuation/attenuation.h"
#include "core/tracking/tracker.h"

struct map_pose {
    enum {
        MAP_AT_START,  /* it shows the first pose, as far as can be told */
        MAP_ELSEWHERE, /* and the track's zero has been moved there */
        MAP_IN_DOUBT,  /* it may be elsewhere, or the object may be cold on one side */
        MAP_UNMATCHED, /* too little of its outline borders on activity */
    } verdict;
    double distance_mm;    /* from the first pose */
    double uncertainty_mm; /* of the zero, from turns that the outline does not fix */
};

bool map_pose_find(struct map_pose *found, struct track *track, const struct sampled_scan *scan,
                   const struct attenuation_maps *maps, struct error *error);

#endif
