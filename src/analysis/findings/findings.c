#include "analysis/findings/findings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "base/memory.h"

/* A shorter run says more about starting than about the program. */
static const double shortest_s = 0.5;
static const double much_unseen = 1.0 / 3, least_unseen_s = 5;

/* Causes stand before their symptoms, since the first to claim a second keeps it. */
static void (*const rules[])(struct rs_rule_context *) = {
    rs_find_stacking,
    rs_find_busy_nodes,
    rs_find_smt_contention,
    rs_find_slow_nodes,
    rs_find_unbound_threads,
    rs_find_ranks_across_sockets,
    rs_find_io,
    rs_find_idling,
    rs_find_imbalance,
    rs_find_waiting_in_turn,
    rs_find_waiting_before_the_end,
    rs_find_communication,
    rs_find_openmp_waits,
    rs_find_bottleneck,
    rs_find_scalar_arithmetic,
    rs_find_idle_gpus,
    rs_find_drift,
    rs_find_unused_cores,
};

/* Its share of the time, or else of the energy; 0 if neither is known. */
static double weight_of(const struct rs_summary *summary, const struct rs_finding *finding)
{
    const double energy_share = finding->energy_j / summary->job.energy[RS_ENERGY_TOTAL].value;
    return fmax(isnan(finding->share) ? energy_share : finding->share, 0);
}

/* Equals keep the order of the rules. */
static void put_costliest_first(const struct rs_summary *summary, struct rs_findings *found)
{
    for (size_t i = 1; i < found->count; i++) {
        const struct rs_finding finding = found->items[i];
        size_t place = i;
        for (; place > 0 &&
               weight_of(summary, &found->items[place - 1]) < weight_of(summary, &finding);
             place--)
            found->items[place] = found->items[place - 1];
        found->items[place] = finding;
    }
}

/* No rule sees this time, so silence must not be taken for an all-clear. */
static void note_unseen_time(struct rs_rule_context *context)
{
    const struct rs_summary *summary = context->summary;
    const double wall_s =
        fmax(summary->job.figures[RS_WALL_S].value, summary->job.figures[RS_COMMAND_S].value);
    if (summary->rank_count == 0)
        return;
    if (wall_s - context->measured_s >= fmax(much_unseen * wall_s, least_unseen_s))
        rs_add_unchecked(
            context,
            rs_format("Only %s of the %s were judged. The rest went to starting and ending "
                      "the program and MPI, or to other commands of a script.",
                      rs_show_seconds(context->measured_s).text, rs_show_seconds(wall_s).text));
}

static void apply_rules(struct rs_rule_context *context)
{
    bool lacked_cpus = false, broken = false;
    for (size_t i = 0; i < RS_COUNT(rules); i++)
        rules[i](context);
    for (size_t i = 0; i < context->budget.step_count; i++) {
        const struct rs_step_budget *step = &context->budget.steps[i];
        const bool parallel =
            step->end - step->first > 1 || (context->summary->rank_count > 0 &&
                                            context->summary->ranks[step->first].team.uses_openmp);
        lacked_cpus = lacked_cpus || (parallel && rs_lacked_cpus(step));
        broken = broken || step->broken;
    }
    if (lacked_cpus)
        rs_add_unchecked(context, rs_strdup("Threads lacked CPUs, which can hide other causes of "
                                            "waiting. Mend that, and measure again."));
    if (broken)
        rs_add_unchecked(context,
                         rs_strdup("Waiting in MPI and OpenMP was not judged, since ranks "
                                   "are missing or not fully measured, ended early or hung."));
    else
        note_unseen_time(context);
}

struct rs_findings rs_findings_of(const struct rs_summary *summary)
{
    /* The rules need ranks' threads and calls, so imported ranks are judged as their sum. */
    struct rs_summary summed = *summary;
    summed.rank_count = summed.step_count = 0;
    summary = rs_has_threads(summary) ? summary : &summed;
    struct rs_rule_context context = { .summary = summary, .budget = rs_budget_of(summary) };
    context.blocked_s = rs_alloc(summary->rank_count, sizeof *context.blocked_s);
    context.measured_s = rs_budget_total_s(&context.budget);
    /* Imported counts may come with no time at all. */
    const bool timed = summary->rank_count > 0 || context.measured_s > 0;
    if (timed && context.measured_s < shortest_s)
        rs_add_unchecked(&context, rs_format("The job worked for only %s, too short to judge.",
                                             rs_show_seconds(context.measured_s).text));
    else
        apply_rules(&context);
    rs_find_memory_growth(&context);
    put_costliest_first(summary, &context.found);
    rs_budget_free(&context.budget);
    free(context.blocked_s);
    return context.found;
}

void rs_findings_free(struct rs_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].title);
        free(findings->items[i].evidence);
        free(findings->items[i].advice);
        free(findings->items[i].command);
    }
    free(findings->items);
    rs_strings_free(&findings->unchecked);
}
