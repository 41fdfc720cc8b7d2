#include "analysis/findings/budget.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/node_workers.h"
#include "analysis/reduce/efficiency.h"
#include "analysis/reduce/mpi_calls.h"
#include "base/memory.h"

/* Of a step's time: what a rank that was cut short may have lost to its end. */
static const double tolerable_ending = 0.05;

static double in_unfinished_call_s(const struct rs_summary *summary,
                                   const struct rs_rank_summary *rank)
{
    double finished_ns;
    rs_longest_call(&rs_scope_table(&rank->scope, &rs_call_table)->sums, summary, &finished_ns);
    return rank->scope.figures[RS_MPI_TIME_S].value -
           finished_ns * 1e-9 / (double)summary->runs_used;
}

/* A job that is still running, or met its time limit, is as telling as a whole one. */
static bool is_broken(const struct rs_summary *summary, const struct rs_step_budget *step,
                      double longest_s)
{
    for (size_t i = step->first; i < step->end; i++) {
        const struct rs_rank_summary *rank = &summary->ranks[i];
        const struct rs_rank_record *record = rank->record;
        const bool ended_well = record->mpi_library
                                    ? record->mpi_finalized
                                    : record->ending == RS_EXITED && record->exit_status == 0;
        const double lost_s = fmax(longest_s - rank->window_s, in_unfinished_call_s(summary, rank));
        if (record->world_size > (int64_t)(step->end - step->first) ||
            !record->mpi_library != !summary->ranks[step->first].record->mpi_library ||
            (record->world_size > 1 && rs_why_waiting_is_hidden(record)) ||
            (!ended_well && lost_s > tolerable_ending * longest_s))
            return true;
    }
    return false;
}

static void add_step(const struct rs_summary *summary, size_t first, struct rs_budget *budget)
{
    struct rs_step_budget *step = RS_PUSH(budget->steps, budget->step_count);
    const struct rs_rank_summary *ranks = summary->ranks;
    double longest_s = 0;
    step->first = first;
    step->end = rs_end_of_step(summary, first);
    for (size_t i = first; i < step->end; i++) {
        for (size_t run = 0; run < budget->run_count; run++)
            rs_budget_runs_of(budget, i)[run] = ranks[i].runs[run].work_s;
        longest_s = fmax(longest_s, ranks[i].window_s);
    }
    const struct rs_step_times times = rs_step_times_of(summary, NULL, step->first, step->end);
    step->communication_s = times.longest_s - times.most_work_s;
    step->broken = is_broken(summary, step, longest_s);
}

struct rs_budget rs_budget_of(const struct rs_summary *summary)
{
    const double wall_s = summary->job.figures[RS_WALL_S].value;
    struct rs_budget budget = { .rank_count = summary->rank_count ? summary->rank_count : 1,
                                .run_count = summary->rank_count ? summary->runs_used : 1,
                                .weight = 1 };
    budget.work_s = rs_alloc(budget.rank_count * budget.run_count, sizeof *budget.work_s);
    if (summary->rank_count == 0) {
        RS_PUSH(budget.steps, budget.step_count)->end = 1;
        budget.work_s[0] = fmax(wall_s, 0);
    }
    for (size_t first = 0; first < summary->rank_count;
         first = budget.steps[budget.step_count - 1].end)
        add_step(summary, first, &budget);
    const double total_s = rs_budget_total_s(&budget);
    if (total_s > wall_s)
        budget.weight = wall_s / total_s;
    return budget;
}

struct rs_budget rs_budget_copy(const struct rs_budget *budget)
{
    struct rs_budget copy = *budget;
    copy.steps = rs_alloc(budget->step_count, sizeof *copy.steps);
    copy.work_s = rs_alloc(budget->rank_count * budget->run_count, sizeof *copy.work_s);
    memcpy(copy.steps, budget->steps, budget->step_count * sizeof *copy.steps);
    memcpy(copy.work_s, budget->work_s,
           budget->rank_count * budget->run_count * sizeof *copy.work_s);
    return copy;
}

void rs_budget_free(struct rs_budget *budget)
{
    free(budget->steps);
    free(budget->work_s);
}

double *rs_budget_runs_of(const struct rs_budget *budget, size_t rank)
{
    return &budget->work_s[rank * budget->run_count];
}

double rs_budget_work_s(const struct rs_budget *budget, size_t rank)
{
    double sum_s = 0;
    for (size_t run = 0; run < budget->run_count; run++)
        sum_s += rs_budget_runs_of(budget, rank)[run];
    return sum_s / (double)budget->run_count;
}

