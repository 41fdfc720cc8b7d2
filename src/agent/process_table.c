#include "agent/process_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/node_memory.h"
#include "agent/process_threads.h"
#include "agent/procfs.h"
#include "agent/rank_memory.h"
#include "base/clock.h"
#include "base/memory.h"

/* A checkpoint takes a program that has been silent for this long to be one without the probe. */
#define LONGEST_LOADING_NS (2 * RS_NS_PER_S)

/* A first process that ends sooner has only started the work, as one does that becomes a daemon. */
#define SHORTEST_WORK_NS RS_NS_PER_S
/* A message that is older has waited for a stalled agent. */
#define FRESH_NS (200 * RS_NS_PER_MS)

enum { LOADER_FAILED = 127 };

void rs_process_table_start(struct rs_process_table *table, const struct rs_counter_setup *setup)
{
    rs_now_ns(); /* the first call is slow, and would part the two readings below */
    *table = (struct rs_process_table){ .setup = setup,
                                        .start_ns = rs_now_ns(),
                                        .start_ticks = rs_ticks() };
}

void rs_process_table_free(struct rs_process_table *table)
{
    while (table->process_count > 0)
        rs_process_table_reap(table, table->processes[0]);
    for (size_t i = 0; i < table->rank_count; i++) {
        rs_rank_totals_free(table->ranks[i]);
        free(table->ranks[i]);
    }
    free(table->ranks);
    free(table->processes);
    rs_teardowns_free(table);
    free(table->daemons);
    free(table->memory_limit.kills_file);
}

double rs_process_table_ns_per_tick(const struct rs_process_table *table)
{
    const uint64_t ns = rs_now_ns() - table->start_ns, ticks = rs_ticks() - table->start_ticks;
    return ticks > 0 ? (double)ns / (double)ticks : 0;
}

struct rs_process *rs_process_table_find(const struct rs_process_table *table, pid_t pid)
{
    for (size_t i = 0; i < table->process_count; i++)
        if (table->processes[i]->pid == pid)
            return table->processes[i];
    return NULL;
}

bool rs_process_table_is_around_ranks(const struct rs_process_table *table,
                                      const struct rs_rank_totals *totals)
{
    return totals->rank == RS_NO_RANK && (table->has_ranks || table->saw_launcher);
}

void rs_process_leave_rank(struct rs_process_table *table, const struct rs_process *process)
{
    process->totals->live_processes--;
    table->live_ranked -= process->totals->rank != RS_NO_RANK;
}

void rs_process_forget_awaited(struct rs_process *process)
{
    free(process->awaited);
    process->awaited = NULL;
}

void rs_process_mark_probed(struct rs_process *process)
{
    rs_process_forget_awaited(process);
    process->image = 0;
    process->facts.escaped = false;
}

bool rs_process_table_has_daemons(struct rs_process_table *table)
{
    for (size_t i = table->daemon_count; i-- > 0;) {
        const uint64_t birth = rs_process_state(table->daemons[i].pid).birth;
        if (birth == 0 || birth != table->daemons[i].birth)
            table->daemons[i] = table->daemons[--table->daemon_count];
    }
    return table->daemon_count > 0;
}

void rs_process_table_add_daemon(struct rs_process_table *table, pid_t pid, uint64_t birth,
                                 int32_t rank, const char *launch)
{
    struct rs_daemon *daemon = RS_PUSH(table->daemons, table->daemon_count);
    *daemon = (struct rs_daemon){ pid, birth, rank, "" };
    memcpy(daemon->launch, launch, strlen(launch));
}

static void add_ended_process(struct rs_rank_totals *totals, struct rs_process_facts *facts)
{
    facts->end_ns = facts->end_ns ? facts->end_ns : rs_now_ns();
    facts->end_at = rs_ticks();
    rs_rank_totals_add_process(totals, facts);
}

/* For a process whose awaited program never said HELLO. */
static void mark_unprobed(const struct rs_process *process, struct rs_process_facts *facts,
                          struct rs_rank_totals *totals)
{
    char *name = rs_format("%s " RS_NOT_MEASURABLE, process->awaited);
    if (process->heard) {
        free(facts->program);
        facts->program = name;
        facts->escaped = true;
        rs_rank_totals_note_escape(totals, facts);
    } else {
        rs_rank_totals_add_unheard(totals, name);
        free(name);
    }
}

/* Gives its segment. */
static struct rs_segment_map *remove_process(struct rs_process_table *table,
                                             struct rs_process *process, enum rs_ending ending,
                                             int32_t exit_status)
{
    struct rs_segment_map *segment = process->segment;
    rs_process_retire_threads(table, process, false);
    process->facts.ending = ending;
    process->facts.exit_status = exit_status;
    if (process->heard)
        add_ended_process(process->totals, &process->facts);
    struct rs_memory_looks *looks = &process->totals->memory;
    looks->ended_bytes =
        rs_clamp_ns(process->memory.resident.bytes, looks->ended_bytes, UINT64_MAX);
    looks->most_bytes =
        rs_clamp_ns(rs_process_take_new_peak(process), looks->most_bytes, UINT64_MAX);
    rs_process_leave_rank(table, process);
    for (size_t i = 0; i < table->process_count; i++)
        if (table->processes[i] == process)
            table->processes[i] = table->processes[--table->process_count];
    rs_perf_close(&process->pidfd, 1);
    free(process->facts.program);
    free(process->facts.mpi_library);
    free(process->awaited);
    free(process->monitors);
    free(process);
    return segment;
}

