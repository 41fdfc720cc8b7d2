#include "analysis/reduce/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/reduce/detail.h"
#include "analysis/reduce/drift.h"
#include "analysis/reduce/energy.h"
#include "analysis/reduce/node.h"
#include "analysis/reduce/region_energy.h"
#include "analysis/reduce/run_validation.h"
#include "analysis/reduce/span.h"
#include "analysis/reduce/summed_table.h"
#include "base/memory.h"
#include "record/rank_spill.h"
#include "record/workers.h"

size_t rs_summary_metric(const struct rs_summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->metric_count; i++)
        if (strcmp(summary->metrics[i].name, name) == 0)
            return i;
    return RS_NONE;
}

const struct rs_rank_summary *rs_main_rank(const struct rs_summary *summary, const bool *chosen)
{
    const struct rs_rank_summary *found = NULL, *first_of_step = NULL;
    double longest_s = 0;
    for (size_t i = 0; i < summary->rank_count; i++) {
        const struct rs_rank_summary *rank = &summary->ranks[i];
        if (chosen && !chosen[i])
            continue;
        if (!first_of_step || first_of_step->step != rank->step)
            first_of_step = rank;
        if (!found || rank->window_s > longest_s) {
            found = first_of_step;
            longest_s = rank->window_s;
        }
    }
    return found;
}

size_t rs_end_of_step(const struct rs_summary *summary, size_t first)
{
    size_t end = first;
    while (end < summary->rank_count && summary->ranks[end].step == summary->ranks[first].step)
        end++;
    return end;
}

double rs_command_s(const struct rs_run_summary *run)
{
    return run->layout->rank_count > 0 && !run->layout->ranks->data->is_imported ? run->wall_s
                                                                                 : NAN;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rs_rank_summary *a = left, *b = right;
    return a->step != b->step ? RS_ORDER(a->step, b->step) : RS_ORDER(a->rank, b->rank);
}

size_t rs_summary_rank(const struct rs_summary *summary, int32_t step, int32_t rank)
{
    const struct rs_rank_summary wanted = { .step = step, .rank = rank };
    const struct rs_rank_summary *found =
        bsearch(&wanted, summary->ranks, summary->rank_count, sizeof wanted, compare_ranks);
    return found ? (size_t)(found - summary->ranks) : RS_NONE;
}

static void keep_anchors(struct rs_summary *summary, const struct rs_job_sums *job)
{
    size_t used = 0;
    for (struct rs_run_summary *run = summary->runs; run < summary->runs + summary->run_count;
         run++) {
        if (!run->used)
            continue;
        run->cycles = job->anchors[used][0];
        run->instructions = job->anchors[used++][1];
    }
}

struct node_stream {
    const struct rs_layout *runs;
    struct rs_summary *summary;
    struct rs_job_sums *job;
    bool job_only;
};

/* Only here are threads' raw counts in memory: one node's, in all runs. Nodes are added in order,
 * since that decides the rounding of sums. */
static void stream_node(struct rs_workers *workers, size_t node, void *context)
{
    const struct node_stream *stream = context;
    const struct rs_layout *runs = stream->runs;
    struct rs_summary *summary = stream->summary;
    const struct rs_placed_node *placed = &runs[0].nodes[node];
    const bool in_detail = node < summary->detailed_nodes || summary->on_demand;
    const enum rs_depth depth = stream->job_only ? RS_FOR_THE_JOB
                                : in_detail      ? RS_IN_DETAIL
                                                 : RS_DOWN_TO_RANKS;
    for (size_t run = 0; run < summary->runs_used; run++)
        for (size_t i = 0; i < placed->rank_count; i++)
            rs_rank_fetch(summary->results->spill, runs[run].ranks[placed->ranks[i]].data);
    struct rs_reduced_node *reduced = rs_reduce_node(runs, node, depth, summary);
    rs_begin_turn(workers, node);
    rs_add_node_to_job(reduced, stream->job);
    rs_end_turn(workers);
    if (!stream->job_only)
        rs_settle_node(summary, node, placed);
    for (size_t i = 0; i < placed->rank_count; i++) {
        if (stream->job_only)
            rs_rank_summary_free(&summary->ranks[placed->ranks[i]]);
        for (size_t run = 0; run < summary->runs_used; run++)
            rs_rank_put_back(runs[run].ranks[placed->ranks[i]].data);
    }
}

