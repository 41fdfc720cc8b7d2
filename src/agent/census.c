#include "agent/census.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/procfs.h"
#include "counters/clock.h"
#include "util/memory.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* A checkpoint takes a program that has been silent for this long to be one without the probe. */
#define LONGEST_LOADING_NS (2 * RS_NS_PER_S)

enum { SPARE_DESCRIPTORS = 8, LOADER_FAILED = 127 };

void rs_census_start(struct rs_census *census, const struct rs_counting *counting)
{
    struct rlimit descriptors = { 0 };
    getrlimit(RLIMIT_NOFILE, &descriptors);
    const int limit = descriptors.rlim_cur < INT_MAX ? (int)descriptors.rlim_cur : INT_MAX;
    rs_now_ns(); /* the first call is slow, and would part the two readings below */
    *census = (struct rs_census){ .counting = counting,
                                  .start_ns = rs_now_ns(),
                                  .start_ticks = rs_ticks(),
                                  .fd_ceiling = limit - SPARE_DESCRIPTORS };
}

void rs_census_free(struct rs_census *census)
{
    while (census->process_count > 0)
        rs_census_bury(census, census->processes[0]);
    for (size_t i = 0; i < census->ledger_count; i++) {
        rs_ledger_free(census->ledgers[i]);
        free(census->ledgers[i]);
    }
    free(census->ledgers);
    free(census->processes);
    free(census->launchers);
}

double rs_census_ns_per_tick(const struct rs_census *census)
{
    const uint64_t ns = rs_now_ns() - census->start_ns, ticks = rs_ticks() - census->start_ticks;
    return ticks > 0 ? (double)ns / (double)ticks : 0;
}

struct rs_process *rs_census_find(const struct rs_census *census, pid_t pid)
{
    for (size_t i = 0; i < census->process_count; i++)
        if (census->processes[i]->pid == pid)
            return census->processes[i];
    return NULL;
}

static struct rs_ledger *ledger_for(struct rs_census *census, const struct rs_message *message)
{
    const bool ranked = message->rank >= 0;
    const int32_t rank = ranked ? message->rank : RS_NO_RANK;
    const char *launch = ranked ? message->launch : "";
    for (size_t i = census->ledger_count; i-- > 0;) {
        struct rs_ledger *ledger = census->ledgers[i];
        /* With no name for the launch, a rank that comes again after its end is a new step's. */
        if (ledger->rank == rank && strcmp(ledger->launch, launch) == 0 &&
            (!ranked || *launch || ledger->live_processes > 0))
            return ledger;
    }
    struct rs_ledger *ledger = rs_alloc(1, sizeof *ledger);
    *ledger = (struct rs_ledger){ .rank = rank,
                                  .world_size = RS_NO_RANK,
                                  .column_count = census->counting->column_count };
    memcpy(ledger->launch, launch, strlen(launch));
    *RS_PUSH(census->ledgers, census->ledger_count) = ledger;
    return ledger;
}

static void leave_ledger(struct rs_census *census, const struct rs_process *process)
{
    process->ledger->live_processes--;
    census->live_ranked -= process->ledger->rank != RS_NO_RANK;
}

static void join_ledger(struct rs_census *census, struct rs_process *process,
                        const struct rs_message *message)
{
    struct rs_ledger *ledger = ledger_for(census, message);
    if (process->ledger)
        leave_ledger(census, process);
    if (process->ledger && process->ledger != ledger)
        rs_ledger_move_rows(process->ledger, ledger, process->facts.serial);
    process->ledger = ledger;
    ledger->live_processes++;
    if (message->world_size > 0)
        ledger->world_size = message->world_size;
    census->live_ranked += ledger->rank != RS_NO_RANK;
    census->has_ranks = census->has_ranks || ledger->rank != RS_NO_RANK;
}

static struct rs_thread_record read_thread(const struct rs_census *census,
                                           const struct rs_watch *watch,
                                           struct rs_process_facts *facts, struct rs_ledger *ledger)
{
    struct rs_thread_record thread;
    struct rs_mpi_thread_state mpi;
    rs_watch_read(watch, rs_census_ns_per_tick(census), &thread, &ledger->mpi, &mpi);
    /* A rank that hangs in one call for an hour has been in MPI for that hour. */
    thread.mpi_ns += rs_watch_open_call_ns(watch, rs_census_ns_per_tick(census));
    if (rs_watch_is_overwritten(watch))
        facts->loss = RS_WHY_OVERWRITTEN;
    if (mpi.started_at)
        facts->mpi_started_at = mpi.started_at;
    if (mpi.finalized_at)
        facts->mpi_finalized_at = mpi.finalized_at;
    return thread;
}