/* A rank ends with its first process and the one that used MPI. With no MPI, that holds only where
 * the first did the work, and what is left has detached itself. */
static bool leaves_only_daemons(const struct rs_process_table *table,
                                const struct rs_rank_totals *totals)
{
    const struct rs_process_facts *first = &totals->first;
    const bool used_mpi = totals->main_process.mpi_library != NULL;
    if (first->serial != totals->first_serial || (totals->rank != RS_NO_RANK && !*totals->launch) ||
        (!used_mpi && first->end_ns - first->start_ns < SHORTEST_WORK_NS))
        return false;
    for (size_t i = 0; i < table->process_count; i++) {
        const struct rs_process *process = table->processes[i];
        if (process->totals != totals)
            continue;
        /* One that has ended is yet to be reaped, and this is then asked again. */
        const struct rs_process_state state = rs_process_state(process->pid);
        if (process->facts.mpi_library || state.birth == 0 || state.birth != process->birth ||
            (!used_mpi && state.session == totals->session))
            return false;
    }
    return true;
}

static void detach_daemon(struct rs_process_table *table, struct rs_process *process)
{
    char *name = rs_format("%s " RS_LEFT_RUNNING, process->facts.program);
    free(process->facts.program);
    process->facts.program = name;
    process->facts.is_daemon = true;
    process->image = 0;
    rs_process_table_add_daemon(table, process->pid, process->birth, process->totals->rank,
                                process->totals->launch);
    rs_segment_map_release(remove_process(table, process, RS_STILL_RUNNING, 0));
}

static struct rs_segment_map *end_process(struct rs_process_table *table,
                                          struct rs_process *process, enum rs_ending ending,
                                          int32_t exit_status)
{
    const struct rs_rank_totals *totals = process->totals;
    struct rs_segment_map *segment = remove_process(table, process, ending, exit_status);
    if (totals->live_processes > 0 && leaves_only_daemons(table, totals))
        for (size_t i = table->process_count; i-- > 0;)
            if (table->processes[i]->totals == totals)
                detach_daemon(table, table->processes[i]);
    return segment;
}

/* After pthread_exit in main, no thread that is still watched may be left to tell this. */
static void take_last_sample(struct rs_process_table *table, struct rs_process *process,
                             pid_t own_tid)
{
    struct rs_thread_ids ids = { own_tid, own_tid, own_tid };
    struct rs_process_sample last;
    if (process->birth == 0 ||
        (process->is_nested && !rs_thread_ids_find(process->pid, own_tid, &ids)) ||
        !rs_sample_process(process->pid, ids.in_proc, &last))
        return;
    rs_merge_cell(RS_MERGE_MAX, &process->facts.figures[RS_PEAK_MEMORY_BYTES],
                  (int64_t)last.peak_memory_bytes);
    process->memory.resident.bytes = last.resident_bytes;
    rs_process_io(process->pid, &process->facts.kernel_io);
    if (last.thread_count > process->monitor_count)
        rs_process_find_threads(table, process);
    rs_rank_memory_sample_at_exit(table, process);
}

struct rs_segment_map *rs_process_table_exit(struct rs_process_table *table,
                                             struct rs_process *process,
                                             const struct rs_message *exit_message)
{
    struct rs_process_facts *facts = &process->facts;
    /* A process that forbids debugging hides its image just as a setuid one does. */
    if (facts->escaped)
        rs_process_rename(process, rs_process_state(process->pid), false);
    rs_process_mark_probed(process);
    take_last_sample(table, process, exit_message->tid);
    if (exit_message->sent_ns >= facts->start_ns && exit_message->sent_ns + FRESH_NS < rs_now_ns())
        facts->end_ns = exit_message->sent_ns;
    else
        facts->figures[RS_AGENT_WAIT_S] += (int64_t)rs_ns_since(exit_message->sent_ns);
    facts->figures[RS_AGENT_WAIT_S] +=
        (int64_t)(process->segment->mailbox->waited_ns % (UINT64_C(1) << 56));
    process->undivided = exit_message->own;
    facts->family = exit_message->children;
    rs_usage_subtract(&facts->family, &process->earlier_children);
    rs_usage_add(&facts->family, &exit_message->own);
    rs_teardowns_collect(table);
    rs_teardown_watch(table, process);
    return end_process(table, process, RS_EXITED, exit_message->exit_status & 0xff);
}

