#include "launch/campaign.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch/execute.h"
#include "reduce/summary.h"
#include "report/format.h"
#include "util/memory.h"

enum { FINAL_WAIT_MS = 5000 };

struct progress {
    uint32_t planned; /* 0 until a node has said */
    bool *done;       /* by run number */
    double total_s, timed_runs;
    bool stop;
};

static void mark_done(struct progress *progress, uint32_t run, double wall_s)
{
    progress->done[run] = true;
    progress->total_s += wall_s;
    progress->timed_runs++;
}

/* What an interrupted directory already has. */
static bool take_stock(const char *directory, struct progress *progress, struct rs_error *err)
{
    struct rs_results results;
    struct rs_summary summary;
    struct rs_error nothing_yet;
    if (!rs_results_load(directory, 0, &results, err))
        return false;
    if (rs_summarize(&results, &summary, &nothing_yet)) {
        progress->planned = summary.planned_runs;
        for (const struct rs_run_summary *run = summary.runs;
             run < summary.runs + summary.run_count; run++)
            if (run->used && run->whole)
                mark_done(progress, run->number, run->wall_s);
        rs_summary_free(&summary);
    }
    rs_results_free(&results);
    return true;
}

static void announce(const struct progress *progress, uint32_t run)
{
    double left = 0;
    for (uint32_t later = run; later <= progress->planned; later++)
        left += !progress->done[later];
    if (progress->planned > 1 && progress->timed_runs > 0)
        fprintf(stderr,
                "rankstat: the events need %" PRIu32 " runs; repeating the command for run %" PRIu32
                " of %" PRIu32 ", about %s left\n",
                progress->planned, run, progress->planned,
                rs_show_seconds(left * progress->total_s / progress->timed_runs).text);
}

static bool learn_plan(const struct rs_campaign *campaign, uint32_t run, struct progress *progress,
                       struct rs_campaign_end *end, struct rs_error *err)
{
    struct rs_stored_run stored;
    if (!rs_stored_run_load(campaign->workspace->absolute, run, FINAL_WAIT_MS, &stored, err))
        return false;
    for (size_t i = 0; i < stored.record_count; i++)
        if (stored.records[i].planned_runs > progress->planned)
            progress->planned = stored.records[i].planned_runs;
    const bool recorded = stored.record_count > 0;
    end->has_results = end->has_results || recorded;
    rs_stored_run_free(&stored);
    if (recorded)
        return true;
    if (end->exit_status != 0)
        return rs_fail(err, "the command exited with status %d before anything was measured",
                       end->exit_status);
    return rs_fail(
        err,
        "the command ran, but nothing was measured. Either the program is static or setuid, "
        "which rankstat cannot enter; or the launcher was told not to pass on the environment; "
        "or the nodes cannot see the installation or %s",
        campaign->workspace->absolute);
}

static bool measure(const struct rs_campaign *campaign, uint32_t run, struct rs_replay *replay,
                    struct progress *progress, struct rs_campaign_end *end, struct rs_error *err)
{
    const struct rs_workspace *workspace = campaign->workspace;
    struct rs_execution execution;
    if (!rs_workspace_claim(workspace, run, campaign->resume, err))
        return false;
    if (!rs_execute(campaign->argv, workspace->absolute, run, replay, &execution, err)) {
        rs_workspace_undo(workspace, run);
        return false;
    }
    end->exit_status = execution.outcome.exit_status;
    if (execution.exec_error) {
        rs_workspace_undo(workspace, run);
        return rs_fail_errno(err, execution.exec_error, "cannot run %s", campaign->argv[0]);
    }
    if (!rs_outcome_write(workspace->absolute, run, &execution.outcome, err) ||
        !learn_plan(campaign, run, progress, end, err))
        return false;
    mark_done(progress, run, (double)execution.outcome.wall_ns * 1e-9);
    progress->stop = end->exit_status != 0 || execution.stop_signal != 0;
    if (!progress->stop || progress->planned == 1 || campaign->only_run)
        return true;
    if (end->exit_status != 0)
        fprintf(stderr,
                "rankstat: run %" PRIu32 " of %" PRIu32
                " failed with status %d; --resume goes on from it\n",
                run, progress->planned, end->exit_status);
    else if (run < progress->planned)
        end->exit_status = 128 + execution.stop_signal;
    return true;
}

bool rs_campaign_run(const struct rs_campaign *campaign, struct rs_campaign_end *end,
                     struct rs_error *err)
{
    const struct rs_request *request = campaign->request;
    const bool may_repeat = !campaign->only_run && !request->multiplex &&
                            request->events.count + request->groups.count > 0;
    struct progress progress = { .done = rs_alloc(RS_MAX_RUNS + 1, sizeof(bool)) };
    struct rs_replay replay;
    bool ok = rs_replay_open(&replay, may_repeat, err) &&
              (!campaign->resume || take_stock(campaign->workspace->absolute, &progress, err));
    *end = (struct rs_campaign_end){ .has_results = progress.planned > 0 };
    const uint32_t first = campaign->only_run ? campaign->only_run : 1;
    for (uint32_t run = first; ok && !progress.stop; run++) {
        if (run > first && (campaign->only_run || run > progress.planned))
            break;
        if (progress.done[run])
            continue;
        if (!campaign->only_run)
            announce(&progress, run);
        ok = measure(campaign, run, &replay, &progress, end, err);
    }
    if (ok && campaign->only_run > progress.planned)
        fprintf(stderr,
                "rankstat: the plan has only %" PRIu32 " run(s), so run %" PRIu32
                " repeated run %" PRIu32 "\n",
                progress.planned, first, (first - 1) % progress.planned + 1);
    rs_replay_close(&replay);
    free(progress.done);
    return ok;
}
