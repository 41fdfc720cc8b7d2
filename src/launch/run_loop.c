#include "launch/run_loop.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/reduce/run_validation.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "launch/execute.h"
#include "launch/progress.h"
#include "record/input_files.h"
#include "record/results.h"

enum { FINAL_WAIT_MS = 5000, NOTHING_MEASURED = 125 };

struct run_loop {
    const struct rs_order *order;
    struct rs_progress *variants;
    size_t count;
    struct rs_launcher launcher;
    bool is_warmed_up, stopped;
    struct rs_run_loop_end *end;
};

static void announce(const struct run_loop *loop, const struct rs_progress *progress, uint32_t run)
{
    const struct rs_variant *variant = progress->variant;
    const uint32_t last = rs_progress_last_run(progress);
    const bool is_study = progress->passes > 1 || *variant->name;
    double left_s = 0;
    for (size_t i = 0; i < loop->count; i++)
        left_s += rs_progress_seconds_left(&loop->variants[i], run);
    if (loop->order->only_run || (!is_study && (progress->planned <= 1 || isnan(left_s))))
        return;
    char *line =
        is_study ? rs_strdup("")
                 : rs_format("the events need %" PRIu32 " runs; repeating the command for ", last);
    const bool has_end =
        progress->planned > 0 && !rs_study_settings_has_target(&variant->study_settings);
    rs_extend(&line, "run %" PRIu32, run);
    if (has_end)
        rs_extend(&line, " of %" PRIu32, last);
    if (has_end && !isnan(left_s))
        rs_extend(&line, ", about %s left", rs_show_seconds(left_s).text);
    rs_variant_say(variant, "%s", line);
    free(line);
}

/* Waits for the run's records, which say how long the plan is. */
static bool read_plan_length(const struct rs_run_setup *setup, struct rs_progress *progress,
                             bool *recorded, struct rs_error *err)
{
    struct rs_stored_run stored;
    if (!rs_stored_run_load(setup->directory, setup->run, FINAL_WAIT_MS, &stored, err))
        return false;
    struct rs_layout layout;
    rs_layout_make(&stored, &layout);
    if (rs_layout_planned_runs(&layout) > progress->planned)
        progress->planned = rs_layout_planned_runs(&layout);
    rs_layout_free(&layout);
    /* A final record with no ranks is that of a script whose launcher's ranks went unseen. */
    *recorded = false;
    for (size_t i = 0; i < stored.record_count; i++)
        *recorded = *recorded || stored.records[i].rank_count > 0 || !stored.records[i].final;
    rs_stored_run_free(&stored);
    return true;
}

static void explain_no_record(const struct rs_run_setup *setup, int exit_status,
                              struct rs_error *err)
{
    if (exit_status != 0)
        rs_error_set(err, false, 0,
                     "the command exited with status %d before anything was measured", exit_status);
    else
        rs_error_set(err, false, 0,
                     "the command ran, but nothing was measured. Either the program is one that "
                     "rankstat cannot enter: " RS_NOT_ENTERED_CAUSES
                     "; or the launcher was told not to pass on the environment; or the nodes "
                     "cannot see the installation or %s",
                     setup->directory);
}

static bool begin_attempt(struct rs_run_setup *setup, struct rs_error *err)
{
    snprintf(setup->attempt, sizeof setup->attempt, "%" PRIu32 ":%" PRIx64, setup->run,
             rs_clock_ns(CLOCK_REALTIME));
    return rs_attempt_write(setup->directory, setup->run, setup->attempt, err);
}

static bool check_not_replaced(const struct rs_run_setup *setup, struct rs_error *err)
{
    char *current = rs_attempt_read(setup->directory, setup->run);
    const bool replaced = current && strcmp(current, setup->attempt) != 0;
    free(current);
    return !replaced || rs_fail(err, "another 'rankstat run' has replaced run %" PRIu32 " of %s",
                                setup->run, setup->directory);
}

/* A sweep loses only the variant, unless the user has asked to stop. */
static void give_up(struct run_loop *loop, struct rs_progress *progress, int status)
{
    progress->failure = status;
    loop->stopped = loop->count == 1 || loop->launcher.stop_signal;
    if (loop->stopped || loop->end->exit_status == 0)
        loop->end->exit_status = status;
}

/* For a start that left no measurement, as `err` says. */
static bool drop_variant(struct run_loop *loop, struct rs_progress *progress, int status,
                         const struct rs_error *err)
{
    give_up(loop, progress, status ? status : NOTHING_MEASURED);
    if (!loop->stopped)
        rs_variant_say(progress->variant, "%s", err->message);
    return !loop->stopped;
}

