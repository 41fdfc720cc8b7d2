#include "agent/running_totals.h"

#include <math.h>
#include <stdlib.h>

#include "agent/node_page.h"
#include "base/clock.h"
#include "base/memory.h"

struct reading {
    const struct rs_process_table *process_table;
    double ns_per_tick;
    uint64_t now_at; /* in ticks, as are the others that end so */
    struct rs_count *counts;
    struct rs_running_totals *totals;
};

/* One rank's, while its threads are added. */
struct rank_time {
    struct rs_thread_record sum; /* but as in the report, with the time of the thread most in MPI */
    uint64_t started_at, finalized_at;
};

double rs_count_between(struct rs_running_count before, struct rs_running_count after)
{
    const struct rs_reading from = before.reading, to = after.reading;
    if (!before.known || !after.known || to.value < from.value || to.running_ns < from.running_ns ||
        to.enabled_ns < from.enabled_ns)
        return NAN;
    const double count = (double)(to.value - from.value);
    const uint64_t enabled_ns = to.enabled_ns - from.enabled_ns;
    const uint64_t running_ns = to.running_ns - from.running_ns;
    if (running_ns >= enabled_ns)
        return count;
    return running_ns > 0 ? count * (double)enabled_ns / (double)running_ns : NAN;
}

static void add_thread(const struct reading *reading, const struct rs_thread_record *thread,
                       struct rank_time *time)
{
    struct rs_thread_record *sum = &time->sum;
    for (size_t i = 0; i < reading->process_table->setup->column_count; i++)
        rs_count_add(&sum->counts[i], &thread->counts[i]);
    if (thread->role != RS_ROLE_EXCESS)
        sum->mpi_ns = rs_clamp_ns(thread->mpi_ns, sum->mpi_ns, UINT64_MAX);
    sum->mpi_setup_ns += thread->mpi_setup_ns;
    rs_thread_io_add(&sum->io, &thread->io);
    for (size_t i = 0; i < RS_COUNT(thread->openmp); i++) {
        sum->openmp->led_ns += thread->openmp[i].led_ns;
        sum->openmp->busy_ns += thread->openmp[i].busy_ns;
    }
}

static void note_window(struct rank_time *time, uint64_t started_at, uint64_t finalized_at)
{
    time->started_at = started_at ? started_at : time->started_at;
    time->finalized_at = finalized_at ? finalized_at : time->finalized_at;
}

static double ns_between(const struct reading *reading, uint64_t from_at, uint64_t to_at)
{
    return from_at && from_at < to_at ? (double)(to_at - from_at) * reading->ns_per_tick : 0;
}

static void add_process(const struct reading *reading, const struct rs_process *process,
                        struct rank_time *time)
{
    uint64_t sampled_ns = process->facts.usage.cpu_ns;
    clockid_t clock;
    struct timespec cpu = { 0 };
    note_window(time, process->facts.mpi_started_at, process->facts.mpi_finalized_at);
    for (size_t i = 0; i < process->monitor_count; i++) {
        struct rs_thread_record thread;
        struct rs_mpi_thread_state mpi;
        rs_monitor_read(process->monitors[i], reading->ns_per_tick, &thread, NULL, &mpi);
        add_thread(reading, &thread, time);
        note_window(time, mpi.started_at, mpi.finalized_at);
        sampled_ns += thread.usage.cpu_ns;
        rs_thread_record_free(&thread, reading->process_table->setup->column_count);
    }
    if (process->pid_for_agent > 0 && clock_getcpuclockid(process->pid_for_agent, &clock) == 0)
        clock_gettime(clock, &cpu);
    time->sum.usage.cpu_ns += rs_clamp_ns(rs_ns_of(cpu), sampled_ns, UINT64_MAX);
    rs_note_progress();
}

static void set_progress(const struct reading *reading, struct rs_rank_totals *rank,
                         const struct rs_thread_record *sum)
{
    const struct rs_counter_setup *setup = reading->process_table->setup;
    const uint64_t ns[] = {
        [RS_INTERVAL_ALIVE] = sum->wall_ns,
        [RS_INTERVAL_CPU] = sum->usage.cpu_ns,
        [RS_INTERVAL_MPI] = sum->mpi_ns,
        [RS_INTERVAL_SETUP] = sum->mpi_setup_ns,
        [RS_INTERVAL_IO] = sum->io.ns,
        [RS_INTERVAL_LED] = sum->openmp->led_ns,
        [RS_INTERVAL_BUSY] = sum->openmp->busy_ns,
        [RS_INTERVAL_GPU] = (uint64_t)rank->figures[RS_GPU_TIME_S],
    };
    struct rs_rank_progress *own = &rank->so_far;
    for (size_t i = 0; i < RS_COUNT(ns); i++)
        own->sums[i] = (int64_t)(ns[i] / 1000);
    own->sums[RS_INTERVAL_BYTES_READ] = (int64_t)(sum->io.bytes[0] & INT64_MAX);
    own->sums[RS_INTERVAL_BYTES_WRITTEN] = (int64_t)(sum->io.bytes[1] & INT64_MAX);
    free(own->counts);
    own->counts = rs_alloc(setup->column_count, sizeof *own->counts);
    for (size_t i = 0; i < setup->column_count; i++)
        own->counts[i] =
            (struct rs_running_count){ sum->counts[i].reading, !sum->counts[i].missing };
    for (size_t i = 0; i < setup->wanted.papi_count; i++)
        own->counts[setup->papi_column[i]].known = false;
}

