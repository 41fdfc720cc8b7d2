#include "agent/profile/sampling.h"

#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* Threads and processes that end sooner are spared the cost of a clock. */
#define FIRST_SAMPLE_NS (4 * RS_NS_PER_MS)
#define LONGEST_REST_NS (100 * RS_NS_PER_MS)
/* Between these, a few rings are read after an eighth of the run so far, if the agent is awake. */
#define SHORTEST_READ_GAP_NS (50 * RS_NS_PER_MS)
#define LONGEST_READ_GAP_NS RS_NS_PER_S
/* A job that maps code after its start may be compiling it, and soon removes each file. */
#define START_NS RS_NS_PER_S
#define COMPILING_NS (2 * RS_NS_PER_S)
#define COMPILING_READ_GAP_NS (100 * RS_NS_PER_MS)

struct sampled_thread {
    const struct rs_stored_counters *counters;
    struct rs_thread_sampler *sampler;
    pid_t tid;
    bool has_clock;
    uint64_t due_ns; /* of its clock's start; UINT64_MAX after that */
};

struct rs_sampled_process {
    struct rs_sampling *sampling;
    const uint64_t *rank_serial;
    struct sampled_thread *threads;
    size_t thread_count;
    struct rs_sample_batch batch;
    bool was_sampled, was_posted;
    uint64_t latest_time; /* of any sample */
};

struct rs_sampling {
    struct rs_sampling_rules rules;
    struct rs_profiler *profiler;
    struct rs_sampled_process **processes;
    size_t process_count;
    uint64_t due_ns, last_serial;
    uint64_t start_ns, read_ns, rest_until_ns;
    uint64_t mapped_ns; /* when a ring last told of new code, after the start */
};

struct rs_sampling *rs_sampling_start(struct rs_counter_setup *setup, bool has_stacks,
                                      uint64_t fixed_period_ns)
{
    const struct rs_sampling_rules rules = {
        setup, { has_stacks, .fixed_period_ns = fixed_period_ns }, epoll_create1(EPOLL_CLOEXEC), 0
    };
    struct rs_profiler *profiler = rs_profiler_start(setup, has_stacks, rs_sampling_clock(&rules));
    if (!profiler) {
        close(rules.epoll_fd);
        return NULL;
    }
    rs_prepare_counter_sampling(setup);
    struct rs_sampling *sampling = rs_alloc(1, sizeof *sampling);
    *sampling =
        (struct rs_sampling){ rules, profiler, .due_ns = UINT64_MAX, .start_ns = rs_now_ns() };
    return sampling;
}

void rs_sampling_finish(struct rs_sampling *sampling)
{
    if (!sampling || rs_profiler_finish(sampling->profiler))
        rs_code_files_close();
    if (!sampling)
        return;
    close(sampling->rules.epoll_fd);
    free(sampling->processes);
    free(sampling);
}

struct rs_profiler *rs_sampling_profiler(const struct rs_sampling *sampling)
{
    return sampling ? sampling->profiler : NULL;
}

int rs_sampling_fd(const struct rs_sampling *sampling)
{
    return sampling && sampling->rest_until_ns <= rs_now_ns() ? sampling->rules.epoll_fd : -1;
}

static void read_mappings(struct rs_sampled_process *process)
{
    struct rs_sample_batch *batch = &process->batch;
    rs_read_mapped_code(batch->process.pid, process->latest_time, &batch->mappings,
                        &batch->mapping_count);
    batch->lacks_mappings = false;
}

static void post(struct rs_sampled_process *process)
{
    struct rs_sample_batch *batch = &process->batch;
    if (batch->sample_count == 0 && batch->mapping_count == 0 && batch->kernel_ns == 0 &&
        !batch->loss && !(batch->is_last && process->was_posted))
        return;
    if (batch->lacks_mappings && batch->sample_count > 0)
        read_mappings(process);
    for (size_t i = 0; i < batch->sample_count; i++)
        if (batch->samples[i].time > process->latest_time)
            process->latest_time = batch->samples[i].time;
    batch->process.rank_serial = *process->rank_serial;
    const bool is_whole = rs_profiler_post(process->sampling->profiler, batch);
    *batch = (struct rs_sample_batch){ batch->process,
                                       .lacks_mappings = batch->lacks_mappings || !is_whole };
    process->was_posted = true;
}

