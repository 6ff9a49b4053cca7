/* The work of registration that goes through lines. Each step is a function of its work and of an
 * item's number, and its items are independent. The work's pointers are to the device. */
#ifndef PETREL_CORE_REGISTRATION_STEPS_H
#define PETREL_CORE_REGISTRATION_STEPS_H

#include "core/registration/image_steps.h"
#include "core/registration/line_steps.h"
#include "core/registration/score_steps.h"

/* The function, and the struct of its work. */
#define REGISTRATION_STEPS(STEP)                                                                   \
    STEP(line_make, line_making)                                                                   \
    STEP(lines_count, line_packing)                                                                \
    STEP(lines_pack, line_packing)                                                                 \
    STEP(line_gather, line_gathering)                                                              \
    STEP(rough_project, rough_pass)                                                                \
    STEP(rough_collect, rough_pass)                                                                \
    STEP(score_sum_pull, scoring)                                                                  \
    STEP(score_sum_moments, scoring)                                                               \
    STEP(score_sum_tilts, scoring)                                                                 \
    STEP(score_keep, scoring)                                                                      \
    STEP(score_total, scoring)

#define REGISTRATION_STEP_NUMBER(function, work) STEP_##function,
enum registration_step { REGISTRATION_STEPS(REGISTRATION_STEP_NUMBER) };

struct device;

/* A device of NULL stands for the host. */
void registration_run(struct device *device, enum registration_step step, const void *work,
                      size_t items);

#endif