/* As many as the job is worth, and as keep the nodes in memory small. Sizes are as spilled. */
static size_t helpers_for(const struct rs_layout *runs, size_t run_count)
{
    const uint64_t bytes_per_helper = 256 << 10, most_in_memory = 16 << 20;
    uint64_t bytes = 1;
    for (size_t run = 0; run < run_count; run++)
        for (size_t i = 0; i < runs[run].rank_count; i++)
            bytes += runs[run].ranks[i].data->spilled.size;
    const uint64_t worth = bytes / bytes_per_helper,
                   fitting = most_in_memory * runs[0].node_count / bytes;
    return worth < fitting ? worth : fitting;
}

static void set_spans(struct rs_run_summary *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        runs[i].span_s = rs_job_span_s(runs[i].layout, runs[i].wall_s);
        runs[i].metered_s = rs_job_metered_s(runs[i].layout, runs[i].wall_s);
    }
}

static double mean_command_s(const struct rs_summary *summary)
{
    double sum_s = 0;
    for (size_t i = 0; i < summary->run_count; i++)
        sum_s += summary->runs[i].used ? rs_command_s(&summary->runs[i]) : 0;
    return sum_s / (double)summary->runs_used;
}

static void reduce_job(const struct rs_layout *runs, bool job_only, struct rs_summary *summary)
{
    struct rs_job_sums job = { .totals = rs_alloc(summary->events.count, sizeof *job.totals),
                               .extent = { .kind = RS_SCOPE_JOB },
                               .anchors = rs_alloc(summary->runs_used, sizeof *job.anchors) };
    for (size_t e = 0; e < summary->events.count; e++)
        job.totals[e].coverage = 1;
    summary->node_count = runs[0].node_count;
    summary->rank_count = runs[0].rank_count;
    summary->step_count = runs[0].step_count;
    summary->nodes = rs_alloc(summary->node_count, sizeof *summary->nodes);
    summary->ranks = rs_alloc(summary->rank_count, sizeof *summary->ranks);
    summary->rank_runs =
        rs_alloc(summary->rank_count * summary->runs_used, sizeof *summary->rank_runs);
    rs_work_on_all(summary->node_count, helpers_for(runs, summary->runs_used), stream_node,
                   &(struct node_stream){ runs, summary, &job, job_only });

    struct rs_scope *scope = &summary->job;
    rs_scope_clear(scope);
    keep_anchors(summary, &job);
    job.extent.wall_s = rs_compare_runs(summary);
    scope->figures[RS_COMMAND_S].value = mean_command_s(summary);
    rs_scope_set_usage(scope, &job.usage, summary->runs_used);
    rs_scope_evaluate(scope, summary, summary->node_types->common, job.totals, &job.extent);
    rs_scope_estimate_smt(scope, summary, job.smt);
    rs_scope_set_rank_figures(scope, summary, NULL, summary->rank_count);
    rs_finish_job_tables(&job.tables, summary);
    rs_set_region_energy(runs, summary);
    rs_marker_errors_warn(&job.marker_errors, summary);
    rs_sum_job_energy(summary);
    free(job.anchors);
    free(job.totals);
}

static void list_if_missing(struct rs_summary *summary, const char *what, const char *where,
                            struct rs_metric_value value)
{
    if (isnan(value.value) && value.note)
        *RS_PUSH(summary->missing, summary->missing_count) =
            (struct rs_missing){ what, where, value.note };
}

static void list_missing(struct rs_summary *summary)
{
    for (const struct rs_node_summary *node = summary->nodes;
         node < summary->nodes + summary->node_count; node++) {
        const struct rs_scope *scope = &node->scope;
        const char *where = node->record->host;
        for (size_t i = 0; i < summary->metric_count; i++)
            list_if_missing(summary, summary->metrics[i].name, where, scope->metrics[i]);
        for (size_t i = 0; i < summary->events.count; i++)
            list_if_missing(summary, summary->events.items[i], where, scope->counts[i]);
        for (size_t i = 0; i < RS_FIGURE_COUNT; i++)
            list_if_missing(summary, rs_figures[i].name, where, scope->figures[i]);
        list_if_missing(summary, "energy", where, scope->energy[RS_ENERGY_TOTAL]);
    }
    for (size_t i = 0; i < summary->metric_count; i++) {
        bool on_every_node = true;
        for (size_t n = 0; n < summary->node_count; n++)
            on_every_node = on_every_node && !isnan(summary->nodes[n].scope.metrics[i].value);
        if (on_every_node)
            list_if_missing(summary, summary->metrics[i].name, "job", summary->job.metrics[i]);
    }
    rs_list_missing_region_energy(summary);
    list_if_missing(summary, "profile", "job",
                    (struct rs_metric_value){
                        NAN, rs_scope_table(&summary->job, &rs_function_table)->sums.missing });
    list_if_missing(summary, "mpi bytes", "job",
                    (struct rs_metric_value){
                        NAN, rs_scope_table(&summary->job, &rs_call_table)->sums.missing });
}

