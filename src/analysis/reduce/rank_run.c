#include "analysis/reduce/rank_run.h"

#include <math.h>
#include <string.h>

#include "analysis/reduce/mpi_calls.h"
#include "analysis/reduce/usual_team.h"
#include "base/memory.h"

/* The kernel counts as queued the time that an idle CPU takes to wake up. */
static const double waking_s = 100e-6;
/* A thread that is preempted is back within a few of the kernel's time slices. */
static const double longest_preemption_s = 0.01;
/* No figure of a thread or child has its wait for a first turn on a CPU, nor all of its end. */
static const double starting_s = 2e-3;
/* Of the window: what samples and clocks can get wrong about the time off the CPU. */
static const double slack = 0.05;

static double seconds(uint64_t ns)
{
    return (double)ns * 1e-9;
}

/* The last sample can be well before the thread's end, so what it says is scaled up. */
double rs_queued_s(const struct rs_thread_record *thread)
{
    const struct rs_queueing *sample = &thread->queueing;
    const double cpu_s = seconds(thread->usage.cpu_ns);
    if (sample->ran_ns == 0)
        return NAN;
    const double queued_s = cpu_s * (double)sample->queued_ns / (double)sample->ran_ns -
                            (double)thread->usage.voluntary_switches * waking_s;
    return fmax(fmin(queued_s, seconds(thread->wall_ns) - cpu_s), 0);
}

double rs_queued_by_switches_s(const struct rs_thread_record *thread)
{
    const double off_s = fmax(seconds(thread->wall_ns) - seconds(thread->usage.cpu_ns), 0),
                 forced = (double)thread->usage.forced_switches;
    if (forced == 0)
        return 0;
    return fmin(off_s * forced / (forced + (double)thread->usage.voluntary_switches),
                forced * longest_preemption_s);
}

static double likely_queued_s(const struct rs_thread_record *thread)
{
    const double queued_s = rs_queued_s(thread);
    return isnan(queued_s) ? rs_queued_by_switches_s(thread) : queued_s;
}

/* With MPI, only what lies between MPI_Init and MPI_Finalize. */
static struct rs_openmp_times times_in_window(const struct rs_rank_record *rank,
                                              const struct rs_thread_record *thread)
{
    return thread->openmp[rank->mpi_library ? 1 : 0];
}

static const char *why_unknown(const struct rs_rank_record *rank)
{
    bool has_workers = false, has_teams = false;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const bool leads = thread->openmp[0].led_ns + thread->openmp[1].led_ns > 0;
        if (leads && thread->role != RS_ROLE_MAIN)
            return "parallel regions were nested, or started by other threads than the first";
        has_workers = has_workers || thread->role == RS_ROLE_OPENMP;
        has_teams = has_teams || leads;
    }
    return has_workers && !has_teams
               ? "no parallel region was seen: the OpenMP runtime is not known, or has another tool"
               : NULL;
}

static double own_work_s(struct rs_openmp_times times)
{
    return fmax(seconds(times.busy_ns) - seconds(times.mpi_ns), 0);
}

/* Gives the time outside both MPI and parallel regions. */
static double divide_team_time(const struct rs_rank_record *rank, struct rs_rank_run *run)
{
    struct rs_team_times *team = &run->team;
    double threads = 1, led_s = 0, busy_s = 0, mpi_inside_s = 0, mpi_serial_s = 0;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const struct rs_openmp_times times = times_in_window(rank, thread);
        if (thread->role == RS_ROLE_CHILD)
            continue;
        threads = fmax(threads, (double)rs_largest_team(thread));
        led_s += seconds(times.led_ns);
        busy_s += seconds(times.busy_ns);
        mpi_inside_s += seconds(times.mpi_ns);
        mpi_serial_s = fmax(mpi_serial_s, seconds(thread->mpi_ns) - seconds(times.mpi_ns));
    }
    const double serial_s = fmax(run->window_s - led_s - mpi_serial_s, 0);
    team->why_unknown = why_unknown(rank);
    if (!team->why_unknown && busy_s > 1.01 * threads * led_s + 1e-3)
        team->why_unknown = "parallel regions were nested";
    team->uses_openmp = led_s > 0 || threads > 1;
    team->threads = threads;
    rs_find_usual_team(rank, team);
    team->useful_s = serial_s + fmax(busy_s - mpi_inside_s, 0);
    team->idle_in_serial_s = (threads - 1) * serial_s;
    team->idle_in_regions_s = fmax(threads * led_s - busy_s, 0);
    return serial_s;
}

