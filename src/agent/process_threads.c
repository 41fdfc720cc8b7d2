#include "agent/process_threads.h"

#include <stdlib.h>

#include "agent/node_page.h"
#include "agent/procfs.h"
#include "base/clock.h"
#include "base/memory.h"

/* Of threads that the agent has found, which follow all those that have a row. */
#define FIRST_FOUND_SERIAL (UINT64_C(1) << 48)

static uint64_t cpu_ns_so_far(const struct rs_process *process)
{
    uint64_t cpu_ns = process->facts.usage.cpu_ns;
    for (size_t i = 0; i < process->monitor_count; i++)
        cpu_ns += rs_monitor_usage(process->monitors[i])->cpu_ns;
    return cpu_ns;
}

static struct rs_thread_record read_thread(const struct rs_process_table *table,
                                           const struct rs_process *process,
                                           const struct rs_thread_monitor *monitor,
                                           struct rs_process_facts *facts,
                                           struct rs_rank_totals *totals)
{
    struct rs_thread_record thread;
    struct rs_mpi_thread_state mpi;
    rs_monitor_read(monitor, rs_process_table_ns_per_tick(table), &thread, &totals->tables, &mpi);
    if (rs_monitor_started_late(monitor))
        rs_monitor_account_for_late_start(monitor, cpu_ns_so_far(process), &thread);
    if (rs_monitor_loss(monitor))
        facts->loss = rs_monitor_loss(monitor);
    if (mpi.started_at)
        facts->mpi_started_at = mpi.started_at;
    if (mpi.finalized_at)
        facts->mpi_finalized_at = mpi.finalized_at;
    rs_note_progress();
    return thread;
}

static void enter_thread(struct rs_rank_totals *totals, struct rs_process_facts *facts,
                         uint64_t serial, struct rs_thread_record *thread)
{
    rs_usage_add(&facts->usage, &thread->usage);
    rs_rank_totals_add_thread(totals, facts, serial, thread);
}

static void start_sampling(const struct rs_process_table *table, struct rs_process *process,
                           const struct rs_thread_monitor *monitor)
{
    const struct rs_monitor_id id = rs_monitor_id(monitor);
    if (!process->sampled) {
        const time_t age_s = (time_t)(rs_ns_since(process->facts.start_ns) / RS_NS_PER_S);
        const struct rs_profiled_process own = { .pid = process->pid,
                                                 .own_pid = process->own_pid,
                                                 .since_s = time(NULL) - age_s - 2 };
        process->sampled = rs_sampling_add_process(table->sampling, own, &process->rank_serial);
    }
    if (!rs_monitor_thread_has_ended(monitor))
        rs_sampled_thread_add(process->sampled, rs_monitor_counters(monitor), id.tids.for_agent,
                              id.tids.in_proc == process->pid ? RS_FIRST_THREAD
                              : id.role == RS_ROLE_MPI        ? RS_MPI_THREAD
                                                              : RS_WORKER_THREAD);
}

static uint64_t stop_sampling(struct rs_process *process, const struct rs_thread_monitor *monitor)
{
    return rs_sampled_thread_remove(process->sampled, rs_monitor_counters(monitor));
}

void rs_process_take_counters(const struct rs_process_table *table, struct rs_process *process,
                              struct rs_thread_monitor *monitor, const struct rs_passed *counters)
{
    stop_sampling(process, monitor);
    rs_monitor_take_counters(monitor, counters);
    start_sampling(table, process, monitor);
}

/* /proc rounds a thread's user and system time down to 10 ms. What that leaves of its CPU time is
 * divided as what it leaves of the whole process's. */
static void divide_remainder(struct rs_usage *thread, const struct rs_usage *undivided)
{
    const uint64_t divided_ns = thread->user_ns + thread->system_ns;
    const double all_ns = (double)undivided->user_ns + (double)undivided->system_ns;
    if (all_ns == 0 || divided_ns >= thread->cpu_ns)
        return;
    thread->user_ns +=
        (uint64_t)((double)(thread->cpu_ns - divided_ns) * ((double)undivided->user_ns / all_ns));
    thread->system_ns = thread->cpu_ns - thread->user_ns;
}

static struct rs_thread_record take_monitor(const struct rs_process_table *table,
                                            struct rs_process *process, size_t index)
{
    struct rs_thread_monitor *monitor = process->monitors[index];
    const uint64_t sampled_ns = stop_sampling(process, monitor);
    struct rs_thread_record thread =
        read_thread(table, process, monitor, &process->facts, process->totals);
    if (thread.usage_stale && thread.usage.cpu_ns < sampled_ns)
        thread.usage.cpu_ns = sampled_ns;
    if (!thread.usage_stale)
        divide_remainder(&thread.usage, &process->undivided);
    rs_monitor_close(monitor);
    process->monitors[index] = process->monitors[--process->monitor_count];
    return thread;
}