/* Into a folder that has been claimed. `wall_s` stays as it is if nothing was measured. */
static bool start_command(struct run_loop *loop, struct rs_progress *progress,
                          const struct rs_workspace *workspace, struct rs_run_setup *setup,
                          double *wall_s, struct rs_error *err)
{
    char *const *argv = progress->variant->argv;
    struct rs_execution execution;
    bool recorded;
    if (!begin_attempt(setup, err) || !rs_execute(&loop->launcher, argv, setup, &execution, err)) {
        rs_workspace_undo(workspace, setup->run);
        return false;
    }
    const int status = execution.outcome.exit_status;
    if (execution.exec_error) {
        rs_workspace_undo(workspace, setup->run);
        rs_error_set(err, false, execution.exec_error, "cannot run %s", argv[0]);
        return drop_variant(loop, progress, status, err);
    }
    loop->end->has_started = true;
    if (status != 0)
        give_up(loop, progress, status);
    if (!check_not_replaced(setup, err) ||
        !rs_outcome_write(workspace->absolute, setup->run, &execution.outcome, err) ||
        !read_plan_length(setup, progress, &recorded, err))
        return false;
    rs_input_files_drop_changed(workspace->absolute);
    if (!recorded) {
        explain_no_record(setup, status, err);
        return drop_variant(loop, progress, status, err);
    }
    *wall_s = (double)execution.outcome.wall_ns * 1e-9;
    return true;
}

/* Before each start. A stop that leaves nothing undone does not change the exit status. */
static bool may_continue(struct run_loop *loop, double pause_s)
{
    if (!loop->stopped && !rs_launcher_pause(&loop->launcher, pause_s)) {
        loop->stopped = true;
        loop->end->exit_status = 128 + loop->launcher.stop_signal;
        rs_say("stopped by a signal; --resume goes on from here");
    }
    return !loop->stopped;
}

/* A resumed study, or another task of a job array, adds its warm-ups to those that are there. */
static bool claim_warmup(const struct rs_workspace *warmups, uint32_t *run, struct rs_error *err)
{
    for (*run = 1; !rs_workspace_claim(warmups, *run, false, err); ++*run)
        if (!err->bad_input || *run == RS_MAX_RUNS)
            return false;
    return true;
}

static bool warm_up(struct run_loop *loop, struct rs_progress *progress, struct rs_error *err)
{
    const struct rs_variant *variant = progress->variant;
    const int count = (int)variant->study_settings.settings[RS_WARMUP];
    struct rs_run_setup setup = { variant->warmups.absolute, 0, &variant->study_settings, false,
                                  "" };
    for (int i = 1; i <= count && !progress->failure && may_continue(loop, 0); i++) {
        double wall_s;
        rs_variant_say(variant, "warm-up %d of %d", i, count);
        if (!claim_warmup(&variant->warmups, &setup.run, err) ||
            !start_command(loop, progress, &variant->warmups, &setup, &wall_s, err))
            return false;
        if (progress->failure)
            rs_variant_say(variant, "the warm-up failed with status %d", progress->failure);
    }
    return true;
}

static bool measure(struct run_loop *loop, struct rs_progress *progress, uint32_t run,
                    struct rs_error *err)
{
    const struct rs_variant *variant = progress->variant;
    const double *settings = variant->study_settings.settings;
    struct rs_run_setup setup = { variant->workspace.absolute, run, &variant->study_settings,
                                  !progress->has_baseline, "" };
    double wall_s = NAN;
    if (progress->failure || !may_continue(loop, 0))
        return true;
    announce(loop, progress, run);
    if (!may_continue(loop, settings[RS_COOLDOWN_S]))
        return true;
    if (setup.takes_baseline && settings[RS_IDLE_S] > 0)
        rs_say("each node first idles for %s, as a baseline",
               rs_show_seconds(settings[RS_IDLE_S]).text);
    if (!rs_workspace_claim(&variant->workspace, run, loop->order->resume, err) ||
        !start_command(loop, progress, &variant->workspace, &setup, &wall_s, err))
        return false;
    if (isnan(wall_s))
        return true;
    rs_progress_mark_done(progress, run,
                          fmax(wall_s - (setup.takes_baseline ? settings[RS_IDLE_S] : 0), 0));
    progress->has_baseline = loop->end->has_results = true;
    const uint32_t last = rs_progress_last_run(progress);
    if (progress->failure && !loop->order->only_run && (last > 1 || loop->count > 1))
        rs_variant_say(variant, "run %" PRIu32 " of %" PRIu32 " failed with status %d; %s", run,
                       last, progress->failure,
                       loop->stopped ? "--resume goes on from it" : "the sweep goes on without it");
    return true;
}

static bool is_wanted(const struct run_loop *loop, const struct rs_progress *progress, uint32_t run)
{
    return !progress->failure && !progress->done[run] &&
           (loop->order->only_run || run <= rs_progress_last_run(progress));
}