static void read_process(struct rs_sampled_process *process)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct sampled_thread *thread = &process->threads[i];
        rs_thread_sampler_read(thread->sampler, &process->batch);
        /* Only a thread's own ring tells what it has mapped. */
        process->batch.lacks_mappings = process->batch.lacks_mappings || !thread->has_clock;
    }
    if (process->batch.mapping_count > 0 && process->latest_time > 0 &&
        rs_ns_since(process->sampling->start_ns) > START_NS)
        process->sampling->mapped_ns = rs_now_ns();
    post(process);
}

static bool has_many_threads(const struct rs_sampling *sampling)
{
    return sampling->rules.rate.thread_count >= RS_MANY_SAMPLED_THREADS;
}

/* Each ring asks to be read in its turn, however lately that was done. So with many threads the
 * agent stops listening, for a time in which none should fill by more than a fifth. */
static void rest(struct rs_sampling *sampling)
{
    const uint64_t now = rs_now_ns(), passed_ns = now - sampling->read_ns;
    const double factor = fmin(0.2 / fmax(sampling->rules.fullest, 0.01), 2);
    if (passed_ns < 2 * LONGEST_REST_NS && has_many_threads(sampling))
        sampling->rest_until_ns =
            now + rs_clamp_ns((uint64_t)((double)passed_ns * factor), 0, LONGEST_REST_NS);
    sampling->read_ns = now;
    sampling->rules.fullest = 0;
}

void rs_sampling_read(struct rs_sampling *sampling)
{
    struct epoll_event events[64];
    while (sampling &&
           epoll_wait(sampling->rules.epoll_fd, events, RS_COUNT(events), 0) == RS_COUNT(events))
        continue;
    /* All at once, since each time that the agent wakes it takes a core from a rank. */
    for (size_t i = 0; sampling && i < sampling->process_count; i++)
        read_process(sampling->processes[i]);
    if (sampling)
        rest(sampling);
}

static void start_clocks(struct rs_sampled_process *process, uint64_t soon_ns)
{
    bool has_started = false;
    for (struct sampled_thread *thread = process->threads;
         thread < process->threads + process->thread_count; thread++) {
        if (thread->due_ns > soon_ns) {
            process->sampling->due_ns = rs_clamp_ns(thread->due_ns, 0, process->sampling->due_ns);
            continue;
        }
        thread->due_ns = UINT64_MAX;
        thread->has_clock =
            rs_thread_sampler_start_clock(thread->sampler, thread->tid, &process->batch);
        has_started = has_started || thread->has_clock;
    }
    /* At once the first time, while the process is sure to be there. */
    if (has_started && !process->was_sampled)
        read_mappings(process);
    else if (has_started)
        process->batch.lacks_mappings = true;
    process->was_sampled = process->was_sampled || has_started;
}

static void start_due_clocks(struct rs_sampling *sampling)
{
    const enum rs_profiler_state state = rs_profiler_state(sampling->profiler);
    sampling->due_ns = state == RS_PROFILER_STARTING ? rs_now_ns() + FIRST_SAMPLE_NS : UINT64_MAX;
    sampling->rules.rate.cost_ns = rs_profiler_sample_cost_ns(sampling->profiler);
    for (size_t i = 0; state == RS_PROFILER_READY && i < sampling->process_count; i++)
        start_clocks(sampling->processes[i], rs_now_ns() + FIRST_SAMPLE_NS / 2);
}

/* Large rings seldom ask, yet periods are tuned and mappings followed only when they are read.
 * Gives when the agent must wake for that. */
