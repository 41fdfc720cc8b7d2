#include "agent/profile/profiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/profile/profile_tables.h"
#include "agent/profile/sample_rate.h"
#include "base/clock.h"
#include "base/memory.h"
#include "perf/trial.h"

enum { MOST_WAITING_BYTES = 64 << 20, THREAD_STACK_BYTES = 1 << 20 };

struct process {
    struct rs_profiled_process id;
    struct rs_address_space space;
    struct rs_profile profile;
};

/* Of its processes that have ended. */
struct rank {
    uint64_t serial;
    struct rs_profile profile;
};

struct rs_profiler {
    struct rs_profile_rules rules;
    struct rs_perf_event clock;
    _Atomic enum rs_profiler_state state;
    _Atomic uint64_t sample_cost_ns;
    const char *why_forbidden;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the members from here to `is_finishing` */
    pthread_cond_t has_changed;
    struct rs_sample_batch *oldest, **end;
    size_t waiting_bytes;
    uint64_t posted, summed, awaited; /* counts of batches; a caller enters after `awaited` */
    bool is_busy, is_finishing;

    struct process *processes;
    struct rank *ranks;
    size_t process_count, rank_count;
};

static void free_contents(struct rs_sample_batch *batch)
{
    for (size_t i = 0; i < batch->mapping_count; i++)
        free(batch->mappings[i].path);
    for (size_t i = 0; i < batch->sample_count; i++)
        free(batch->samples[i].stack);
    free(batch->mappings);
    free(batch->samples);
}

static struct process *process_of(struct rs_profiler *profiler, struct rs_profiled_process id)
{
    for (size_t i = 0; i < profiler->process_count; i++)
        if (profiler->processes[i].id.serial == id.serial)
            return &profiler->processes[i];
    struct process *process = RS_PUSH(profiler->processes, profiler->process_count);
    *process = (struct process){ id,
                                 { id.pid, id.own_pid, id.since_s, .entries = NULL },
                                 rs_profile_make(&profiler->rules) };
    return process;
}

static struct rank *rank_of(struct rs_profiler *profiler, uint64_t serial)
{
    for (size_t i = 0; i < profiler->rank_count; i++)
        if (profiler->ranks[i].serial == serial)
            return &profiler->ranks[i];
    struct rank *rank = RS_PUSH(profiler->ranks, profiler->rank_count);
    *rank = (struct rank){ serial, rs_profile_make(&profiler->rules) };
    return rank;
}

static void sum_batch(struct rs_profiler *profiler, struct rs_sample_batch *batch)
{
    struct process *process = process_of(profiler, batch->process);
    process->id = batch->process;
    process->space.perf_map_is_read = false;
    for (size_t i = 0; i < batch->mapping_count; i++)
        rs_address_space_add(&process->space, batch->mappings[i]);
    batch->mapping_count = 0;
    rs_profile_add_batch(&process->profile, &profiler->rules, &process->space, batch);
    if (!batch->is_last)
        return;
    rs_profile_merge(&rank_of(profiler, process->id.rank_serial)->profile, &process->profile,
                     &process->space);
    rs_profile_free(&process->profile);
    rs_address_space_free(&process->space);
    *process = profiler->processes[--profiler->process_count];
}

/* Gives the event, which keeps the kernel ready for the others. */
static int try_clock(struct rs_profiler *profiler)
{
    struct rs_error err;
    int fd;
    rs_perf_open(&profiler->clock, 1, 0, -1, &fd);
    if (fd < 0) {
        rs_perf_explain(&profiler->clock, false, -fd, &err);
        profiler->why_forbidden = rs_pooled(err.message);
    } else {
        profiler->sample_cost_ns = rs_measure_sample_cost_ns(&profiler->clock, fd);
    }
    profiler->state = fd < 0 ? RS_PROFILER_FORBIDDEN : RS_PROFILER_READY;
    return fd;
}

static void *sum_until_finished(void *argument)
{
    struct rs_profiler *profiler = argument;
    const int clock = try_clock(profiler);
    pthread_mutex_lock(&profiler->lock);
    while (!profiler->is_finishing) {
        struct rs_sample_batch *batch = profiler->oldest;
        if (!batch || profiler->is_busy || profiler->summed == profiler->awaited) {
            pthread_cond_wait(&profiler->has_changed, &profiler->lock);
            continue;
        }
        profiler->oldest = batch->next;
        profiler->end = batch->next ? profiler->end : &profiler->oldest;
        profiler->is_busy = true;
        pthread_mutex_unlock(&profiler->lock);
        sum_batch(profiler, batch);
        free_contents(batch);
        pthread_mutex_lock(&profiler->lock);
        profiler->waiting_bytes -= batch->bytes;
        profiler->summed++;
        profiler->is_busy = false;
        free(batch);
        pthread_cond_broadcast(&profiler->has_changed);
    }
    pthread_mutex_unlock(&profiler->lock);
    rs_perf_close(&clock, 1);
    return NULL;
}

