/* Where a job takes up its work: at the start, at a checkpoint, or not at all. */
#ifndef PETREL_LIB_JOB_RESUMPTION_H
#define PETREL_LIB_JOB_RESUMPTION_H

#include "io/checkpoint/checkpoint_folder.h"
#include "io/checkpoint/claim.h"

/* Fill in the first five members, and zero the rest. */
struct resumption {
    const char *output;
    const struct comm *comm;
    const struct observer *observer;
    bool resumes;
    double interval_s;

    struct claim claim;   /* the leader's */
    struct error refusal; /* why the leader cannot write the output, if so */
    struct checkpoint *checkpoint;
    bool is_done; /* the output is that of this very job */
};

/* For the leader, once it has begun to write `staged`: keeps other jobs off the output, and
 * removes what earlier ones have left and is of no use. */
bool resumption_claim(struct resumption *resumption, const struct staged_file *staged,
                      struct error *error);

/* An output that may turn out to be done need not be writable. */
bool resumption_may_be_done(bool resumes, const char *output);

/* For the leader, if it could not begin. Returns whether the error can wait for resumption_open. */
bool resumption_put_off_refusal(struct resumption *resumption, const struct error *refusal);

/* For all ranks. Fails if the checkpoint or the finished output that is to be resumed has another
 * identity. */
bool resumption_open(struct resumption *resumption, struct identity *identity, struct error *error);

enum job_end { JOB_DONE, JOB_INTERRUPTED, JOB_FAILED };

/* For the leader, once no other rank is at work; for the others at any time. Only a job that is
 * done removes the checkpoint. */
void resumption_close(struct resumption *resumption, enum job_end end);

/* Of the last scan of a batch that was resumed. */
struct resumed_form {
    bool is_known;
    struct prior_form form;
};

/* For a job that resumes, and whose settings leave the form open: its default has changed. A
 * scan that has not begun takes the form of the one before it in its batch. */
void resumption_keep_form_of_prior(struct settings *settings, struct resumed_form *latest,
                                   const struct observer *observer);

#endif
