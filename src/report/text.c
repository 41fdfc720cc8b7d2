/* text.c - the full report as text: the headlines, then a table per scope. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "record/cpu_list.h"
#include "report/caveats.h"
#include "report/columns.h"
#include "report/conditions.h"
#include "report/mpi_text.h"
#include "report/overview.h"
#include "report/parts_text.h"
#include "report/report.h"
#include "report/spread.h"
#include "report/topdown.h"
#include "util/memory.h"

enum { MOST_TREES = 4 };

struct page {
    const struct rs_summary *summary;
    size_t most_rows;
    FILE *out;
};

static void add_energy(struct rs_table *table, const struct rs_scope *scope)
{
    const struct rs_metric_value total = scope->energy[RS_ENERGY_TOTAL];
    rs_table_number(table, "joules", rs_mark(rs_show_number(total.value), total).text);
    rs_add_figure(table, scope, "watts", RS_POWER_W, rs_show_number);
}

static void add_cpus(struct rs_table *table, const int32_t *cpus, size_t count)
{
    char *list = rs_format_ranges(cpus, count);
    rs_table_text(table, "CPUs", list);
    free(list);
}

static void print_nodes(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 1 };
    for (size_t i = 0; i < summary->node_count && i < page->most_rows; i++) {
        const struct rs_node_summary *node = &summary->nodes[i];
        rs_table_row(&table);
        rs_table_text(&table, "node", node->record->host);
        rs_table_integer(&table, "ranks", (long long)node->rank_count);
        rs_add_figure(&table, &node->scope, "wall", RS_WALL_S, rs_show_seconds);
        rs_add_figure(&table, &node->scope, "CPU", RS_CPU_TIME_S, rs_show_seconds);
        rs_add_figure(&table, &node->scope, "MPI", RS_MPI_SHARE, rs_show_percent);
        rs_add_figure(&table, &node->scope, "memory", RS_PEAK_MEMORY_BYTES, rs_show_bytes);
        add_energy(&table, &node->scope);
        rs_add_measurements(&table, summary, &node->scope);
    }
    rs_print_cut_table(&table, "Nodes", summary->node_count, page->out);
}

static void print_places(const struct page *page, bool sockets)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 2 };
    size_t total = 0;
    for (const struct rs_node_summary *node = summary->nodes;
         node < summary->nodes + summary->node_count; node++) {
        const struct rs_place_summary *places = sockets ? node->sockets : node->cores;
        const size_t count = sockets ? node->socket_count : node->core_count;
        /* A lone socket's row would repeat its node's. */
        if (sockets && count == 1)
            continue;
        total += count;
        if ((size_t)(node - summary->nodes) >= page->most_rows)
            continue;
        for (const struct rs_place_summary *place = places;
             place < places + count && table.row_count < page->most_rows; place++) {
            rs_table_row(&table);
            rs_table_text(&table, "node", node->record->host);
            rs_table_integer(&table, sockets ? "socket" : "core", place->id);
            add_cpus(&table, place->cpus, place->cpu_count);
            rs_add_figure(&table, &place->scope, "CPU", RS_CPU_TIME_S, rs_show_seconds);
            if (sockets)
                add_energy(&table, &place->scope);
            rs_add_measurements(&table, summary, &place->scope);
        }
    }
    rs_print_cut_table(&table,
                       sockets                    ? "Sockets"
                       : summary->rank_count == 0 ? "Cores"
                                                  : "Cores, with the threads that stayed on them",
                       total, page->out);
}

static void print_ranks(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 1 };
    for (size_t i = 0; i < summary->rank_count && i < page->most_rows; i++) {
        const struct rs_rank_summary *rank = &summary->ranks[i];
        rs_table_row(&table);
        rs_table_number(&table, "rank", rs_show_rank(summary, rank).text);
        rs_table_text(&table, "node", summary->nodes[rank->node].record->host);
        rs_add_figure(&table, &rank->scope, "wall", RS_WALL_S, rs_show_seconds);
        rs_add_figure(&table, &rank->scope, "CPU", RS_CPU_TIME_S, rs_show_seconds);
        rs_add_figure(&table, &rank->scope, "MPI", RS_MPI_SHARE, rs_show_percent);
        rs_add_figure(&table, &rank->scope, "memory", RS_PEAK_MEMORY_BYTES, rs_show_bytes);
        rs_add_figure(&table, &rank->scope, "faults", RS_PAGE_FAULTS, rs_show_count);
        rs_add_figure(&table, &rank->scope, "switches", RS_CONTEXT_SWITCHES, rs_show_count);
        rs_add_measurements(&table, summary, &rank->scope);
    }
    rs_print_cut_table(&table, summary->step_count > 1 ? "Ranks, as STEP.RANK" : "Ranks",
                       summary->rank_count, page->out);
}

static void add_home(struct rs_table *table, const char *heading, int32_t home)
{
    if (home < 0)
        rs_table_number(table, heading, "-");
    else
        rs_table_integer(table, heading, home);
}

