#include "analysis/reduce/efficiency.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/reduce/counter_sums.h"
#include "analysis/reduce/overlap.h"
#include "analysis/reduce/rank_run.h"
#include "analysis/reduce/time_slices.h"
#include "base/memory.h"

/* An imbalance belongs to certain ranks if their means over the runs still show this much of it. */
static const double steady_share = 2.0 / 3;

static const struct rs_rank_summary *rank_at(const struct rs_summary *summary, const size_t *ranks,
                                             size_t index)
{
    return &summary->ranks[ranks ? ranks[index] : index];
}

struct rs_step_times rs_step_times_of(const struct rs_summary *summary, const size_t *ranks,
                                      size_t first, size_t end)
{
    const double runs = (double)summary->runs_used;
    struct rs_step_times step = { .slowest = rank_at(summary, ranks, first) };
    for (size_t run = 0; run < summary->runs_used; run++) {
        double most_s = 0, longest_s = 0;
        for (size_t i = first; i < end; i++) {
            const struct rs_rank_run *own = &rank_at(summary, ranks, i)->runs[run];
            step.mean_work_s += own->work_s / runs / (double)(end - first);
            most_s = fmax(most_s, own->work_s);
            longest_s = fmax(longest_s, own->window_s);
        }
        step.most_work_s += most_s / runs;
        step.longest_s += longest_s / runs;
    }
    for (size_t i = first; i < end; i++)
        if (rs_rank_work_s(rank_at(summary, ranks, i)) > rs_rank_work_s(step.slowest))
            step.slowest = rank_at(summary, ranks, i);
    if (summary->runs_used > 1 && rs_rank_work_s(step.slowest) - step.mean_work_s <
                                      steady_share * (step.most_work_s - step.mean_work_s))
        step.slowest = NULL;
    return step;
}

/* Steps add up, whether or not they ran side by side. */
struct sums {
    double mpi_s, mpi_window_s;
    const char *mpi_note, *io_note, *why_no_idle_time;
    double mean_work_s, most_work_s, longest_s, offered_s;
    struct rs_team_times team;
    struct rs_time_use use;
    unsigned uses;
    bool off_cpu_may_be_more;
    const char *why_idle_is_estimated, *why_no_off_cpu;
};

static void add_step(struct sums *sums, const struct rs_summary *summary, const size_t *ranks,
                     size_t first, size_t end)
{
    const struct rs_step_times step = rs_step_times_of(summary, ranks, first, end);
    sums->mean_work_s += step.mean_work_s;
    sums->most_work_s += step.most_work_s;
    sums->longest_s += step.longest_s;
    for (size_t i = first; i < end; i++) {
        const struct rs_rank_summary *rank = rank_at(summary, ranks, i);
        const struct rs_metric_value mpi = rank->scope.figures[RS_MPI_TIME_S],
                                     idle = rank->scope.figures[RS_IDLE_TIME_S];
        sums->offered_s += step.longest_s * rank->team.threads;
        rs_team_times_add(&sums->team, 1, &rank->team);
        rs_time_use_add(&sums->use, 1, &rank->use);
        /* A rank with no thread has no such figure. Its list of threads may be freed by now. */
        sums->uses |= !isnan(idle.value) || idle.note ? rs_uses_of(rank->runs) : 0;
        if (isnan(rank->scope.figures[RS_OFF_CPU_SHARE].value))
            sums->why_no_off_cpu = rank->scope.figures[RS_OFF_CPU_SHARE].note;
        for (size_t run = 0; run < summary->runs_used; run++)
            sums->off_cpu_may_be_more |= rank->runs[run].idle_is_estimated;
        if (idle.note)
            *(isnan(idle.value) ? &sums->why_no_idle_time : &sums->why_idle_is_estimated) =
                idle.note;
        if (!sums->io_note)
            sums->io_note = rank->scope.figures[RS_IO_SHARE].note;
        if (!sums->mpi_note)
            sums->mpi_note = mpi.note;
        if (isnan(mpi.value))
            continue;
        sums->mpi_s += mpi.value;
        sums->mpi_window_s += rank->window_s;
    }
}

static double peak_memory_in_run(const struct rs_summary *summary, const size_t *ranks,
                                 size_t count, size_t run)
{
    struct rs_overlap steps = { 0 };
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct rs_rank_summary *leader = rank_at(summary, ranks, first);
        double bytes = 0;
        for (; end < count && rank_at(summary, ranks, end)->step == leader->step; end++)
            bytes += (double)rank_at(summary, ranks, end)
                         ->runs[run]
                         .record->figures[RS_PEAK_MEMORY_BYTES];
        rs_overlap_add(&steps, &leader->runs[run], bytes);
    }
    return rs_overlap_most(&steps);
}

static void set_share(struct rs_metric_value *figure, double part, double whole,
                      const char *why_unknown)
{
    if (why_unknown)
        *figure = (struct rs_metric_value){ NAN, why_unknown };
    else if (whole > 0)
        figure->value = fmin(fmax(part / whole, 0), 1);
}