void rs_process_table_reap(struct rs_process_table *table, struct rs_process *process)
{
    int status = rs_process_wait_status(process->pid, process->birth, process->pidfd);
    const uint32_t likely = process->segment ? process->segment->mailbox->likely_exit_status : 0;
    if (status < 0 && likely > 0)
        status = W_EXITCODE((int)((likely - 1) & 0xff), 0);
    /* A program whose libraries are not found never reaches the probe, and nor may one that is
     * killed at once. */
    const bool cut_short =
        status >= 0 && (WIFEXITED(status) ? WEXITSTATUS(status) == LOADER_FAILED
                                          : rs_now_ns() - process->awaited_ns < LONGEST_LOADING_NS);
    if (process->awaited && !cut_short)
        mark_unprobed(process, &process->facts, process->totals);
    const bool exited = status >= 0 && WIFEXITED(status);
    process->facts.ended_unannounced = true;
    process->facts.is_out_of_memory = process->heard &&
                                      (status < 0 || (!exited && WTERMSIG(status) == SIGKILL)) &&
                                      rs_memory_limit_take_kill(&table->memory_limit);
    rs_segment_map_release(end_process(table, process, exited ? RS_EXITED : RS_KILLED,
                                       exited       ? WEXITSTATUS(status)
                                       : status < 0 ? 0
                                                    : 128 + WTERMSIG(status)));
}

static bool is_same_step(const struct rs_rank_totals *ended, const struct rs_rank_totals *live)
{
    return strcmp(ended->launch, live->launch) == 0;
}

bool rs_process_table_forget_earlier_steps(struct rs_process_table *table)
{
    const struct rs_rank_totals *live = NULL;
    bool same_step = false, rank_came_again = false;
    for (size_t i = 0; i < table->rank_count; i++)
        if (table->ranks[i]->rank != RS_NO_RANK && table->ranks[i]->live_processes > 0)
            live = table->ranks[i];
    for (size_t i = 0; live && i < table->rank_count; i++) {
        const struct rs_rank_totals *totals = table->ranks[i];
        const bool has_ended_part = totals->rank != RS_NO_RANK && totals->main_process.serial != 0;
        same_step = same_step || (has_ended_part && is_same_step(totals, live));
        /* Only a launch with no name has two sets of totals for one rank. */
        rank_came_again =
            rank_came_again || (has_ended_part && totals != live && is_same_step(totals, live) &&
                                totals->rank == live->rank);
    }
    if (!live || (same_step && !rank_came_again))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < table->rank_count; i++) {
        struct rs_rank_totals *totals = table->ranks[i];
        if (totals->rank == RS_NO_RANK || totals->live_processes > 0) {
            table->ranks[kept++] = totals;
        } else {
            rs_rank_totals_free(totals);
            free(totals);
        }
    }
    table->rank_count = kept;
    return true;
}

uint64_t rs_process_table_sample(struct rs_process_table *table, bool all)
{
    uint64_t next_ns = UINT64_MAX;
    for (size_t i = 0; all && i < table->process_count; i++)
        rs_process_io(table->processes[i]->pid, &table->processes[i]->facts.kernel_io);
    for (size_t i = 0; i < table->process_count; i++)
        if (rs_process_sample(table, table->processes[i], all, &next_ns))
            table->processes[i]->totals->memory.due_ns = 0;
    for (size_t i = 0; i < table->process_count; i++) {
        struct rs_rank_totals *totals = table->processes[i]->totals;
        if (totals->memory.due_ns <= rs_now_ns())
            rs_rank_memory_sample(table, totals);
        next_ns = rs_clamp_ns(next_ns, 0, totals->memory.due_ns);
    }
    return next_ns;
}

static void add_live_process(const struct rs_process_table *table, const struct rs_process *process,
                             struct rs_rank_totals *totals)
{
    struct rs_process_facts facts = process->facts;
    facts.program = rs_strdup(facts.program);
    if (process->awaited && rs_now_ns() - process->awaited_ns > LONGEST_LOADING_NS)
        mark_unprobed(process, &facts, totals);
    rs_process_enter_threads(table, process, &facts, totals);
    if (process->heard)
        add_ended_process(totals, &facts);
    free(facts.program);
}

void rs_process_table_record(const struct rs_process_table *table, struct rs_record *record)
{
    for (size_t i = 0; i < table->rank_count; i++) {
        if (rs_process_table_is_around_ranks(table, table->ranks[i]))
            continue;
        struct rs_rank_totals totals = rs_rank_totals_copy(table->ranks[i]);
        for (size_t p = 0; p < table->process_count; p++)
            if (table->processes[p]->totals == table->ranks[i])
                add_live_process(table, table->processes[p], &totals);
        if (totals.main_process.serial == 0)
            rs_rank_totals_free(&totals);
        else
            rs_rank_totals_to_record(&totals, rs_process_table_ns_per_tick(table),
                                     RS_PUSH(record->ranks, record->rank_count));
    }
}
