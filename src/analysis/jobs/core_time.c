#include "analysis/jobs/core_time.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/node_workers.h"
#include "analysis/reduce/allocation.h"
#include "analysis/reduce/rank_run.h"
#include "analysis/reduce/span.h"
#include "base/cpu_list.h"
#include "base/memory.h"
#include "record/rank_spill.h"

/* Threads outside the OpenMP team have no account of their waiting, but for MPI and files. */
static double computing_s(const struct rs_rank_record *rank, const struct rs_rank_run *run)
{
    double team_cpu_s = 0, others_s = 0;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const double cpu_s = (double)thread->usage.cpu_ns * 1e-9;
        if (thread->role == RS_ROLE_MAIN ||
            (thread->role == RS_ROLE_OPENMP && !run->team.why_unknown))
            team_cpu_s += cpu_s;
        else if (thread->role != RS_ROLE_MPI)
            others_s += fmax(
                cpu_s -
                    ((double)thread->mpi_ns + (double)thread->io.ns * run->habits.io_on_cpu) * 1e-9,
                0);
    }
    const double team_s = run->use.seconds[RS_USE_COMPUTE] * run->habits.threads;
    return (run->cpu_time_is_stale ? team_s : fmin(team_s, team_cpu_s)) + others_s;
}

/* False if a thread's are not known. */
static bool add_allowed_cpus(const struct rs_rank_record *rank, struct rs_cpu_mask *cpus)
{
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        if (!thread->allowed)
            return false;
        rs_cpu_list_parse(thread->allowed, cpus);
        for (size_t i = 0; i < thread->visit_count; i++)
            rs_cpu_mask_add(cpus, thread->visits[i].cpu);
    }
    return true;
}

static void add_node(const struct rs_summary *summary, const struct rs_layout *run,
                     const struct rs_placed_node *node, struct rs_core_time *sum)
{
    struct rs_cpu_mask cpus = { 0 };
    bool knows_cpus = true;
    double node_s = 0, threads_s = 0;
    for (size_t i = 0; i < node->rank_count; i++) {
        const struct rs_placed_rank *rank = &run->ranks[node->ranks[i]];
        rs_rank_fetch(summary->results->spill, rank->data);
        const struct rs_rank_run times = rs_rank_run_of(rank->data, rs_record_span_s(rank->record));
        const double own_s = computing_s(rank->data, &times);
        knows_cpus = knows_cpus && add_allowed_cpus(rank->data, &cpus);
        rs_rank_put_back(rank->data);
        if (times.idle_is_unknown)
            sum->computing = NAN;
        node_s += own_s;
        threads_s += fmax(times.wall_s * times.habits.threads, own_s);
    }
    for (size_t i = 0; i < node->record_count; i++) {
        const double start_s = (double)node->records[i]->start_unix_ns * 1e-9;
        rs_periods_add(&sum->busy, start_s, start_s + (double)node->records[i]->wall_ns * 1e-9);
    }
    /* Two hardware threads of a core use it only once. */
    const double cores = (double)rs_core_count(node->records[0], knows_cpus ? &cpus : NULL),
                 most_s = cores > 0 ? cores * rs_node_span_s(node) : INFINITY;
    sum->computing += fmin(node_s, most_s);
    sum->held += fmin(threads_s, most_s);
}

static bool lacks_ranks(const struct rs_layout *run)
{
    for (size_t first = 0, end = 0; first < run->rank_count; first = end) {
        while (end < run->rank_count && run->ranks[end].step == run->ranks[first].step)
            end++;
        if (run->ranks[first].data->world_size > (int64_t)(end - first))
            return true;
    }
    return false;
}

struct rs_core_time rs_core_time_of_run(const struct rs_summary *summary,
                                        const struct rs_run_summary *run)
{
    const struct rs_layout *layout = run->layout;
    const struct rs_run_allocation allocation = rs_allocation_of_run(layout);
    struct rs_core_time sum = { .own_share = 1 };
    for (size_t i = 0; i < layout->node_count; i++)
        add_node(summary, layout, &layout->nodes[i], &sum);
    rs_periods_join(&sum.busy);
    if (allocation.job && allocation.cores > 0) {
        sum.job = allocation.job_key;
        sum.held = allocation.cores * run->span_s;
        sum.held_is_least = allocation.cores_is_least;
        if (sum.held_is_least)
            sum.held = fmax(sum.held, sum.computing);
    }
    if (lacks_ranks(layout))
        sum.computing = NAN;
    if (sum.computing > sum.held)
        sum.computing = sum.held;
    return sum;
}

static int by_job(const void *left, const void *right)
{
    const struct rs_core_time *a = left, *b = right;
    if (!a->job || !b->job)
        return RS_ORDER(!a->job, !b->job);
    return a->owner != b->owner ? RS_ORDER(a->owner, b->owner) : strcmp(a->job, b->job);
}

static void find_own_shares(struct rs_core_time *parts, size_t count)
{
    const double rounding = 1e-3;
    const struct rs_periods **all = rs_alloc(count, sizeof(struct rs_periods *));
    double *own_s = rs_alloc(count, sizeof *own_s);
    for (size_t i = 0; i < count; i++)
        all[i] = &parts[i].busy;
    rs_periods_divide(all, count, own_s);
    for (size_t i = 0; i < count; i++) {
        const double share = own_s[i] / rs_periods_length_s(all[i]);
        parts[i].own_share = share < 1 - rounding ? share : 1;
    }
    free(own_s);
    free(all);
}

static void share(struct rs_core_time *parts, size_t count)
{
    double held = 0, computing = 0;
    find_own_shares(parts, count);
    for (const struct rs_core_time *part = parts; part < parts + count; part++) {
        held += part->own_share < 1 ? part->own_share * part->held : 0;
        computing += part->own_share < 1 ? fmax(part->computing, 0) : 0;
    }
    for (struct rs_core_time *part = parts; held > 0 && part < parts + count; part++) {
        if (part->own_share == 1)
            continue;
        part->computing *= fmin(held / computing, 1);
        part->held = fmax(part->computing, 0) +
                     fmax(held - computing, 0) * part->own_share * part->held / held;
    }
}

void rs_share_allocations(struct rs_core_time *parts, size_t count)
{
    rs_sort(parts, count, sizeof *parts, by_job);
    for (size_t first = 0, end = 1; first < count && parts[first].job; first = end++) {
        while (end < count && by_job(&parts[first], &parts[end]) == 0)
            end++;
        if (end - first > 1)
            share(parts + first, end - first);
    }
}
