#include "agent/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/activity_harvest.h"
#include "agent/procfs.h"
#include "agent/region_meter.h"
#include "counters/clock.h"
#include "mpi_call_names.h"
#include "record/cpu_list.h"
#include "util/memory.h"

#define SHORTEST_GAP_NS (UINT64_C(1) << 24) /* 17 ms */
#define LONGEST_GAP_NS (UINT64_C(1) << 34)  /* 17 s */

struct rs_watch {
    const struct rs_counting *counting;
    const struct rs_thread_row *row;
    int *fds;
    pid_t pid;
    struct rs_watch_id id;
    uint64_t start_ns, seen_ns, image;
    bool sampled, vanished;
    bool asleep; /* it did not run between its last two samples */
    int64_t first_migrations;
    int32_t last_cpu;
    struct rs_cpu_mask allowed;
    struct rs_thread_record so_far; /* its counts and MPI time are those of earlier rows only */
};

static const struct rs_thread_row *map_row(int fd)
{
    struct stat status;
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
        status.st_size != (off_t)sizeof(struct rs_thread_row))
        return NULL;
    void *row = mmap(NULL, sizeof(struct rs_thread_row), PROT_READ, MAP_SHARED, fd, 0);
    return row == MAP_FAILED ? NULL : row;
}

static void visit(struct rs_thread_record *thread, int32_t cpu, uint64_t cpu_ns)
{
    if (cpu < 0 || cpu >= RS_MAX_CPUS)
        return;
    for (size_t i = 0; i < thread->visit_count; i++) {
        if (thread->visits[i].cpu == (uint32_t)cpu) {
            thread->visits[i].cpu_ns += cpu_ns;
            return;
        }
    }
    *RS_PUSH(thread->visits, thread->visit_count) = (struct rs_visit){ (uint32_t)cpu, cpu_ns };
}

struct rs_watch *rs_watch_open(const struct rs_counting *counting, pid_t pid, const int *fds,
                               size_t fd_count)
{
    const struct rs_thread_row *row = fd_count > 0 ? map_row(fds[0]) : NULL;
    if (!row) {
        rs_perf_close(fds, fd_count);
        return NULL;
    }
    const uint32_t role = row->role;
    const uint64_t now = rs_now_ns(), start_ns = row->start_ns;
    struct rs_watch *watch = rs_alloc(1, sizeof *watch);
    *watch = (struct rs_watch){
        .counting = counting,
        .row = row,
        .fds = rs_alloc(counting->welcome.counter_count, sizeof(int)),
        .pid = pid,
        .id = { row->tid, role <= RS_ROLE_MPI ? role : RS_ROLE_PTHREAD, row->serial },
        .start_ns = start_ns < now ? start_ns : now,
        .seen_ns = now,
        .last_cpu = row->start_cpu,
        .so_far = { .migrations = -1,
                    .counts = rs_alloc(counting->column_count, sizeof(struct rs_count)) },
    };
    close(fds[0]);
    size_t next = 1;
    for (size_t i = 0; i < counting->welcome.counter_count; i++) {
        const int code = row->open_error[i];
        /* The kernel drops the descriptors for which the agent has no room. */
        watch->fds[i] = code > 0 ? -code : next < fd_count ? fds[next++] : -EMFILE;
    }
    rs_perf_close(fds + next, fd_count - next);
    visit(&watch->so_far, watch->last_cpu, 0);
    rs_region_meter_follow(counting->regions, &row->activity);
    return watch;
}

void rs_watch_continue(struct rs_watch *watch, const struct rs_thread_record *earlier)
{
    const struct rs_counting *counting = watch->counting;
    /* PAPI's counts went with the earlier image; the kernel's usage goes on by itself. */
    bool carried[RS_MAX_THREAD_COUNTERS + RS_MAX_PAPI_EVENTS] = { false };
    for (size_t i = 0; i < counting->welcome.counter_count; i++) {
        const size_t column = counting->perf_column[i];
        if (!carried[column])
            rs_count_add(&watch->so_far.counts[column], &earlier->counts[column]);
        carried[column] = true;
    }
    for (size_t i = 0; i < earlier->visit_count; i++)
        if (earlier->visits[i].cpu_ns > 0)
            visit(&watch->so_far, (int32_t)earlier->visits[i].cpu, earlier->visits[i].cpu_ns);
    rs_activity_add(&watch->so_far.activity, &earlier->activity, counting->column_count);
    watch->so_far.mpi_ns = earlier->mpi_ns;
    watch->so_far.wall_ns = earlier->wall_ns;
}