/* MPI's share is of the window, and is set apart. */
static void set_time_use(struct rs_metric_value *figures, const struct sums *sums)
{
    static const enum rs_figure from_cpu_time[] = { RS_COMPUTE_TIME_S, RS_COMPUTE_SHARE,
                                                    RS_IDLE_TIME_S, RS_IDLE_SHARE };
    static const enum rs_figure from_gpu[] = { RS_GPU_WAIT_S, RS_GPU_WAIT_SHARE, RS_GPU_TIME_S };
    set_share(&figures[RS_OFF_CPU_SHARE], sums->team.off_cpu_s, sums->offered_s,
              sums->why_no_off_cpu);
    if (!sums->why_no_off_cpu && sums->off_cpu_may_be_more)
        figures[RS_OFF_CPU_SHARE].note =
            "at least: time off the CPU is taken to be inside MPI, as far as it can be";
    rs_set_time_figures(figures, &sums->use, sums->uses & ~(1U << RS_USE_MPI));
    for (size_t i = 0; i < RS_COUNT(from_cpu_time); i++) {
        struct rs_metric_value *figure = &figures[from_cpu_time[i]];
        if (sums->why_no_idle_time)
            *figure = (struct rs_metric_value){ NAN, sums->why_no_idle_time };
        else if (!isnan(figure->value))
            figure->note = sums->why_idle_is_estimated;
    }
    if (sums->io_note && !isnan(figures[RS_IO_SHARE].value))
        figures[RS_IO_TIME_S].note = figures[RS_IO_SHARE].note = sums->io_note;
    for (size_t i = 0; i < RS_COUNT(from_gpu); i++)
        if (!isnan(figures[from_gpu[i]].value))
            figures[from_gpu[i]].note = rs_gpu_table.why_estimated;
}

static const char why_mpi_is_uncounted[] =
    "ranks ran in MPI's libraries by calls that are not counted, as through dlsym, so waiting "
    "there passes for computing";

static const char why_mpi_is_unseen[] =
    "a rank ran what was not measurable, so any waiting in MPI there passes for computing";

const char *rs_why_waiting_is_hidden(const struct rs_rank_record *rank)
{
    if (rank->has_uncounted_mpi)
        return why_mpi_is_uncounted;
    return !rank->mpi_library && rank->rank != RS_NO_RANK &&
                   (rank->why_unmeasured || strstr(rank->program, RS_NOT_MEASURABLE))
               ? why_mpi_is_unseen
               : NULL;
}

static const enum rs_figure from_mpi_time[] = {
    RS_MPI_TIME_S,          RS_MPI_SHARE,      RS_IMBALANCE,
    RS_PARALLEL_EFFICIENCY, RS_LOAD_BALANCE,   RS_COMMUNICATION_EFFICIENCY,
    RS_OPENMP_SERIAL,       RS_IDLE_TIME_S,    RS_IDLE_SHARE,
    RS_OFF_CPU_SHARE,       RS_COMPUTE_TIME_S, RS_COMPUTE_SHARE,
};

static void mark_if_from_mpi_time(struct rs_metric_value *figures, const char *note)
{
    for (size_t i = 0; i < RS_COUNT(from_mpi_time); i++)
        if (note && !isnan(figures[from_mpi_time[i]].value))
            figures[from_mpi_time[i]].note = note;
}

static struct rs_metric_value stored_figure(const struct rs_rank_record *rank,
                                            enum rs_figure figure)
{
    const double value = (double)rank->figures[figure] * rs_unit_scale(rs_figures[figure].unit);
    if (figure != RS_PEAK_MEMORY_BYTES)
        return (struct rs_metric_value){ value, NULL };
    if (value == 0)
        return (struct rs_metric_value){ NAN, "the rank was never sampled" };
    return (struct rs_metric_value){
        value, rank->ending == RS_KILLED ? "the rank died; this is from its last sample"
               : rank->why_unmeasured    ? "at least: some of a rank's work was not measurable"
               : rank->peak_memory_is_least
                   ? "at least: processes had peaks too short to tell whether they came together"
                   : NULL
    };
}

/* One that no run has is of a release that did not store it. */
static void set_stored_figures(struct rs_rank_summary *rank, size_t run_count)
{
    for (size_t i = 0; i < RS_FIGURE_COUNT; i++) {
        struct rs_metric_value mean = { 0 };
        for (size_t run = 0; rs_figures[i].stored && run < run_count; run++)
            rs_value_add(&mean, 1 / (double)run_count, stored_figure(rank->runs[run].record, i));
        if (mean.value != 0)
            rank->scope.figures[i] = mean;
    }
}

static void sum_stored_figures(struct rs_metric_value *sums, const struct rs_metric_value *own)
{
    for (size_t i = 0; i < RS_FIGURE_COUNT; i++) {
        if (rs_figures[i].stored && (!isnan(own[i].value) || own[i].note)) {
            sums[i].value = isnan(sums[i].value) && !sums[i].note ? 0 : sums[i].value;
            rs_value_add(&sums[i], 1, own[i]);
        }
    }
}