static const struct rs_thread_record *leader_of(const struct rs_rank_record *rank)
{
    for (size_t i = 0; i < rank->thread_count; i++)
        if (rank->threads[i].role == RS_ROLE_MAIN)
            return &rank->threads[i];
    return rank->threads;
}

static double in_calls_s(const struct rs_rank_record *rank, bool (*is_wanted)(const int64_t *call))
{
    const struct rs_table *calls = rs_tables_find(&rank->tables, &rs_call_table);
    double sum_s = 0;
    RS_EACH_ROW (call, calls)
        if (is_wanted(call))
            sum_s += (double)call[RS_CALL_TIME] * 1e-9;
    return sum_s;
}

static bool is_in_team(const struct rs_thread_record *thread)
{
    return thread->role <= RS_ROLE_OPENMP;
}

static bool has_unseen_io(const struct rs_rank_record *rank)
{
    enum { NOTABLE_ONE_IN = 10 };
    double seen = 0, unseen = 0;
    RS_EACH_ROW (file, rs_tables_find(&rank->tables, &rs_file_table))
        *(file[RS_FILE_TIME] >= 0 ? &seen : &unseen) +=
            (double)file[RS_FILE_BYTES_READ] + (double)file[RS_FILE_BYTES_WRITTEN];
    return unseen > 0 && unseen > seen / NOTABLE_ONE_IN;
}

/* A team waits for its thread that is longest in files. Other threads and processes hold the rank
 * up only while its leader is off the CPU, and as the average of those that work at once. */
static void find_time_in_files(const struct rs_rank_record *rank, struct rs_rank_run *run)
{
    const struct rs_thread_record *leader = leader_of(rank), *longest = leader;
    double all_s = 0, system_s = 0, others_s = 0, others_cpu_s = 0;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        longest = is_in_team(thread) && thread->io.ns > longest->io.ns ? thread : longest;
        all_s += seconds(thread->io.ns);
        system_s += fmin(seconds(thread->usage.system_ns), seconds(thread->io.ns));
        others_s += is_in_team(thread) ? 0 : seconds(thread->io.ns);
        others_cpu_s += is_in_team(thread) ? 0 : seconds(thread->usage.cpu_ns);
    }
    if (all_s == 0)
        return;
    const double on_cpu = system_s / all_s,
                 free_s = fmax(run->wall_s - fmax(seconds(leader->usage.cpu_ns) +
                                                      seconds(longest->io.ns) * (1 - on_cpu),
                                                  run->mpi_s),
                               0),
                 active_s = others_cpu_s + others_s * (1 - on_cpu);
    run->io_s = seconds(longest->io.ns) + others_s * (active_s > free_s ? free_s / active_s : 1);
    run->outside_io_s = rank->mpi_library ? fmin(seconds(longest->io.outside_ns), run->io_s) : 0;
    run->habits.io_on_cpu = on_cpu;
    /* Within a parallel region, the others work on. */
    const double led_s = seconds(leader->openmp[0].led_ns + leader->openmp[1].led_ns),
                 serial_s = fmin(seconds(leader->io.ns), fmax(run->wall_s - led_s - run->mpi_s, 0)),
                 teams_s = run->team.why_unknown || led_s == 0
                               ? seconds(longest->io.ns)
                               : serial_s + (all_s - others_s - serial_s) / run->team.threads;
    run->habits.io_held_up = (run->io_s - seconds(longest->io.ns) + teams_s) / all_s;
    RS_EACH_ROW (file, rs_tables_find(&rank->tables, &rs_file_table))
        run->collective_io_s += fmax((double)file[RS_FILE_COLLECTIVE_TIME], 0) * 1e-9;
    run->collective_io_s = fmin(run->collective_io_s, run->io_s);
}

static void divide_wall_time(const struct rs_rank_record *rank, struct rs_time_spent spent,
                             struct rs_rank_run *run)
{
    const double notable = 0.01;
    struct rs_rank_habits *habits = &run->habits;
    habits->threads = run->team.why_unknown ? 1 : fmax(run->team.threads, 1);
    habits->mpi_on_cpu =
        run->sleeps_in_mpi || run->wall_s == 0 ? 0 : 1 - run->queued_s / run->wall_s;
    spent.wall_s = run->wall_s;
    spent.mpi_s = run->mpi_s;
    spent.setup_s = in_calls_s(rank, rs_is_mpi_setup);
    spent.gpu_s = (double)rank->figures[RS_GPU_TIME_S] * 1e-9;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct rs_thread_record *thread = &rank->threads[i];
        spent.io_s += seconds(thread->io.ns) * habits->io_held_up;
        const bool has_workers = thread->role == RS_ROLE_EXCESS && !run->team.why_unknown;
        for (size_t window = 0;
             (is_in_team(thread) || has_workers) && window < RS_COUNT(thread->openmp); window++) {
            spent.led_s += seconds(thread->openmp[window].led_ns);
            spent.busy_s += seconds(thread->openmp[window].busy_ns);
        }
    }
    run->use = rs_divide_time(spent, habits);
    struct rs_rank_habits sleeping = *habits;
    sleeping.mpi_on_cpu = 0;
    run->idle_is_estimated =
        run->use.seconds[RS_USE_IDLE] - rs_divide_time(spent, &sleeping).seconds[RS_USE_IDLE] >
        notable * run->wall_s;
    /* System time is put down to files as far as they can hold it, though it may be other work. */
    const double doubtful_share = 0.1;
    run->io_cpu_is_doubtful = fmin(spent.io_s * habits->io_on_cpu, run->use.seconds[RS_USE_IDLE]) >
                              doubtful_share * run->wall_s;
}