static void retire_monitor(const struct rs_process_table *table, struct rs_process *process,
                           size_t index)
{
    const struct rs_monitor_id id = rs_monitor_id(process->monitors[index]);
    struct rs_thread_record thread = take_monitor(table, process, index);
    enter_thread(process->totals, &process->facts, id.serial, &thread);
    process->retired[process->retired_count++ % RS_RECENT_THREADS] = id.tids.in_proc;
}

void rs_process_rename(struct rs_process *process, struct rs_process_state state, bool escaped)
{
    char *name = rs_process_name(process->pid, &state);
    free(process->facts.program);
    process->facts.program = rs_format("%s%s", name, escaped ? " " RS_NOT_MEASURABLE : "");
    process->facts.escaped = escaped;
    free(name);
}

static bool sample_monitor(struct rs_process *process, size_t index)
{
    struct rs_process_sample sample;
    rs_note_progress();
    if (!rs_monitor_sample(process->monitors[index], &sample))
        return false;
    rs_merge_cell(RS_MERGE_MAX, &process->facts.figures[RS_PEAK_MEMORY_BYTES],
                  (int64_t)sample.peak_memory_bytes);
    process->memory.resident.bytes = sample.resident_bytes;
    process->thread_count = sample.thread_count;
    rs_sampled_thread_note_usage(process->sampled, rs_monitor_counters(process->monitors[index]),
                                 rs_monitor_usage(process->monitors[index]));
    /* After an exec, until the new image says HELLO. One that the probe is not in never does. */
    if (sample.image && process->image && sample.image != process->image && !process->facts.escaped)
        rs_process_rename(process, rs_process_state(process->pid), true);
    return true;
}

bool rs_process_churns(const struct rs_process *process)
{
    enum { MANY_THREADS = 128 };
    return process->retired_count >= MANY_THREADS;
}

bool rs_process_has_other_threads(const struct rs_process *process, pid_t own_tid)
{
    for (size_t i = 0; i < process->monitor_count; i++) {
        const struct rs_monitor_id id = rs_monitor_id(process->monitors[i]);
        if (id.tids.own != own_tid && id.role != RS_ROLE_MPI && id.role != RS_ROLE_OPENMP &&
            !rs_monitor_thread_has_ended(process->monitors[i]))
            return true;
    }
    return false;
}

static void add_monitor(const struct rs_process_table *table, struct rs_process *process,
                        struct rs_thread_monitor *monitor)
{
    const pid_t tid = rs_monitor_id(monitor).tids.in_proc;
    if (tid == process->pid && process->has_earlier_main) {
        rs_monitor_continue(monitor, &process->earlier_main);
        rs_thread_record_free(&process->earlier_main, table->setup->column_count);
        process->has_earlier_main = false;
    }
    if (tid == process->pid)
        rs_monitor_backdate(monitor, process->facts.start_ns);
    *RS_PUSH(process->monitors, process->monitor_count) = monitor;
    start_sampling(table, process, monitor);
    const bool ends_soon =
        rs_process_churns(process) || (process->segment && process->segment->mailbox->is_exiting);
    if (!ends_soon && !sample_monitor(process, process->monitor_count - 1))
        retire_monitor(table, process, process->monitor_count - 1);
}

/* In /proc it is 0, which names no thread, if the thread has already gone. */
static struct rs_thread_ids ids_of(const struct rs_process *process, pid_t own)
{
    struct rs_thread_ids ids = { own, own, own };
    if (process->birth == 0 || (process->is_nested && !rs_thread_ids_find(process->pid, own, &ids)))
        ids = (struct rs_thread_ids){ .own = own };
    return ids;
}

struct rs_thread_monitor *rs_process_monitor(const struct rs_process *process, pid_t own_tid)
{
    for (size_t i = process->monitor_count; i-- > 0;)
        if (rs_monitor_id(process->monitors[i]).tids.own == own_tid &&
            !rs_monitor_thread_has_ended(process->monitors[i]))
            return process->monitors[i];
    return NULL;
}

/* Ended threads go at once: a stream of short ones must not use up the agent's descriptors. */
static void retire_ended(const struct rs_process_table *table, struct rs_process *process)
{
    for (size_t i = process->monitor_count; i-- > 0;) {
        if (rs_monitor_thread_has_ended(process->monitors[i])) {
            sample_monitor(process, i);
            retire_monitor(table, process, i);
        }
    }
}