void rs_watch_backdate(struct rs_watch *watch, uint64_t start_ns)
{
    watch->so_far.wall_ns = start_ns < watch->start_ns ? watch->start_ns - start_ns : 0;
}

void rs_watch_close(struct rs_watch *watch)
{
    rs_perf_close(watch->fds, watch->counting->welcome.counter_count);
    rs_region_meter_drop(watch->counting->regions, &watch->row->activity);
    munmap((void *)watch->row, sizeof *watch->row);
    rs_thread_record_free(&watch->so_far, watch->counting->column_count);
    free(watch->fds);
    free(watch);
}

struct rs_watch_id rs_watch_id(const struct rs_watch *watch)
{
    return watch->id;
}

void rs_watch_counters(const struct rs_watch *watch, struct rs_passed *counters)
{
    counters->count = 0;
    for (size_t i = 0; i < watch->counting->welcome.counter_count; i++)
        if (watch->fds[i] >= 0)
            counters->fds[counters->count++] = watch->fds[i];
}

/* Samples fall on multiples of a power of two, so that threads of all ages share them: on a full
 * node, each time that the agent wakes it takes a core from a rank. */
uint64_t rs_watch_due_ns(const struct rs_watch *watch)
{
    uint64_t gap = SHORTEST_GAP_NS;
    while (gap < LONGEST_GAP_NS && 4 * gap <= watch->seen_ns - watch->start_ns)
        gap *= 2;
    /* A sample that was taken a little early stands for the one that was due. */
    return (watch->seen_ns + gap + 3 * gap / 4) / gap * gap;
}

/* A stray write of the application's can land in a row. What is left of it is then not believed. */
bool rs_watch_is_overwritten(const struct rs_watch *watch)
{
    const uint64_t beyond_belief = UINT64_C(1) << 60;
    const struct rs_thread_row *row = watch->row;
    if (row->tid != watch->id.tid || row->serial != watch->id.serial || row->ended > 1 ||
        row->mpi.used > 1 || row->mpi.current >= RS_MPI_MAX_CALLS)
        return true;
    for (size_t i = 0; row->mpi.used && i < RS_MPI_MAX_CALLS; i++)
        if (row->mpi.calls[i].calls >= beyond_belief)
            return true;
    return false;
}

static const struct rs_thread_row *believed_row(const struct rs_watch *watch)
{
    static struct rs_thread_row blank;
    for (size_t i = 0; i < RS_MAX_PAPI_EVENTS; i++)
        blank.papi[i].error = RS_PAPI_UNREAD;
    return rs_watch_is_overwritten(watch) ? &blank : watch->row;
}

bool rs_watch_said_goodbye(const struct rs_watch *watch)
{
    return watch->row->ended == 1 && !rs_watch_is_overwritten(watch);
}

static void advance(struct rs_watch *watch, const struct rs_usage *usage, int32_t cpu,
                    const struct rs_cpu_mask *allowed)
{
    struct rs_thread_record *thread = &watch->so_far;
    /* Time is credited to a CPU only if the thread was there before and after. That leaves out the
     * brief visits that hwloc and OpenMP runtimes pay to each CPU, and a main thread's loading. */
    const bool counts =
        cpu == watch->last_cpu && (watch->sampled || watch->id.role != RS_ROLE_MAIN);
    watch->last_cpu = cpu;
    const uint64_t before = thread->usage.cpu_ns;
    visit(thread, cpu, counts && usage->cpu_ns > before ? usage->cpu_ns - before : 0);
    thread->usage = *usage;
    watch->allowed = *allowed;
}

static bool has_not_run(const struct rs_watch *watch, struct rs_queueing now)
{
    return now.ran_ns > 0 && now.ran_ns == watch->so_far.queueing.ran_ns;
}