static void enter_thread(struct rs_ledger *ledger, struct rs_process_facts *facts, uint64_t serial,
                         struct rs_thread_record *thread)
{
    rs_usage_add(&facts->usage, &thread->usage);
    rs_ledger_add_thread(ledger, facts, serial, thread);
}

static struct rs_thread_record take_watch(const struct rs_census *census,
                                          struct rs_process *process, size_t index)
{
    struct rs_watch *watch = process->watches[index];
    const struct rs_thread_record thread =
        read_thread(census, watch, &process->facts, process->ledger);
    rs_watch_close(watch);
    process->watches[index] = process->watches[--process->watch_count];
    return thread;
}

static void retire_watch(const struct rs_census *census, struct rs_process *process, size_t index)
{
    const uint64_t serial = rs_watch_id(process->watches[index]).serial;
    struct rs_thread_record thread = take_watch(census, process, index);
    enter_thread(process->ledger, &process->facts, serial, &thread);
}

static void name_program(struct rs_process *process, bool escaped)
{
    char *name = rs_process_name(process->pid);
    free(process->facts.program);
    process->facts.program = rs_format("%s%s", name, escaped ? " " RS_NOT_MEASURABLE : "");
    process->facts.escaped = escaped;
    free(name);
}

static bool sample_watch(struct rs_process *process, size_t index)
{
    if (!rs_watch_sample(process->watches[index], &process->facts.peak_memory_bytes))
        return false;
    /* After an exec, until the new image says HELLO. One that the probe is not in never does. */
    const uint64_t image = rs_watch_image(process->watches[index]);
    if (image && process->image && image != process->image && !process->facts.escaped)
        name_program(process, true);
    return true;
}

void rs_census_exec_failed(struct rs_process *process)
{
    free(process->awaited);
    process->awaited = NULL;
}

/* For a process that is heard from, and so has the probe in it. */
static void trust_image(struct rs_process *process)
{
    rs_census_exec_failed(process);
    process->image = 0;
    process->facts.escaped = false;
}

/* The old image's counters are read now, before the new image starts its own. */
static void continue_after_exec(const struct rs_census *census, struct rs_process *process)
{
    trust_image(process);
    while (process->watch_count > 0) {
        sample_watch(process, 0);
        if (rs_watch_id(process->watches[0]).tid == process->pid && !process->has_earlier_main) {
            process->earlier_main = take_watch(census, process, 0);
            process->has_earlier_main = true;
        } else {
            retire_watch(census, process, 0);
        }
    }
    name_program(process, false);
}

static int open_pidfd(const struct rs_census *census, pid_t pid)
{
    const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < census->fd_ceiling)
        return fd;
    close(fd);
    return -1;
}

static struct rs_process *new_process(struct rs_census *census, pid_t pid, uint64_t birth,
                                      const struct rs_message *hello)
{
    /* Loading came before the probe's constructor. The kernel dates the birth only to a clock tick,
     * and the CPU time so far is a second lower bound on the age. */
    struct rs_thread_sample main_thread;
    uint64_t age = rs_process_age_ns(birth);
    if (rs_sample_thread(pid, pid, &main_thread) && age < main_thread.usage.cpu_ns)
        age = main_thread.usage.cpu_ns;
    const uint64_t now = rs_now_ns();
    struct rs_process *process = rs_alloc(1, sizeof *process);
    *process = (struct rs_process){
        .pid = pid,
        .pidfd = open_pidfd(census, pid),
        .birth = birth,
        .earlier_children = hello->children,
        .facts = { .serial = ++census->last_serial,
                   .program = rs_process_name(pid),
                   .late = hello->arrival == RS_ARRIVAL_LATE,
                   .start_ns = age < now ? now - age : now },
    };
    *RS_PUSH(census->processes, census->process_count) = process;
    return process;
}

bool rs_census_hello(struct rs_census *census, pid_t pid, const struct rs_message *hello)
{
    uint64_t birth;
    if (!rs_process_birth(pid, &birth))
        return false;
    struct rs_process *process = rs_census_find(census, pid);
    if (process && process->birth != birth) {
        rs_census_bury(census, process);
        process = NULL;
    }
    if (process)
        continue_after_exec(census, process);
    else
        process = new_process(census, pid, birth, hello);
    process->image = rs_process_image(pid);
    process->heard = true;
    census->recent_hellos[census->hello_count++ % RS_RECENT_HELLOS] = pid;
    join_ledger(census, process, hello);
    return true;
}

static bool is_among(const pid_t *pids, size_t count, pid_t pid)
{
    for (size_t i = 0; i < count; i++)
        if (pids[i] == pid)
            return true;
    return false;
}