static uint64_t read_few_rings(struct rs_sampling *sampling)
{
    if (sampling->rules.rate.thread_count == 0 || has_many_threads(sampling))
        return UINT64_MAX;
    const uint64_t longest_ns = rs_ns_since(sampling->mapped_ns) < COMPILING_NS
                                    ? COMPILING_READ_GAP_NS
                                    : LONGEST_READ_GAP_NS;
    if (rs_ns_since(sampling->read_ns) >=
        rs_clamp_ns(rs_ns_since(sampling->start_ns) / 8, SHORTEST_READ_GAP_NS, longest_ns))
        rs_sampling_read(sampling);
    return rs_ns_since(sampling->mapped_ns) < COMPILING_NS
               ? sampling->read_ns + COMPILING_READ_GAP_NS
               : UINT64_MAX;
}

uint64_t rs_sampling_tick(struct rs_sampling *sampling)
{
    if (!sampling)
        return UINT64_MAX;
    if (sampling->due_ns <= rs_now_ns())
        start_due_clocks(sampling);
    const uint64_t due_ns = rs_clamp_ns(read_few_rings(sampling), 0, sampling->due_ns);
    return sampling->rest_until_ns > rs_now_ns() ? rs_clamp_ns(sampling->rest_until_ns, 0, due_ns)
                                                 : due_ns;
}

struct rs_sampled_process *rs_sampling_add_process(struct rs_sampling *sampling,
                                                   struct rs_profiled_process id,
                                                   const uint64_t *rank_serial)
{
    if (!sampling)
        return NULL;
    id.serial = ++sampling->last_serial;
    struct rs_sampled_process *process = rs_alloc(1, sizeof *process);
    *process = (struct rs_sampled_process){ sampling, rank_serial,
                                            .batch = { id, .lacks_mappings = true } };
    return *RS_PUSH(sampling->processes, sampling->process_count) = process;
}

void rs_sampled_process_end(struct rs_sampled_process *process)
{
    if (!process)
        return;
    struct rs_sampling *sampling = process->sampling;
    process->batch.is_last = true;
    post(process);
    for (size_t i = 0; i < sampling->process_count; i++)
        if (sampling->processes[i] == process)
            sampling->processes[i] = sampling->processes[--sampling->process_count];
    free(process->threads);
    free(process);
}

void rs_sampled_thread_add(struct rs_sampled_process *process,
                           const struct rs_stored_counters *counters, pid_t tid,
                           enum rs_thread_kind kind)
{
    if (!process || tid <= 0)
        return;
    struct rs_sampling *sampling = process->sampling;
    const uint64_t due_ns = rs_now_ns() + FIRST_SAMPLE_NS;
    *RS_PUSH(process->threads, process->thread_count) = (struct sampled_thread){
        counters, rs_thread_sampler_open(&sampling->rules, counters, kind, &process->batch), tid,
        false, due_ns
    };
    sampling->due_ns = rs_clamp_ns(due_ns, 0, sampling->due_ns);
}

void rs_sampled_thread_note_usage(struct rs_sampled_process *process,
                                  const struct rs_stored_counters *counters,
                                  const struct rs_usage *usage)
{
    /* Waiting for a launcher or a file at the start says nothing about the rest. */
    enum { SWITCHES_AT_START = 1000 };
    const double per_s =
        ((double)(usage->voluntary_switches + usage->forced_switches) - SWITCHES_AT_START) * 1e9 /
        ((double)usage->cpu_ns + 1);
    for (size_t i = 0; process && i < process->thread_count; i++)
        if (process->threads[i].counters == counters)
            rs_thread_sampler_note_switches(process->threads[i].sampler, per_s, &process->batch);
}

uint64_t rs_sampled_thread_remove(struct rs_sampled_process *process,
                                  const struct rs_stored_counters *counters)
{
    for (size_t i = 0; process && i < process->thread_count; i++) {
        const struct sampled_thread thread = process->threads[i];
        if (thread.counters != counters)
            continue;
        process->threads[i] = process->threads[--process->thread_count];
        /* Its samples wait in the batch, for the mappings that other threads' rings may hold. */
        if (process->was_sampled)
            rs_thread_sampler_read(thread.sampler, &process->batch);
        const uint64_t cpu_ns = rs_thread_sampler_close(thread.sampler, &process->batch);
        process->batch.lacks_mappings = process->batch.lacks_mappings || !thread.has_clock;
        return cpu_ns;
    }
    return 0;
}