double rs_budget_most_work_s(const struct rs_budget *budget, const struct rs_step_budget *step)
{
    double sum_s = 0;
    for (size_t run = 0; run < budget->run_count; run++) {
        double most_s = 0;
        for (size_t i = step->first; i < step->end; i++)
            most_s = fmax(most_s, rs_budget_runs_of(budget, i)[run]);
        sum_s += most_s;
    }
    return sum_s / (double)budget->run_count;
}

double rs_budget_mean_work_s(const struct rs_budget *budget, const struct rs_step_budget *step)
{
    double sum_s = 0;
    for (size_t i = step->first; i < step->end; i++)
        sum_s += rs_budget_work_s(budget, i);
    return sum_s / (double)(step->end - step->first);
}

void rs_budget_scale(struct rs_budget *budget, size_t rank, double factor)
{
    for (size_t run = 0; run < budget->run_count; run++)
        rs_budget_runs_of(budget, rank)[run] *= factor;
}

void rs_budget_shorten(struct rs_budget *budget, size_t rank, double saved_s)
{
    double *work_s = rs_budget_runs_of(budget, rank);
    for (size_t run = 0; run < budget->run_count; run++)
        work_s[run] = fmax(work_s[run] - saved_s, 0);
}

void rs_budget_level(struct rs_budget *budget, const struct rs_step_budget *step)
{
    for (size_t run = 0; run < budget->run_count; run++) {
        double sum_s = 0;
        for (size_t i = step->first; i < step->end; i++)
            sum_s += rs_budget_runs_of(budget, i)[run];
        for (size_t i = step->first; i < step->end; i++)
            rs_budget_runs_of(budget, i)[run] = sum_s / (double)(step->end - step->first);
    }
}

double rs_budget_total_s(const struct rs_budget *budget)
{
    double total_s = 0;
    for (size_t i = 0; i < budget->step_count; i++)
        total_s +=
            rs_budget_most_work_s(budget, &budget->steps[i]) + budget->steps[i].communication_s;
    return budget->weight * total_s;
}

void rs_budget_speed_up(struct rs_budget *budget, const struct rs_summary *summary, double share)
{
    double work_s = 0,
           running_s = summary->rank_count ? 0 : summary->job.figures[RS_CPU_TIME_S].value;
    for (size_t i = 0; i < budget->rank_count; i++)
        work_s += rs_budget_work_s(budget, i);
    for (size_t i = 0; i < summary->rank_count; i++)
        running_s += rs_busiest_thread_s(&summary->ranks[i]);
    const double running = running_s < work_s ? running_s / work_s : 1;
    for (size_t i = 0; i < budget->rank_count; i++)
        rs_budget_scale(budget, i, 1 - running * fmin(fmax(share, 0), 1));
}

/* The share of the run's window that is left. `lost_s` is the mean over the runs. */
static double kept_in_run(const struct rs_rank_summary *rank, size_t run, double lost_s,
                          double mean_queued_s)
{
    const struct rs_rank_run *own = &rank->runs[run];
    const double own_lost_s = mean_queued_s > 0 ? lost_s * own->queued_s / mean_queued_s : lost_s;
    return own->window_s > 0 ? fmax(1 - own_lost_s / own->window_s, 0) : 1;
}

void rs_budget_give_back(struct rs_budget *budget, const struct rs_summary *summary,
                         const double *lost_s)
{
    const double runs = (double)budget->run_count;
    double *most_lost = rs_alloc(budget->run_count, sizeof *most_lost);
    for (struct rs_step_budget *step = budget->steps; step < budget->steps + budget->step_count;
         step++) {
        for (size_t i = step->first; i < step->end && i < summary->rank_count; i++) {
            const struct rs_rank_summary *rank = &summary->ranks[i];
            double queued_s = 0;
            for (size_t run = 0; run < budget->run_count; run++)
                queued_s += rank->runs[run].queued_s / runs;
            for (size_t run = 0; run < budget->run_count; run++) {
                const double kept = kept_in_run(rank, run, lost_s[i], queued_s);
                rs_budget_runs_of(budget, i)[run] *= kept;
                most_lost[run] = fmax(most_lost[run], 1 - kept);
            }
        }
        double lost = 0;
        for (size_t run = 0; run < budget->run_count; run++) {
            lost += most_lost[run] / runs;
            most_lost[run] = 0;
        }
        step->communication_s *= 1 - lost;
    }
    free(most_lost);
}