bool rs_watch_sleeps_on(struct rs_watch *watch)
{
    if (!watch->asleep || watch->row->ended ||
        !has_not_run(watch, rs_thread_queueing(watch->pid, watch->id.tid)))
        return false;
    watch->seen_ns = rs_now_ns();
    return true;
}

bool rs_watch_sample(struct rs_watch *watch, uint64_t *peak_memory)
{
    const struct rs_thread_row *row = watch->row;
    const uint64_t now = rs_now_ns();
    struct rs_thread_sample sample;
    const bool alive =
        !rs_watch_said_goodbye(watch) && rs_sample_thread(watch->pid, watch->id.tid, &sample);
    if (rs_watch_said_goodbye(watch)) {
        const uint64_t end_ns = row->end_ns;
        advance(watch, &row->usage, row->end_cpu, &row->allowed);
        watch->seen_ns = end_ns >= watch->start_ns && end_ns < now ? end_ns : now;
        return false;
    }
    watch->seen_ns = now;
    watch->vanished = !alive;
    if (!alive)
        return false;
    advance(watch, &sample.usage, sample.cpu, &sample.allowed);
    watch->asleep = has_not_run(watch, sample.queueing);
    watch->so_far.queueing = sample.queueing;
    if (!watch->sampled)
        watch->first_migrations = sample.migrations;
    if (sample.migrations >= 0)
        watch->so_far.migrations = sample.migrations - watch->first_migrations;
    watch->sampled = true;
    watch->image = sample.image;
    if (*peak_memory < sample.peak_memory_bytes)
        *peak_memory = sample.peak_memory_bytes;
    return true;
}

uint64_t rs_watch_image(const struct rs_watch *watch)
{
    return watch->image;
}

uint64_t rs_watch_open_call_ns(const struct rs_watch *watch, double ns_per_tick)
{
    const struct rs_thread_row *row = believed_row(watch);
    if (row->ended || row->mpi.current <= RS_MPI_LAST_LIFECYCLE_CALL)
        return 0;
    const uint64_t since = row->mpi.entered_at, now = rs_ticks();
    const double ns = since < now ? (double)(now - since) * ns_per_tick : 0;
    return (uint64_t)fmin(ns, (double)(watch->seen_ns - watch->start_ns));
}

void rs_watch_read(const struct rs_watch *watch, double ns_per_tick,
                   struct rs_thread_record *thread, struct rs_mpi_profile *profile,
                   struct rs_mpi_thread_state *mpi)
{
    const struct rs_thread_record *so_far = &watch->so_far;
    const struct rs_thread_row *row = believed_row(watch);
    const size_t columns = watch->counting->column_count;
    *mpi = (struct rs_mpi_thread_state){ 0 };
    rs_mpi_harvest(&row->mpi, ns_per_tick, profile, mpi);
    *thread = (struct rs_thread_record){
        .role = watch->id.role,
        .wall_ns = so_far->wall_ns + watch->seen_ns - watch->start_ns,
        .usage = so_far->usage,
        .usage_stale = watch->vanished,
        .queueing = so_far->queueing,
        .mpi_ns = so_far->mpi_ns + mpi->time_ns,
        .inside = rs_strdup(mpi->inside),
        .allowed = rs_cpu_list_format(&watch->allowed),
        .migrations = so_far->migrations,
        .activity = rs_activity_harvest(watch->counting, &row->activity, watch->fds, watch->id.role,
                                        ns_per_tick),
        .counts = rs_alloc(columns, sizeof *thread->counts),
    };
    for (size_t i = 0; i < so_far->visit_count; i++)
        *RS_PUSH(thread->visits, thread->visit_count) = so_far->visits[i];
    for (size_t i = 0; i < columns; i++)
        rs_count_add(&thread->counts[i], &so_far->counts[i]);
    rs_activity_add(&thread->activity, &so_far->activity, columns);
    rs_counting_read(watch->counting, watch->fds, row, thread->counts);
    /* A thread's counter is enabled for just the time that the thread runs. */
    for (size_t i = 0; thread->usage_stale && i < columns; i++)
        if (thread->usage.cpu_ns < thread->counts[i].reading.enabled_ns)
            thread->usage.cpu_ns = thread->counts[i].reading.enabled_ns;
}