struct rs_profiler *rs_profiler_start(const struct rs_counter_setup *setup, bool has_stacks,
                                      struct rs_perf_event clock)
{
    struct rs_profiler *profiler = rs_alloc(1, sizeof *profiler);
    *profiler = (struct rs_profiler){ { setup, has_stacks ? rs_alloc(1, sizeof(struct rs_call_tree))
                                                          : NULL },
                                      clock,
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .has_changed = PTHREAD_COND_INITIALIZER,
                                      .end = &profiler->oldest,
                                      .awaited = UINT64_MAX };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES); /* the default is `ulimit -s` */
    const int code = pthread_create(&profiler->thread, &attributes, sum_until_finished, profiler);
    pthread_attr_destroy(&attributes);
    if (code == 0)
        return profiler;
    free(profiler->rules.calls);
    free(profiler);
    return NULL;
}

bool rs_profiler_finish(struct rs_profiler *profiler)
{
    pthread_mutex_lock(&profiler->lock);
    profiler->is_finishing = true;
    pthread_cond_broadcast(&profiler->has_changed);
    pthread_mutex_unlock(&profiler->lock);
    if (pthread_timedjoin_np(profiler->thread, NULL, &(struct timespec){ time(NULL) + 2, 0 }) != 0)
        return false;
    for (struct rs_sample_batch *batch; (batch = profiler->oldest); free(batch)) {
        profiler->oldest = batch->next;
        free_contents(batch);
    }
    for (size_t i = 0; i < profiler->process_count; i++) {
        rs_profile_free(&profiler->processes[i].profile);
        rs_address_space_free(&profiler->processes[i].space);
    }
    for (size_t i = 0; i < profiler->rank_count; i++)
        rs_profile_free(&profiler->ranks[i].profile);
    rs_call_tree_free(profiler->rules.calls);
    free(profiler->processes);
    free(profiler->ranks);
    free(profiler);
    return true;
}

enum rs_profiler_state rs_profiler_state(const struct rs_profiler *profiler)
{
    return profiler->state;
}

uint64_t rs_profiler_sample_cost_ns(const struct rs_profiler *profiler)
{
    return profiler->sample_cost_ns;
}

bool rs_profiler_post(struct rs_profiler *profiler, const struct rs_sample_batch *batch)
{
    struct rs_sample_batch *own = rs_alloc(1, sizeof *own);
    *own = *batch;
    pthread_mutex_lock(&profiler->lock);
    const bool has_room = profiler->waiting_bytes < MOST_WAITING_BYTES;
    if (!has_room) {
        free_contents(own);
        *own = (struct rs_sample_batch){
            batch->process, batch->is_last,
            .loss = "some samples were lost while the agent read debug information"
        };
    }
    profiler->waiting_bytes += own->bytes;
    profiler->posted++;
    *profiler->end = own;
    profiler->end = &own->next;
    pthread_mutex_unlock(&profiler->lock);
    pthread_cond_broadcast(&profiler->has_changed); /* or it would wake only to wait for the lock */
    return has_room;
}

bool rs_profiler_enter(struct rs_profiler *profiler, uint64_t wait_ns)
{
    const uint64_t end_ns = rs_clock_ns(CLOCK_REALTIME) + wait_ns;
    const struct timespec end = { (time_t)(end_ns / RS_NS_PER_S), (long)(end_ns % RS_NS_PER_S) };
    pthread_mutex_lock(&profiler->lock);
    profiler->awaited = profiler->posted;
    while (profiler->summed < profiler->awaited &&
           pthread_cond_timedwait(&profiler->has_changed, &profiler->lock, &end) == 0)
        continue;
    const bool has_entered = profiler->summed == profiler->awaited;
    profiler->is_busy = profiler->is_busy || has_entered;
    profiler->awaited = UINT64_MAX;
    pthread_mutex_unlock(&profiler->lock);
    return has_entered;
}

void rs_profiler_leave(struct rs_profiler *profiler)
{
    pthread_mutex_lock(&profiler->lock);
    profiler->is_busy = false;
    pthread_cond_broadcast(&profiler->has_changed);
    pthread_mutex_unlock(&profiler->lock);
}

static void fill_rank(struct rs_profiler *profiler, struct rs_rank_record *rank)
{
    struct rs_profile sum = rs_profile_make(&profiler->rules);
    rs_profile_merge(&sum, &rank_of(profiler, rank->serial)->profile, NULL);
    for (struct process *process = profiler->processes;
         process < profiler->processes + profiler->process_count; process++)
        if (process->id.rank_serial == rank->serial)
            rs_profile_merge(&sum, &process->profile, &process->space);
    rs_profile_to_tables(&sum, &profiler->rules, rank);
    rs_profile_free(&sum);
}

void rs_profiler_fill(struct rs_profiler *profiler, struct rs_record *record)
{
    uint64_t first_serial = record->rank_count > 0 ? UINT64_MAX : 0;
    for (struct rs_rank_record *rank = record->ranks; rank < record->ranks + record->rank_count;
         rank++) {
        if (profiler->state == RS_PROFILER_FORBIDDEN)
            rs_note_no_profile(rank, profiler->why_forbidden);
        else
            fill_rank(profiler, rank);
        first_serial = rs_clamp_ns(first_serial, 0, rank->serial);
    }
    for (size_t i = profiler->rank_count; i-- > 0;) {
        if (profiler->ranks[i].serial < first_serial) {
            rs_profile_free(&profiler->ranks[i].profile);
            profiler->ranks[i] = profiler->ranks[--profiler->rank_count];
        }
    }
}