/* NaN if it has none. */
static double cpu_in_timeline_s(const struct rs_rank_record *rank)
{
    const struct rs_table *intervals = rs_tables_find(&rank->tables, &rs_interval_table);
    double sum_s = intervals->row_count > 0 ? 0 : NAN;
    RS_EACH_ROW (row, intervals)
        sum_s += fmax((double)row[RS_INTERVAL_CPU], 0) * 1e-6;
    return sum_s;
}

/* For a rank that exited past libc, as Go programs do. It may have computed all through its last
 * interval. */
static double blocked_by_timeline_s(const struct rs_rank_record *rank, double spare_s)
{
    double longest_s = 0;
    RS_EACH_ROW (row, rs_tables_find(&rank->tables, &rs_interval_table))
        longest_s = fmax(longest_s, (double)row[RS_INTERVAL_ALIVE] * 1e-6);
    return rank->ending == RS_EXITED && !strstr(rank->program, RS_NOT_MEASURABLE)
               ? fmax(spare_s - longest_s - (double)rank->figures[RS_GPU_TIME_S] * 1e-9, 0)
               : 0;
}

/* How much longer than the leader the team's busiest thread was blocked in parallel regions. The
 * leader waited for that at the barriers. */
static double blocked_in_worker_s(const struct rs_rank_record *rank,
                                  const struct rs_thread_record *leader, double leaders_s)
{
    const struct rs_thread_record *busiest = leader;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++)
        if (thread->role == RS_ROLE_OPENMP &&
            times_in_window(rank, thread).busy_ns > times_in_window(rank, busiest).busy_ns)
            busiest = thread;
    const double work_s = own_work_s(times_in_window(rank, busiest)),
                 blocked_s = work_s - seconds(busiest->usage.cpu_ns) - likely_queued_s(busiest);
    return fmax(fmin(blocked_s - leaders_s, work_s - own_work_s(times_in_window(rank, leader))), 0);
}

/* Only a thread's whole CPU time is known, so all of it is set against its work, and what is left
 * is a lower bound. The leader may wait for threads and processes that are in no team, so it has
 * the credit of theirs too. */
