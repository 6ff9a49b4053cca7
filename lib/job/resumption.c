#include "lib/job/resumption.h"

bool resumption_claim(struct resumption *resumption, const struct staged_file *staged,
                      struct error *error)
{
    if (!claim_take(&resumption->claim, resumption->output, error))
        return false;
    const struct claim *claim = &resumption->claim;
    const char *folder = claim->folder.temporary;
    if (claim->found_unfinished && claim->is_exclusive) {
        staged_file_remove_rivals(staged);
        checkpoint_folder_tidy(folder);
    }
    /* The other ranks are waiting to share the hashes, so none can have saved anything yet. */
    if (claim->found_unfinished && !resumption->resumes && checkpoint_folder_clear(folder))
        observer_remark(resumption->observer, REMARK_WARNING,
                        "starting over; with --resume, the work in %s would have been kept",
                        folder);
    return true;
}

bool resumption_may_be_done(bool resumes, const char *output)
{
    return resumes && h5_is_hdf5(output);
}

void resumption_keep_form_of_prior(struct settings *settings, struct resumed_form *latest,
                                   const struct observer *observer)
{
    if (!*settings->anatomy || settings_state_prior_form(settings))
        return;
    char folder[PATH_MAX];
    char file[PATH_MAX];
    claim_folder_of(settings->output, folder);
    const char *record = checkpoint_folder_pick_file(folder, file) ? file : settings->output;
    if (h5_is_hdf5(record))
        latest->is_known = identity_read_prior_form(record, &latest->form);
    struct prior_form *form = &settings->algorithm.prior.form;
    if (!latest->is_known ||
        (form->symmetric == latest->form.symmetric && form->balanced == latest->form.balanced))
        return;
    *form = latest->form;
    observer_remark(
        observer, REMARK_NOTE,
        "this job began with algorithm.prior.symmetric = %s and balanced = %s, and keeps that",
        form->symmetric ? "true" : "false", form->balanced ? "true" : "false");
}

bool resumption_put_off_refusal(struct resumption *resumption, const struct error *refusal)
{
    resumption->refusal = *refusal;
    return resumption_may_be_done(resumption->resumes, resumption->output);
}

/* An output with another identity is there to be replaced, if a job has set out to do so. */
static bool examine_output(struct resumption *resumption, struct identity *identity,
                           struct error *error)
{
    struct error unreadable;
    const hid_t file = h5_open(resumption->output, &unreadable);
    const bool is_result = file >= 0 && identity_is_recorded(file);
    resumption->is_done = is_result && identity_check(identity, file, error);
    h5_close(file);
    if (!resumption->is_done && resumption->refusal.kind != ERROR_NONE) {
        *error = resumption->refusal;
        return false;
    }
    if (!is_result || resumption->is_done || resumption->claim.found_unfinished)
        return true;
    error_prefix(error, "cannot resume, since %s is finished", resumption->output);
    error_append(error, "; drop --resume to replace it");
    return false;
}

static bool take_up(struct resumption *resumption, struct identity *identity, struct error *error)
{
    const struct comm *comm = resumption->comm;
    struct checkpoint *checkpoint = resumption->checkpoint;
    if (!checkpoint->refresh(checkpoint, error) ||
        (comm_is_leader(comm) && !examine_output(resumption, identity, error)))
        return false;
    const size_t found = checkpoint_folder_count(checkpoint);
    bool same;
    if (!comm_any(comm, &resumption->is_done, error) ||
        !comm_compare(comm, (int64_t)found, &same, error))
        return false;
    if (found > 0 && !resumption->is_done)
        observer_remark(resumption->observer, REMARK_NOTE, "resuming from the checkpoint");
    if (checkpoint_folder_has_dropped_work(checkpoint) && !resumption->is_done)
        observer_remark(
            resumption->observer, REMARK_NOTE,
            "an earlier release modeled this job otherwise, so the checkpoint's sensitivity and "
            "unfinished frames are made anew; finished frames are kept");
    return same ||
           FAIL(error, ERROR_NO_INPUT,
                "the ranks see different checkpoints; %s must be on a file system that they share",
                resumption->output);
}

bool resumption_open(struct resumption *resumption, struct identity *identity, struct error *error)
{
    char folder[PATH_MAX];
    claim_folder_of(resumption->output, folder);
    resumption->checkpoint =
        checkpoint_folder_open(folder, identity, resumption->interval_s, error);
    return resumption->checkpoint && (!resumption->resumes || take_up(resumption, identity, error));
}

void resumption_close(struct resumption *resumption, enum job_end end)
{
    struct claim *claim = &resumption->claim;
    /* A folder that is left allows --resume to replace the output, so that must be settled. */
    const bool has_set_out =
        !resumption->resumes || (resumption->checkpoint && !resumption->is_done);
    const bool unfinished = claim->found_unfinished || (end == JOB_INTERRUPTED && has_set_out);
    checkpoint_folder_close(resumption->checkpoint);
    if (end == JOB_DONE && *claim->folder.temporary)
        checkpoint_folder_clear(claim->folder.temporary);
    claim_release(claim, end != JOB_DONE && unfinished);
}