static bool refuse_empty(const struct rs_summary *summary, struct rs_error *err)
{
    const char *directory = summary->results->directory;
    const int32_t warmup_status =
        summary->warmup_count > 0 ? summary->warmups[summary->warmup_count - 1].exit_status : 0;
    if (summary->warnings.count == 0 && warmup_status > 0)
        return rs_fail(err, "%s holds no measurement: its warm-up exited with status %d", directory,
                       warmup_status);
    if (summary->warnings.count == 0)
        return rs_fail(err, "%s holds no measurement yet", directory);
    char *reasons = rs_strings_join(&summary->warnings, "; ");
    rs_error_set(err, false, 0, "%s holds no measurement: %s", directory, reasons);
    free(reasons);
    return false;
}

static void make_layouts(struct rs_results *results, struct rs_summary *summary)
{
    struct rs_layout *layouts = summary->layouts =
        rs_alloc(results->run_count + results->warmup_count, sizeof *layouts);
    for (size_t i = 0; i < results->run_count; i++)
        rs_layout_make(&results->runs[i], layouts++);
    for (size_t i = 0; i < results->warmup_count; i++)
        rs_layout_make(&results->warmups[i], layouts++);
}

bool rs_summarize(struct rs_results *results, size_t detailed_nodes, struct rs_summary *out,
                  struct rs_error *err)
{
    struct rs_summary summary = { .results = results, .detailed_nodes = detailed_nodes };
    struct rs_layout *used = rs_alloc(results->run_count, sizeof *used);
    summary.keeps_large_tables = detailed_nodes == RS_ALL_ON_DEMAND;
    if (detailed_nodes == RS_DETAIL_ON_DEMAND || summary.keeps_large_tables) {
        summary.detailed_nodes = RS_NODES_AT_HAND;
        summary.on_demand = rs_on_demand_make();
    }
    make_layouts(results, &summary);
    rs_judge_runs(summary.layouts, &summary);
    set_spans(summary.runs, summary.run_count);
    set_spans(summary.warmups, summary.warmup_count);
    for (size_t i = 0, count = 0; i < results->run_count; i++)
        if (summary.runs[i].used)
            used[count++] = summary.layouts[i];
    const bool ok = summary.runs_used > 0
                        ? rs_node_types_make(used, summary.runs_used, &summary, err)
                        : refuse_empty(&summary, err);
    if (ok) {
        reduce_job(used, false, &summary);
        list_missing(&summary);
        *out = summary;
    } else {
        rs_summary_free(&summary);
    }
    free(used);
    return ok;
}

/* What reduce_job makes. */
static void free_reduced(struct rs_summary *summary)
{
    for (size_t i = 0; i < summary->node_count; i++)
        rs_node_summary_free(&summary->nodes[i]);
    for (size_t i = 0; i < summary->rank_count; i++)
        rs_rank_summary_free(&summary->ranks[i]);
    free(summary->nodes);
    free(summary->ranks);
    free(summary->rank_runs);
    rs_scope_free(&summary->job);
    rs_strings_free(&summary->warnings);
}

void rs_summary_of_runs(const struct rs_summary *summary, size_t first, size_t count, bool job_only,
                        struct rs_summary *part)
{
    *part = *summary;
    part->warnings = (struct rs_strings){ 0 };
    part->run_count = part->runs_used = count;
    part->runs = rs_alloc(count, sizeof *part->runs);
    memcpy(part->runs, summary->runs + first, count * sizeof *part->runs);
    reduce_job(summary->layouts + first, job_only, part);
}

void rs_summary_of_runs_free(struct rs_summary *part)
{
    free_reduced(part);
    free(part->runs);
}

void rs_summary_free(struct rs_summary *summary)
{
    free_reduced(summary);
    for (size_t i = 0; i < summary->run_count + summary->warmup_count; i++)
        rs_layout_free(&summary->layouts[i]);
    free(summary->layouts);
    free(summary->runs);
    free(summary->warmups);
    free(summary->metrics);
    free(summary->missing);
    rs_strings_free(&summary->events);
    rs_node_types_free(summary->node_types);
    rs_on_demand_free(summary->on_demand);
}