static void find_time_off_cpu(const struct rs_rank_record *rank, double serial_s,
                              struct rs_rank_run *run)
{
    const struct rs_thread_record *leader = leader_of(rank);
    const bool has_team = !run->team.why_unknown;
    /* To wait for rankstat is no fault of the program's either. */
    double ran_s = 0, queued_s = (double)rank->figures[RS_AGENT_WAIT_S] * 1e-9, workers_off_s = 0,
           workers_idle_s = 0;
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        const double cpu_s = seconds(thread->usage.cpu_ns);
        if (thread->role == RS_ROLE_MPI)
            continue;
        run->cpu_time_is_stale = run->cpu_time_is_stale || thread->usage_stale;
        if (thread->role <= RS_ROLE_OPENMP)
            run->queued_s = fmax(run->queued_s, likely_queued_s(thread));
        if (thread != leader && thread->role == RS_ROLE_OPENMP && has_team) {
            const double off_s = fmax(own_work_s(times_in_window(rank, thread)) - cpu_s, 0);
            workers_off_s += off_s;
            workers_idle_s += fmax(off_s - seconds(thread->io.ns) * (1 - run->habits.io_on_cpu), 0);
        } else {
            ran_s += cpu_s;
            queued_s += likely_queued_s(thread) +
                        (thread == leader ? 0 : starting_s * fmax((double)thread->members, 1));
        }
    }
    if (run->cpu_time_is_stale) {
        const double timed_s = cpu_in_timeline_s(rank);
        run->idle_is_unknown = isnan(timed_s);
        /* Both are lower bounds: the timeline begins only with the agent, which a program that
         * cannot be entered does not start, and a thread's figure ends at its last sample. */
        const double running_s = isnan(timed_s) ? run->wall_s : fmax(timed_s, ran_s);
        divide_wall_time(rank, (struct rs_time_spent){ .running_s = running_s }, run);
        run->blocked_s = run->blocked_if_spinning_s =
            blocked_by_timeline_s(rank, run->work_s - running_s - queued_s - run->io_s);
        return;
    }
    const struct rs_openmp_times times = times_in_window(rank, leader);
    const double work_s = has_team ? fmin(serial_s + own_work_s(times), run->work_s) : run->work_s,
                 barriers_s =
                     has_team ? fmax(seconds(times.led_ns) - seconds(times.busy_ns), 0) : 0,
                 off_s = fmax(work_s - ran_s, 0), inside_io_s = run->io_s - run->outside_io_s,
                 asleep_s = run->window_s - barriers_s - ran_s - queued_s -
                            (rank->has_files ? 0 : in_calls_s(rank, rs_is_mpi_io)),
                 excused_s = inside_io_s + (double)rank->figures[RS_GPU_TIME_S] * 1e-9;
    run->team.off_cpu_s = fmin(off_s + workers_off_s, run->team.useful_s);
    run->team.useful_s -= run->team.off_cpu_s;
    const double leaders_s = fmax(off_s - queued_s, 0),
                 workers_s = has_team
                                 ? blocked_in_worker_s(rank, leader, fmax(leaders_s - serial_s, 0))
                                 : 0;
    run->sleeps_in_mpi = asleep_s > work_s + slack * run->window_s;
    divide_wall_time(rank,
                     (struct rs_time_spent){ .running_s = ran_s + barriers_s,
                                             .blocked_s = workers_idle_s / run->team.threads },
                     run);
    /* Time in files that was on the CPU is not in these, but only the kernel's ticks tell how much.
     */
    const double kept_s = fmax(work_s - excused_s, 0),
                 off_cpu_s = excused_s - inside_io_s * run->habits.io_on_cpu;
    run->blocked_s = fmax(leaders_s + workers_s - excused_s, 0);
    run->blocked_if_spinning_s = fmax(
        fmin(fmax(fmin(asleep_s, work_s), leaders_s) + workers_s - off_cpu_s, kept_s + workers_s),
        run->blocked_s);
}

struct rs_rank_run rs_rank_run_of(struct rs_rank_record *rank, double span_s)
{
    /* The span leaves out the agent's start, and brief loading. */
    const double wall_s =
        span_s > 0 ? fmin(seconds(rank->wall_ns), span_s) : seconds(rank->wall_ns);
    struct rs_rank_run run = {
        .start_s = seconds(rank->start_unix_ns),
        .wall_s = wall_s,
        .window_s = rank->mpi_library ? seconds(rank->mpi_window_ns) : wall_s,
        .record = rank,
    };
    /* Several threads can be in MPI at once, so the rank's time there is that of the one most in
     * it.
     */
    for (size_t i = 0; rank->mpi_library && i < rank->thread_count; i++)
        run.mpi_s = fmax(run.mpi_s, seconds(rank->threads[i].mpi_ns));
    run.work_s = fmax(run.window_s - run.mpi_s, 0);
    const double serial_s = divide_team_time(rank, &run);
    run.habits.threads = 1;
    run.growth = rs_memory_growth_of(rank);
    if (rank->thread_count > 0) {
        run.has_unseen_io = has_unseen_io(rank);
        find_time_in_files(rank, &run);
        find_time_off_cpu(rank, serial_s, &run);
    }
    /* It may have waited for that work, whose CPU time and MPI calls can be missing. */
    run.has_unmeasured_work = rank->why_unmeasured || rank->outline.why_unmeasured;
    if (run.has_unmeasured_work) {
        run.idle_is_unknown = true;
        run.blocked_s = run.blocked_if_spinning_s = 0;
    }
    return run;
}

void rs_team_times_add(struct rs_team_times *sum, double factor, const struct rs_team_times *part)
{
    sum->threads = fmax(sum->threads, part->threads);
    sum->usual_threads = fmax(sum->usual_threads, part->usual_threads);
    sum->has_mixed_sizes = sum->has_mixed_sizes || part->has_mixed_sizes;
    sum->useful_s += factor * part->useful_s;
    sum->idle_in_serial_s += factor * part->idle_in_serial_s;
    sum->idle_in_regions_s += factor * part->idle_in_regions_s;
    sum->off_cpu_s += factor * part->off_cpu_s;
    sum->uses_openmp = sum->uses_openmp || part->uses_openmp;
    if (!sum->why_unknown)
        sum->why_unknown = part->why_unknown;
}