static void add_rank(const struct reading *reading, struct rs_rank_totals *rank)
{
    const struct rs_process_table *process_table = reading->process_table;
    const struct rs_process_facts *ended = &rank->main_process;
    struct rank_time time = { .sum = { .usage = rank->usage,
                                       .counts = rs_alloc(rank->column_count,
                                                          sizeof(struct rs_count)) } };
    uint64_t start_ns = ended->serial ? rank->start_ns : UINT64_MAX;
    if (ended->mpi_started_at)
        note_window(&time, ended->mpi_started_at,
                    ended->mpi_finalized_at ? ended->mpi_finalized_at : ended->end_at);
    for (size_t i = 0; i < rank->row_count; i++)
        add_thread(reading, &rank->rows[i].thread, &time);
    if (rank->excess.members > 0)
        add_thread(reading, &rank->excess, &time);
    for (size_t i = 0; i < process_table->process_count; i++) {
        const struct rs_process *process = process_table->processes[i];
        if (process->totals != rank || !process->heard)
            continue;
        add_process(reading, process, &time);
        start_ns = rs_clamp_ns(process->facts.start_ns, 0, start_ns);
    }
    const uint64_t end_ns = rank->live_processes > 0 ? rs_now_ns() : rank->end_ns;
    time.sum.wall_ns = start_ns < end_ns ? end_ns - start_ns : 0;
    set_progress(reading, rank, &time.sum);
    reading->totals->mpi_ns += (double)time.sum.mpi_ns;
    reading->totals->window_ns += ns_between(
        reading, time.started_at, time.finalized_at ? time.finalized_at : reading->now_at);
    for (size_t i = 0; i < rank->column_count; i++)
        rs_count_add(&reading->counts[i], &time.sum.counts[i]);
    rs_counts_free(time.sum.counts, rank->column_count);
}

static void set_counts(struct rs_running_totals *totals, const struct rs_counter_list *list,
                       const struct rs_count *counts)
{
    for (size_t i = 0; i < list->count; i++)
        totals->counts[list->items[i]] =
            (struct rs_running_count){ counts[i].reading, !counts[i].missing };
}

static void add_uncore(const struct rs_uncore *uncore, const struct rs_record *record,
                       struct rs_running_totals *totals)
{
    const size_t columns = record->shared_counters.count;
    struct rs_record sockets = { .shared_counters = record->shared_counters };
    struct rs_count *sums = rs_alloc(columns, sizeof *sums);
    rs_uncore_read(uncore, &sockets);
    for (size_t s = 0; s < sockets.shared_count; s++)
        for (size_t i = 0; i < columns; i++)
            rs_count_add(&sums[i], &sockets.shared[s].counts[i]);
    set_counts(totals, &record->shared_counters, sums);
    rs_counts_free(sums, columns);
    rs_record_clear_sensors(&sockets);
}

struct rs_running_totals rs_running_totals_read(const struct rs_process_table *process_table,
                                                const struct rs_uncore *uncore,
                                                const struct rs_record *record)
{
    const struct rs_counter_setup *setup = process_table->setup;
    struct rs_running_totals totals = { .counts = rs_alloc(record->table.counter_count,
                                                           sizeof *totals.counts) };
    const struct reading reading = { process_table, rs_process_table_ns_per_tick(process_table),
                                     rs_ticks(),
                                     rs_alloc(setup->column_count, sizeof *reading.counts),
                                     &totals };
    for (size_t i = 0; i < process_table->rank_count; i++)
        if (!rs_process_table_is_around_ranks(process_table, process_table->ranks[i]))
            add_rank(&reading, process_table->ranks[i]);
    set_counts(&totals, &record->thread_counters, reading.counts);
    rs_counts_free(reading.counts, setup->column_count);
    for (size_t i = 0; i < setup->wanted.papi_count; i++)
        totals.counts[record->thread_counters.items[setup->papi_column[i]]].known = false;
    add_uncore(uncore, record, &totals);
    return totals;
}