void rs_process_take_rows(const struct rs_process_table *table, struct rs_process *process)
{
    size_t count;
    bool lost;
    struct rs_row_map **maps = rs_segment_take_rows(process->segment, &count, &lost);
    if (lost || process->segment->mailbox->lost_threads > 0)
        process->facts.loss = RS_WHY_NO_ROOM;
    for (size_t i = 0; i < count; i++) {
        const pid_t own_tid = maps[i]->row->tid;
        struct rs_thread_monitor *found = rs_process_monitor(process, own_tid);
        if (found && !rs_monitor_has_row(found)) {
            stop_sampling(process, found);
            rs_monitor_give_row(found, maps[i], table->regions);
            start_sampling(table, process, found);
            continue;
        }
        struct rs_thread_monitor *monitor = rs_monitor_open(
            table->setup, process->pid, ids_of(process, own_tid), maps[i], table->regions);
        if (process->facts.late && !process->was_answered)
            rs_monitor_excuse_late_start(monitor);
        add_monitor(table, process, monitor);
    }
    if (count > 0)
        retire_ended(table, process);
    free(maps);
}

static bool is_known(const struct rs_process *process, pid_t tid)
{
    for (size_t i = 0; i < process->monitor_count; i++)
        if (rs_monitor_id(process->monitors[i]).tids.in_proc == tid)
            return true;
    /* A thread is listed for a moment after it has said that it ends. */
    for (size_t i = 0; i < RS_RECENT_THREADS; i++)
        if (process->retired[i] == tid)
            return true;
    return false;
}

void rs_process_find_threads(const struct rs_process_table *table, struct rs_process *process)
{
    size_t count;
    pid_t *tids = rs_process_threads(process->pid, &count);
    if (process->segment)
        rs_process_take_rows(table, process); /* of threads that have started and ended meanwhile */
    for (size_t i = 0; i < count; i++) {
        struct rs_thread_ids ids;
        /* The first thread is listed until the last one ends. */
        if (is_known(process, tids[i]) || (tids[i] == process->pid && !process->is_new) ||
            !rs_thread_ids_read(process->pid, tids[i], &ids))
            continue;
        struct rs_thread_monitor *monitor = rs_monitor_open_found(
            table->setup, process->pid, ids, FIRST_FOUND_SERIAL + process->found_count++);
        if (process->is_new)
            rs_monitor_excuse_late_start(monitor);
        if (monitor)
            add_monitor(table, process, monitor);
    }
    free(tids);
}

bool rs_process_sample(const struct rs_process_table *table, struct rs_process *process, bool all,
                       uint64_t *next_ns)
{
    /* Those due soon go with those due now, so that the agent wakes less often. */
    const uint64_t soon = rs_now_ns() + 10 * RS_NS_PER_MS;
    bool sampled = false;
    for (size_t i = process->monitor_count; i-- > 0;) {
        struct rs_thread_monitor *monitor = process->monitors[i];
        const bool is_due = all || rs_monitor_due_ns(monitor) <= soon;
        /* The first thread's samples tell of new threads, also while it sleeps. */
        if (!is_due || (!all && rs_monitor_id(monitor).tids.in_proc != process->pid &&
                        rs_monitor_sleeps_on(monitor)))
            continue;
        sampled = true;
        if (!sample_monitor(process, i))
            retire_monitor(table, process, i);
    }
    if (sampled && process->thread_count > process->monitor_count)
        rs_process_find_threads(table, process);
    for (size_t i = 0; i < process->monitor_count; i++)
        if (rs_monitor_due_ns(process->monitors[i]) < *next_ns)
            *next_ns = rs_monitor_due_ns(process->monitors[i]);
    return sampled;
}

void rs_process_retire_threads(const struct rs_process_table *table, struct rs_process *process,
                               bool keeps_main)
{
    if (process->segment)
        rs_process_take_rows(table, process);
    rs_usage_subtract(&process->undivided, &process->facts.usage);
    for (size_t i = 0; i < process->monitor_count; i++) {
        sample_monitor(process, i);
        rs_usage_subtract(&process->undivided, rs_monitor_usage(process->monitors[i]));
    }
    while (process->monitor_count > 0) {
        if (keeps_main && rs_monitor_id(process->monitors[0]).tids.in_proc == process->pid &&
            !process->has_earlier_main) {
            process->earlier_main = take_monitor(table, process, 0);
            process->has_earlier_main = true;
        } else {
            retire_monitor(table, process, 0);
        }
    }
    rs_sampled_process_end(process->sampled);
    process->sampled = NULL;
    if (!keeps_main && process->has_earlier_main)
        enter_thread(process->totals, &process->facts, 0, &process->earlier_main);
}

void rs_process_enter_threads(const struct rs_process_table *table,
                              const struct rs_process *process, struct rs_process_facts *facts,
                              struct rs_rank_totals *totals)
{
    for (size_t i = 0; i < process->monitor_count; i++) {
        const struct rs_thread_monitor *monitor = process->monitors[i];
        struct rs_thread_record thread = read_thread(table, process, monitor, facts, totals);
        enter_thread(totals, facts, rs_monitor_id(monitor).serial, &thread);
    }
}