void rs_census_exec(struct rs_census *census, pid_t sender, const struct rs_message *message)
{
    const pid_t pid = message->relative > 0 ? message->relative : sender;
    struct rs_process *process = rs_census_find(census, pid);
    /* A parent tells of a child that it has spawned, which may have been quicker. The child's
     * number is of no use from another namespace. */
    if (pid != sender && (process || message->tid != sender ||
                          is_among(census->recent_hellos, RS_RECENT_HELLOS, pid)))
        return;
    if (!process) {
        uint64_t birth = 0; /* if it has ended, and is soon buried */
        rs_process_birth(pid, &birth);
        process = new_process(census, pid, birth, message);
        join_ledger(census, process, message);
    }
    free(process->awaited);
    process->awaited = rs_strdup(message->program);
    process->awaited_ns = rs_now_ns();
}

bool rs_census_launcher(struct rs_census *census, pid_t pid, pid_t parent)
{
    const struct rs_process *own = rs_census_find(census, pid),
                            *starter = own ? own : rs_census_find(census, parent);
    census->saw_launcher = true;
    /* One launcher can turn into another, or start one. */
    if (parent <= 0 || !starter || starter->ledger->rank != RS_NO_RANK ||
        is_among(census->launchers, census->launcher_count, pid) ||
        is_among(census->launchers, census->launcher_count, parent))
        return false;
    *RS_PUSH(census->launchers, census->launcher_count) = pid;
    return ++census->launches > 1;
}

void rs_census_thread(struct rs_census *census, struct rs_process *process, const int *fds,
                      size_t fd_count)
{
    /* Counters for which there is no room are reported as missing. */
    while (fd_count > 1 && fds[fd_count - 1] >= census->fd_ceiling)
        close(fds[--fd_count]);
    struct rs_watch *watch = rs_watch_open(census->counting, process->pid, fds, fd_count);
    if (!watch) {
        process->facts.loss = RS_WHY_NO_ROOM;
        return;
    }
    const pid_t tid = rs_watch_id(watch).tid;
    if (tid == process->pid && process->has_earlier_main) {
        rs_watch_continue(watch, &process->earlier_main);
        rs_thread_record_free(&process->earlier_main, census->counting->column_count);
        process->has_earlier_main = false;
    }
    /* Ended threads go at once: a stream of short ones must not use up the agent's descriptors. */
    for (size_t i = process->watch_count; i-- > 0;) {
        if (rs_watch_said_goodbye(process->watches[i])) {
            sample_watch(process, i);
            retire_watch(census, process, i);
        } else if (rs_watch_id(process->watches[i]).tid == tid) {
            struct rs_thread_record earlier = take_watch(census, process, i);
            rs_watch_continue(watch, &earlier);
            rs_thread_record_free(&earlier, census->counting->column_count);
        }
    }
    if (tid == process->pid)
        rs_watch_backdate(watch, process->facts.start_ns);
    *RS_PUSH(process->watches, process->watch_count) = watch;
    if (!sample_watch(process, process->watch_count - 1))
        retire_watch(census, process, process->watch_count - 1);
}

void rs_census_mpi_started(struct rs_census *census, struct rs_process *process,
                           const struct rs_message *message)
{
    free(process->facts.mpi_library);
    process->facts.mpi_library = rs_strdup(message->library);
    /* Tasks that srun gives no PMI are each rank 0 of 1 to MPI: the launcher's numbers say more. */
    if (process->ledger->rank == RS_NO_RANK || message->world_size > 1)
        join_ledger(census, process, message);
}

static void close_account(struct rs_ledger *ledger, struct rs_process_facts *facts)
{
    facts->end_ns = rs_now_ns();
    facts->end_at = rs_ticks();
    rs_ledger_add_process(ledger, facts);
}

/* For a process whose awaited program never said HELLO. */
static void give_up_on(const struct rs_process *process, struct rs_process_facts *facts,
                       struct rs_ledger *ledger)
{
    char *name = rs_format("%s " RS_NOT_MEASURABLE, process->awaited);
    if (process->heard) {
        free(facts->program);
        facts->program = name;
        facts->escaped = true;
        rs_ledger_note_escape(ledger, facts);
    } else {
        rs_ledger_add_unheard(ledger, name);
        free(name);
    }
}

static void end_process(struct rs_census *census, struct rs_process *process, enum rs_ending ending,
                        int32_t exit_status)
{
    while (process->watch_count > 0) {
        sample_watch(process, 0);
        retire_watch(census, process, 0);
    }
    if (process->has_earlier_main)
        enter_thread(process->ledger, &process->facts, 0, &process->earlier_main);
    process->facts.ending = ending;
    process->facts.exit_status = exit_status;
    if (process->heard)
        close_account(process->ledger, &process->facts);
    leave_ledger(census, process);
    for (size_t i = 0; i < census->process_count; i++)
        if (census->processes[i] == process)
            census->processes[i] = census->processes[--census->process_count];
    rs_perf_close(&process->pidfd, 1);
    free(process->facts.program);
    free(process->facts.mpi_library);
    free(process->awaited);
    free(process->watches);
    free(process);
}