void rs_rank_set_figures(struct rs_rank_summary *rank, size_t run_count)
{
    if (rank->record->is_imported)
        return;
    set_stored_figures(rank, run_count);
    struct rs_metric_value *figures = rank->scope.figures;
    struct sums sums = { .offered_s = rank->window_s * rank->team.threads,
                         .team = rank->team,
                         .use = rank->use };
    const char *mpi_note = NULL;
    double mpi_s = 0;
    for (size_t run = 0; run < run_count; run++) {
        mpi_s += rank->runs[run].mpi_s / (double)run_count;
        sums.uses |= rs_uses_of(&rank->runs[run]);
        sums.off_cpu_may_be_more |= rank->runs[run].idle_is_estimated;
        if (rank->runs[run].idle_is_estimated)
            sums.why_idle_is_estimated = rs_why_idle_is_estimated;
        if (rank->runs[run].io_cpu_is_doubtful)
            sums.why_idle_is_estimated =
                "time in the kernel is taken to be in files, so some computing may pass for idling";
        if (rank->runs[run].cpu_time_is_stale)
            sums.why_no_off_cpu = sums.why_idle_is_estimated =
                "a thread died unannounced, so its last CPU time is not known";
        if (rank->runs[run].has_unseen_io)
            sums.io_note = "at least: it lacks the time for bytes that only the kernel saw";
        if (rank->runs[run].has_unmeasured_work)
            sums.why_no_off_cpu = "some of a rank's work was not measurable";
        if (rank->runs[run].idle_is_unknown)
            sums.why_no_idle_time = sums.why_no_off_cpu;
    }
    for (size_t i = 0; !mpi_note && i < rank->thread_count; i++)
        mpi_note = rank->threads[i].scope->figures[RS_MPI_TIME_S].note;
    if (rank->thread_count == 0)
        return;
    if (rs_why_waiting_is_hidden(rank->record))
        mpi_note = figures[RS_MPI_TIME_S].note = rs_why_waiting_is_hidden(rank->record);
    if (rank->record->mpi_library) {
        figures[RS_MPI_TIME_S].value = mpi_s;
        set_share(&figures[RS_MPI_SHARE], mpi_s, rank->window_s, NULL);
    }
    set_time_use(figures, &sums);
    mark_if_from_mpi_time(figures, mpi_note);
}

static void set_efficiencies(struct rs_metric_value *figures, const struct sums *sums)
{
    if (sums->mpi_window_s > 0)
        figures[RS_MPI_TIME_S].value = sums->mpi_s;
    set_share(&figures[RS_MPI_SHARE], sums->mpi_s, sums->mpi_window_s, NULL);
    set_share(&figures[RS_IMBALANCE], sums->most_work_s - sums->mean_work_s, sums->most_work_s,
              NULL);
    const struct rs_team_times *team = &sums->team;
    set_time_use(figures, sums);
    const bool uses_openmp = team->uses_openmp || team->why_unknown;
    if (sums->mpi_window_s == 0 && !uses_openmp)
        return;
    set_share(&figures[RS_PARALLEL_EFFICIENCY], team->useful_s, sums->offered_s, team->why_unknown);
    if (!team->why_unknown && sums->off_cpu_may_be_more)
        figures[RS_PARALLEL_EFFICIENCY].note =
            "at most: time off the CPU is taken to be inside MPI, as far as it can be";
    set_share(&figures[RS_LOAD_BALANCE], sums->mean_work_s, sums->most_work_s, NULL);
    set_share(&figures[RS_COMMUNICATION_EFFICIENCY], sums->most_work_s, sums->longest_s, NULL);
    if (!uses_openmp)
        return;
    set_share(&figures[RS_OPENMP_SERIAL], team->idle_in_serial_s, sums->offered_s,
              team->why_unknown);
    set_share(&figures[RS_OPENMP_IMBALANCE], team->idle_in_regions_s, sums->offered_s,
              team->why_unknown);
}

void rs_scope_set_rank_figures(struct rs_scope *scope, const struct rs_summary *summary,
                               const size_t *ranks, size_t count)
{
    struct sums sums = { 0 };
    if (count == 0 || rank_at(summary, ranks, 0)->runs->record->is_imported)
        return;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               rank_at(summary, ranks, end)->step == rank_at(summary, ranks, first)->step)
            end++;
        add_step(&sums, summary, ranks, first, end);
    }
    for (size_t i = 0; i < count; i++)
        sum_stored_figures(scope->figures, rank_at(summary, ranks, i)->scope.figures);
    double *peak = &scope->figures[RS_PEAK_MEMORY_BYTES].value;
    *peak = isnan(*peak) ? NAN : 0;
    for (size_t run = 0; run < summary->runs_used; run++)
        *peak += peak_memory_in_run(summary, ranks, count, run) / (double)summary->runs_used;
    set_efficiencies(scope->figures, &sums);
    if (sums.mpi_note == why_mpi_is_uncounted || sums.mpi_note == why_mpi_is_unseen) {
        scope->figures[RS_MPI_TIME_S].note = sums.mpi_note;
        scope->figures[RS_IMBALANCE] = (struct rs_metric_value){ NAN, sums.mpi_note };
    }
    mark_if_from_mpi_time(scope->figures, sums.mpi_note);
}
