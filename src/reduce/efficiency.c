#include "reduce/efficiency.h"

#include <math.h>

#include "reduce/tally.h"
#include "util/memory.h"

static uint64_t largest_team(const struct rs_thread_record *thread)
{
    uint64_t largest = 1;
    for (size_t i = 0; i < thread->activity.region_count; i++)
        if (thread->activity.regions[i].team > largest)
            largest = thread->activity.regions[i].team;
    return largest;
}

/* With MPI, only what lies between MPI_Init and MPI_Finalize. */
static struct rs_openmp_times times_in_window(const struct rs_rank_record *rank,
                                              const struct rs_thread_record *thread)
{
    return thread->activity.openmp[rank->mpi_library ? 1 : 0];
}

static const char *why_unknown(const struct rs_rank_record *rank)
{
    bool has_workers = false, has_teams = false;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const bool leads =
            thread->activity.openmp[0].led_ns + thread->activity.openmp[1].led_ns > 0;
        if (leads && thread->role != RS_ROLE_MAIN)
            return "parallel regions were nested, or started by other threads than the first";
        has_workers = has_workers || thread->role == RS_ROLE_OPENMP;
        has_teams = has_teams || leads;
    }
    return has_workers && !has_teams
               ? "no parallel region was seen: the OpenMP runtime is not known, or has another tool"
               : NULL;
}

void rs_team_times_add(struct rs_team_times *team, const struct rs_rank_record *rank, double weight)
{
    double threads = 1, led_s = 0, busy_s = 0, mpi_inside_s = 0, mpi_serial_s = 0;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const struct rs_openmp_times times = times_in_window(rank, thread);
        if (thread->role == RS_ROLE_CHILD)
            continue;
        threads = fmax(threads, (double)largest_team(thread));
        led_s += (double)times.led_ns * 1e-9;
        busy_s += (double)times.busy_ns * 1e-9;
        mpi_inside_s += (double)times.mpi_ns * 1e-9;
        mpi_serial_s = fmax(mpi_serial_s, ((double)thread->mpi_ns - (double)times.mpi_ns) * 1e-9);
    }
    const double window_s =
        (double)(rank->mpi_library ? rank->mpi_window_ns : rank->wall_ns) * 1e-9;
    const double serial_s = fmax(window_s - led_s - mpi_serial_s, 0);
    if (!team->why_unknown)
        team->why_unknown = busy_s > 1.01 * threads * led_s + 1e-3 && !why_unknown(rank)
                                ? "parallel regions were nested"
                                : why_unknown(rank);
    team->uses_openmp = team->uses_openmp || led_s > 0 || threads > 1;
    team->threads = fmax(team->threads, threads);
    team->useful_s += weight * (serial_s + fmax(busy_s - mpi_inside_s, 0));
    team->idle_in_serial_s += weight * (threads - 1) * serial_s;
    team->idle_in_regions_s += weight * fmax(threads * led_s - busy_s, 0);
}

/* The ranks of one step ran at the same time; steps are taken to follow one another. */
struct step {
    double ranks, threads, work_s, most_work_s, longest_s;
    struct rs_metric_value memory;
};

struct sums {
    double mpi_s, mpi_window_s;
    const char *mpi_note;
    double mean_work_s, most_work_s, longest_s, offered_s;
    struct rs_team_times team;
    struct rs_metric_value memory;
};