void rs_census_exit(struct rs_census *census, struct rs_process *process,
                    const struct rs_message *goodbye)
{
    struct rs_process_facts *facts = &process->facts;
    /* A process that forbids debugging hides its image just as a setuid one does. */
    if (facts->escaped)
        name_program(process, false);
    trust_image(process);
    /* After pthread_exit in main, no thread that is still watched may be left to tell this. */
    struct rs_thread_sample last;
    if (rs_sample_thread(process->pid, goodbye->tid, &last) &&
        facts->peak_memory_bytes < last.peak_memory_bytes)
        facts->peak_memory_bytes = last.peak_memory_bytes;
    if (goodbye->lost_threads > 0)
        facts->loss = RS_WHY_NO_ROOM;
    facts->family = goodbye->children;
    rs_usage_subtract(&facts->family, &process->earlier_children);
    if (!facts->late)
        rs_usage_add(&facts->family, &goodbye->own);
    end_process(census, process, RS_EXITED, goodbye->exit_status & 0xff);
}

void rs_census_bury(struct rs_census *census, struct rs_process *process)
{
    const int status = rs_process_wait_status(process->pid, process->birth, process->pidfd);
    /* A program whose libraries are not found never reaches the probe, and nor may one that is
     * killed at once. */
    const bool cut_short =
        status >= 0 && (WIFEXITED(status) ? WEXITSTATUS(status) == LOADER_FAILED
                                          : rs_now_ns() - process->awaited_ns < LONGEST_LOADING_NS);
    if (process->awaited && !cut_short)
        give_up_on(process, &process->facts, process->ledger);
    if (status < 0)
        end_process(census, process, RS_KILLED, 0);
    else if (WIFEXITED(status))
        end_process(census, process, RS_EXITED, WEXITSTATUS(status));
    else
        end_process(census, process, RS_KILLED, 128 + WTERMSIG(status));
}

uint64_t rs_census_sample(struct rs_census *census, bool all)
{
    /* Those due soon go with those due now, so that the agent wakes less often. */
    const uint64_t soon = rs_now_ns() + 10 * RS_NS_PER_MS;
    uint64_t next = UINT64_MAX;
    for (size_t p = 0; p < census->process_count; p++) {
        struct rs_process *process = census->processes[p];
        for (size_t i = process->watch_count; i-- > 0;) {
            struct rs_watch *watch = process->watches[i];
            const bool due = all || (rs_watch_due_ns(watch) <= soon && !rs_watch_sleeps_on(watch));
            if (due && !sample_watch(process, i))
                retire_watch(census, process, i);
            else if (rs_watch_due_ns(watch) < next)
                next = rs_watch_due_ns(watch);
        }
    }
    return next;
}

static void add_live_process(const struct rs_census *census, const struct rs_process *process,
                             struct rs_ledger *ledger)
{
    struct rs_process_facts facts = process->facts;
    facts.program = rs_strdup(facts.program);
    if (process->awaited && rs_now_ns() - process->awaited_ns > LONGEST_LOADING_NS)
        give_up_on(process, &facts, ledger);
    for (size_t i = 0; i < process->watch_count; i++) {
        struct rs_thread_record thread = read_thread(census, process->watches[i], &facts, ledger);
        enter_thread(ledger, &facts, rs_watch_id(process->watches[i]).serial, &thread);
    }
    if (process->heard)
        close_account(ledger, &facts);
    free(facts.program);
}

void rs_census_record(const struct rs_census *census, struct rs_record *record)
{
    for (size_t i = 0; i < census->ledger_count; i++) {
        struct rs_ledger ledger = rs_ledger_copy(census->ledgers[i]);
        for (size_t p = 0; p < census->process_count; p++)
            if (census->processes[p]->ledger == census->ledgers[i])
                add_live_process(census, census->processes[p], &ledger);
        /* Scripts and launchers around the ranks are no part of the job's numbers. */
        const bool is_around_ranks =
            ledger.rank == RS_NO_RANK && (census->has_ranks || census->saw_launcher);
        if (ledger.principal.serial == 0 || is_around_ranks)
            rs_ledger_free(&ledger);
        else
            rs_ledger_to_record(&ledger, rs_census_ns_per_tick(census),
                                RS_PUSH(record->ranks, record->rank_count));
    }
}