static void print_threads(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 2 };
    size_t total = 0;
    for (const struct rs_rank_summary *rank = summary->ranks;
         rank < summary->ranks + summary->rank_count; rank++) {
        total += rank->thread_count;
        for (size_t i = 0; i < rank->thread_count && table.row_count < page->most_rows; i++) {
            const struct rs_thread_summary *thread = &rank->threads[i];
            rs_table_row(&table);
            rs_table_number(&table, "rank", rs_show_rank(summary, rank).text);
            rs_table_integer(&table, "thread", (long long)i);
            rs_table_text(&table, "role", rs_role_names[thread->record->role]);
            rs_table_text(&table, "program",
                          thread->record->program ? thread->record->program : "");
            add_home(&table, "socket", thread->socket);
            add_home(&table, "core", thread->core);
            add_cpus(&table, thread->cpus, thread->cpu_count);
            rs_add_figure(&table, &thread->scope, "CPU", RS_CPU_TIME_S, rs_show_seconds);
            rs_add_figure(&table, &thread->scope, "faults", RS_PAGE_FAULTS, rs_show_count);
            rs_add_figure(&table, &thread->scope, "switches", RS_CONTEXT_SWITCHES, rs_show_count);
            rs_add_measurements(&table, summary, &thread->scope);
        }
    }
    rs_print_cut_table(&table, "Threads (-: not seen to stay on one)", total, page->out);
}

static void print_metrics(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 1 };
    for (size_t i = 0; i < summary->metric_count; i++) {
        const struct rs_metric_info *info = &summary->metrics[i];
        const struct rs_metric_value value = summary->job.metrics[i];
        /* With one node, its tree says the same. */
        if (summary->node_count == 1 && rs_is_topdown(summary, i))
            continue;
        rs_table_row(&table);
        rs_table_text(&table, "metric", info->name);
        rs_table_number(&table, "job", rs_mark(rs_show_metric(info, value.value), value).text);
        rs_spread_cells(&table, summary, RS_NONE, i);
        rs_table_text(&table, "unit", info->is_share || isnan(value.value) ? "" : info->unit);
    }
    rs_table_print(&table, "Metrics", page->out);
}

static void print_counts(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    const struct rs_scope *job = &summary->job;
    struct rs_table table = { .key_columns = 1 };
    for (size_t i = 0; i < summary->events.count; i++) {
        const bool has_coverage = job->coverage && !isnan(job->counts[i].value);
        rs_table_row(&table);
        rs_table_text(&table, "event", summary->events.items[i]);
        rs_table_number(&table, "job",
                        rs_mark(rs_show_count(job->counts[i].value), job->counts[i]).text);
        rs_table_number(&table, "coverage",
                        has_coverage ? rs_show_percent(job->coverage[i]).text : "");
    }
    rs_table_print(&table, "Counts", page->out);
}

static void print_runs(const struct page *page)
{
    const struct rs_summary *summary = page->summary;
    struct rs_table table = { .key_columns = 1 };
    /* For mere repeats, the table of what each run cost says enough. */
    if (summary->run_count < 2 || summary->planned_runs < 2)
        return;
    for (const struct rs_run_summary *run = summary->runs; run < summary->runs + summary->run_count;
         run++) {
        rs_table_row(&table);
        rs_table_integer(&table, "run", run->number);
        rs_table_number(&table, "wall", rs_show_seconds(run->wall_s).text);

        rs_table_number(&table, "cycles", rs_show_count(run->cycles).text);
        rs_table_number(&table, "instructions", rs_show_count(run->instructions).text);
        rs_table_text(&table, "", run->used ? "" : "left out");
    }
    rs_table_row(&table);
    rs_table_number(&table, "run", "drift");
    rs_table_number(&table, "wall", rs_show_percent(summary->drift.wall_s).text);

    rs_table_number(&table, "cycles", rs_show_percent(summary->drift.cycles).text);
    rs_table_number(&table, "instructions", rs_show_percent(summary->drift.instructions).text);
    rs_table_text(&table, "", "");
    rs_table_print(&table, "Drift between the runs that were joined", page->out);
}

void rs_report_text(const struct rs_summary *summary, bool all, FILE *out)
{
    const struct page page = { summary, all ? SIZE_MAX : RS_TEXT_ROWS, out };
    rs_print_headlines(summary, out);
    rs_print_warnings(summary, page.most_rows, out);
    for (size_t i = 0; i < summary->node_count && (all || i < MOST_TREES); i++)
        rs_topdown_draw(summary, i, out);
    if (!all && summary->node_count > MOST_TREES &&
        rs_summary_metric(summary, "retiring") != RS_NONE)
        fprintf(out, "  and %zu more nodes; --all shows them\n", summary->node_count - MOST_TREES);
    rs_print_efficiencies(summary, page.most_rows, out);
    print_metrics(&page);
    print_counts(&page);
    rs_print_phases(summary, out);
    if (summary->rank_count > 0)
        print_nodes(&page);
    print_places(&page, true);
    /* Without SMT, a core's row would repeat its thread's. */
    if (all || summary->rank_count == 0 || summary->nodes[0].record->smt)
        print_places(&page, false);
    rs_print_conditions(summary, out);
    print_ranks(&page);
    print_threads(&page);
    rs_print_mpi_tables(summary, page.most_rows, out);
    rs_print_regions(summary, RS_PART_OPENMP, page.most_rows, out);
    rs_print_regions(summary, RS_PART_NAMED, page.most_rows, out);
    print_runs(&page);
    rs_print_estimates(summary, page.most_rows, out);
    rs_print_missing(summary, page.most_rows, out);
}