static void add_rank(struct sums *sums, struct step *step, const struct rs_rank_summary *rank)
{
    const double work_s = rs_rank_work_s(rank), mpi_s = rank->scope.figures[RS_MPI_TIME_S].value;
    step->ranks++;
    step->threads += rank->team.threads;
    step->work_s += work_s;
    step->most_work_s = fmax(step->most_work_s, work_s);
    step->longest_s = fmax(step->longest_s, rank->window_s);
    rs_value_add(&step->memory, 1, rank->scope.figures[RS_PEAK_MEMORY_BYTES]);
    if (!isnan(mpi_s)) {
        sums->mpi_s += mpi_s;
        sums->mpi_window_s += rank->window_s;
        if (!sums->mpi_note)
            sums->mpi_note = rank->scope.figures[RS_MPI_TIME_S].note;
    }
    sums->team.useful_s += rank->team.useful_s;
    sums->team.idle_in_serial_s += rank->team.idle_in_serial_s;
    sums->team.idle_in_regions_s += rank->team.idle_in_regions_s;
    sums->team.uses_openmp = sums->team.uses_openmp || rank->team.uses_openmp;
    if (!sums->team.why_unknown)
        sums->team.why_unknown = rank->team.why_unknown;
}

static void end_step(struct sums *sums, struct step *step)
{
    sums->mean_work_s += step->work_s / step->ranks;
    sums->most_work_s += step->most_work_s;
    sums->longest_s += step->longest_s;
    sums->offered_s += step->longest_s * step->threads;
    if (isnan(step->memory.value) || step->memory.value > sums->memory.value)
        sums->memory = step->memory;
    *step = (struct step){ 0 };
}

static void set_share(struct rs_metric_value *figure, double part, double whole,
                      const char *why_unknown)
{
    if (why_unknown)
        *figure = (struct rs_metric_value){ NAN, why_unknown };
    else if (whole > 0)
        figure->value = fmin(fmax(part / whole, 0), 1);
}

static void set_efficiencies(struct rs_metric_value *figures, const struct sums *sums)
{
    if (sums->mpi_window_s > 0)
        figures[RS_MPI_TIME_S].value = sums->mpi_s;
    set_share(&figures[RS_MPI_SHARE], sums->mpi_s, sums->mpi_window_s, NULL);
    set_share(&figures[RS_IMBALANCE], sums->most_work_s - sums->mean_work_s, sums->most_work_s,
              NULL);
    const struct rs_team_times *team = &sums->team;
    const bool uses_openmp = team->uses_openmp || team->why_unknown;
    if (sums->mpi_window_s == 0 && !uses_openmp)
        return;
    set_share(&figures[RS_PARALLEL_EFFICIENCY], team->useful_s, sums->offered_s, team->why_unknown);
    set_share(&figures[RS_LOAD_BALANCE], sums->mean_work_s, sums->most_work_s, NULL);
    set_share(&figures[RS_COMMUNICATION_EFFICIENCY], sums->most_work_s, sums->longest_s, NULL);
    if (!uses_openmp)
        return;
    set_share(&figures[RS_OPENMP_SERIAL], team->idle_in_serial_s, sums->offered_s,
              team->why_unknown);
    set_share(&figures[RS_OPENMP_IMBALANCE], team->idle_in_regions_s, sums->offered_s,
              team->why_unknown);
}

static const enum rs_figure from_mpi_time[] = { RS_MPI_TIME_S,   RS_MPI_SHARE,
                                                RS_IMBALANCE,    RS_PARALLEL_EFFICIENCY,
                                                RS_LOAD_BALANCE, RS_COMMUNICATION_EFFICIENCY,
                                                RS_OPENMP_SERIAL };

void rs_scope_set_rank_figures(struct rs_scope *scope, const struct rs_summary *summary,
                               const size_t *ranks, size_t count)
{
    struct rs_metric_value *figures = scope->figures;
    struct sums sums = { 0 };
    struct step step = { 0 };
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct rs_rank_summary *rank = &summary->ranks[ranks ? ranks[i] : i];
        add_rank(&sums, &step, rank);
        if (i + 1 == count || summary->ranks[ranks ? ranks[i + 1] : i + 1].step != rank->step)
            end_step(&sums, &step);
    }
    figures[RS_PEAK_MEMORY_BYTES] = sums.memory;
    set_efficiencies(figures, &sums);
    for (size_t i = 0; i < RS_COUNT(from_mpi_time); i++)
        if (!isnan(figures[from_mpi_time[i]].value))
            figures[from_mpi_time[i]].note = sums.mpi_note;
}