/* The same run of every variant, so that a machine's drift affects all of them alike. */
static bool measure_round(struct run_loop *loop, uint32_t run, struct rs_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < loop->count; i++) {
        if (!is_wanted(loop, &loop->variants[i], run))
            continue;
        for (size_t cold = 0; ok && !loop->is_warmed_up && cold < loop->count; cold++)
            ok = warm_up(loop, &loop->variants[cold], err);
        loop->is_warmed_up = true;
        ok = ok && measure(loop, &loop->variants[i], run, err);
    }
    return ok;
}

static uint32_t last_run(const struct run_loop *loop)
{
    uint32_t last = 0;
    for (size_t i = 0; i < loop->count; i++)
        if (rs_progress_last_run(&loop->variants[i]) > last)
            last = rs_progress_last_run(&loop->variants[i]);
    return last;
}

/* While one variant's interval is too wide all of them go on, to stay interleaved. */
static bool grow_towards_target(struct run_loop *loop, bool *grew, struct rs_error *err)
{
    bool is_met = true;
    for (size_t i = 0; is_met && i < loop->count; i++)
        if (rs_progress_may_grow(&loop->variants[i]) &&
            !rs_progress_check_target(&loop->variants[i], &is_met, err))
            return false;
    for (size_t i = 0; !is_met && i < loop->count; i++)
        loop->variants[i].passes += rs_progress_may_grow(&loop->variants[i]);
    *grew = !is_met;
    return true;
}

static bool measure_all(struct run_loop *loop, struct rs_error *err)
{
    bool ok = true, grew = true;
    for (uint32_t first = 1; ok && grew && !loop->stopped;) {
        for (uint32_t run = first; ok && !loop->stopped && run <= last_run(loop); run++)
            ok = measure_round(loop, run, err);
        first = RS_MAX_RUNS;
        for (size_t i = 0; i < loop->count; i++)
            first = (uint32_t)fmin(first, rs_progress_last_run(&loop->variants[i]));
        ok = ok && (loop->stopped || grow_towards_target(loop, &grew, err));
    }
    return ok;
}

static bool measure_only(struct run_loop *loop, uint32_t run, struct rs_error *err)
{
    const struct rs_progress *progress = &loop->variants[0];
    if (!measure_round(loop, run, err))
        return false;
    if (progress->planned > 0 && run > rs_progress_last_run(progress))
        rs_say("the plan has only %" PRIu32 " run(s), so run %" PRIu32 " repeated run %" PRIu32,
               progress->planned, run, (run - 1) % progress->planned + 1);
    return true;
}

/* A failure's own line may lie far back in the job's output. */
static void list_failures(const struct run_loop *loop)
{
    struct rs_strings failed = { 0 };
    for (const struct rs_progress *each = loop->variants; each < loop->variants + loop->count;
         each++)
        if (each->failure)
            rs_strings_addf(&failed, "%s (status %d)", each->variant->name, each->failure);
    const size_t count = failed.count;
    char *list = rs_strings_join_and_free(&failed, ", ");
    if (count > 0)
        rs_say("%zu of %zu variants failed: %s; --resume tries %s again", count, loop->count, list,
               count == 1 ? "it" : "them");
    free(list);
}

static bool may_repeat(const struct rs_order *order, const struct rs_variants *variants)
{
    const struct rs_request *request = order->request;
    const struct rs_study_settings *study = &variants->items[0].study_settings;
    if (variants->count > 1 || study->settings[RS_WARMUP] > 0)
        return true;
    return !order->only_run &&
           (rs_study_settings_passes(study) > 1 || rs_study_settings_has_target(study) ||
            (!request->multiplex && request->events.count + request->groups.count > 0));
}

bool rs_run_loop(const struct rs_order *order, const struct rs_variants *variants,
                 struct rs_run_loop_end *end, struct rs_error *err)
{
    struct run_loop loop = { .order = order,
                             .variants = rs_alloc(variants->count, sizeof *loop.variants),
                             .count = variants->count,
                             .end = end };
    bool ok = rs_launcher_open(&loop.launcher, may_repeat(order, variants), err);
    *end = (struct rs_run_loop_end){ 0 };
    for (size_t i = 0; ok && i < loop.count; i++) {
        rs_progress_start(&loop.variants[i], &variants->items[i]);
        ok = !order->resume || rs_progress_resume(&loop.variants[i], err);
        end->has_results = end->has_results || loop.variants[i].planned > 0;
    }
    ok = ok &&
         (order->only_run ? measure_only(&loop, order->only_run, err) : measure_all(&loop, err));
    if (ok && loop.count > 1 && !loop.stopped && end->exit_status != 0) {
        ok = end->has_started || end->has_results || rs_fail(err, "no variant could be started");
        if (ok)
            list_failures(&loop);
    }
    rs_launcher_close(&loop.launcher);
    for (size_t i = 0; i < loop.count; i++)
        rs_progress_free(&loop.variants[i]);
    free(loop.variants);
    return ok;
}
