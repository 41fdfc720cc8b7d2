#include "agent/node.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/allocation.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/shell.h"
#include "hardware/topology.h"

/* Between these, a checkpoint comes after a quarter of the run so far. */
#define SHORTEST_CHECKPOINT_NS RS_NS_PER_S
#define LONGEST_CHECKPOINT_NS (30 * RS_NS_PER_S)

/* Token bucket: once the ranks have settled on their cores, sampling them takes on average
 * 1/CPU_BUDGET_DIVISOR of a core. */
#define SETTLING_NS (4 * RS_NS_PER_S)
#define SAVINGS_NS (10 * RS_NS_PER_S)
enum { CPU_BUDGET_DIVISOR = 1500 };

/* For which a rank waits at its exit. It waits less for the first record, and after a stall. */
#define LONGEST_WRITING_NS (1500 * RS_NS_PER_MS)
#define SHORT_WRITING_NS (250 * RS_NS_PER_MS)

#define SHORTEST_SETTING_S 0.01
#define LONGEST_IDLE_S 600
#define LONGEST_INTERVAL_S 86400
enum { MOST_SAMPLE_HZ = 5000, FIRST_WRITING_POLL_US = 100 };

__attribute__((format(printf, 2, 3))) static void tell_user(struct rs_node *node,
                                                            const char *format, ...)
{
    char line[RS_NOTICE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const size_t used = strlen(node->notice);
    if (used + strlen(line) + sizeof "rankstat: \n" <= sizeof node->notice)
        snprintf(node->notice + used, sizeof node->notice - used, "rankstat: %s\n", line);
}

void rs_node_start(struct rs_node *node)
{
    rs_process_table_start(&node->process_table, &node->counter_setup);
}

static void restart_span(struct rs_node *node)
{
    rs_sensor_sampler_restart(&node->sensor_sampler);
    rs_uncore_restart(&node->uncore);
    rs_gpu_meter_restart(node->gpus);
    node->record.start_unix_ns = rs_clock_ns(CLOCK_REALTIME);
    rs_timeline_sampler_restart(&node->timeline_sampler);
}

static struct rs_timeline copy_timeline(const struct rs_timeline *timeline)
{
    struct rs_timeline copy = *timeline;
    const size_t count = timeline->point_count;
    copy.end_ns = rs_alloc(count, sizeof *copy.end_ns);
    copy.series = rs_alloc(timeline->series_count, sizeof *copy.series);
    for (size_t point = 0; point < count; point++)
        copy.end_ns[point] = timeline->end_ns[point];
    for (size_t i = 0; i < timeline->series_count; i++) {
        struct rs_series *series = &copy.series[i];
        *series = timeline->series[i];
        series->quantity = rs_strdup(series->quantity);
        series->name = rs_strdup(series->name);
        series->values = rs_alloc(count, sizeof *series->values);
        for (size_t point = 0; point < count; point++)
            series->values[point] = timeline->series[i].values[point];
    }
    return copy;
}

/* Ranks that went ahead of a stalled agent did some of their work before the span. */
static void note_late_span(const struct rs_node *node, struct rs_record *record)
{
    enum { NEGLIGIBLE_ONE_IN = 100 };
    const uint64_t start_ns = node->sensor_sampler.start_ns;
    if (node->unanswered_ns == 0 || node->unanswered_ns >= start_ns)
        return;
    const bool is_negligible =
        start_ns - node->unanswered_ns <= record->wall_ns / NEGLIGIBLE_ONE_IN;
    for (size_t i = 0; i < record->energy_count; i++) {
        char **note = is_negligible ? &record->energy[i].caveat : &record->energy[i].missing;
        if (!*note)
            *note = rs_strdup("the agent was stalled when the ranks began");
    }
}

static void read_sensors(struct rs_node *node, struct rs_record *record)
{
    rs_sensor_sampler_sample(&node->sensor_sampler);
    rs_sensor_sampler_record(&node->sensor_sampler, record);
    note_late_span(node, record);
    /* A baseline stands in the record that waited for it. */
    if (node->has_earlier_steps)
        record->idle_ns = record->idle_parts = record->idle_deviation_microwatts = 0;
    rs_uncore_read(&node->uncore, record);
    rs_gpu_meter_record(node->gpus, record);
    if (record->final)
        rs_timeline_sampler_add_point(&node->timeline_sampler);
    record->memory_bytes = node->record.memory_bytes;
    record->memory_is_estimated = node->record.memory_is_estimated;
    record->timeline = copy_timeline(&node->record.timeline);
}

/* Once it has ranks, a node's part in the job ends with them, whatever script goes on. */
static bool is_final(const struct rs_process_table *process_table)
{
    return process_table->has_ranks ? process_table->live_ranked == 0
                                    : process_table->process_count == 0;
}

static void write_record(struct rs_node *node, bool final)
{
    struct rs_record record = node->record;
    /* First, since the next launch may begin as soon as the last exit is answered. */
    rs_run_lock_change(node->destination.claim.lock, !final);
    record.final = node->was_final = final;
    record.instance = rs_strdup(record.instance);
    read_sensors(node, &record);
    rs_sampling_read(node->process_table.sampling);
    rs_process_table_sample(&node->process_table, true);
#if defined(__x86_64__)
    record.tsc_hz =
        (uint64_t)((double)RS_NS_PER_S / rs_process_table_ns_per_tick(&node->process_table));
#endif
    rs_process_table_record(&node->process_table, &record);
    rs_region_meter_record(node->process_table.regions, &record.tables);
    rs_sensor_sampler_mark_other_work(&node->sensor_sampler, &record);
    const uint64_t now = rs_now_ns(), gap = node->hurried ? 0 : record.wall_ns / 4;
    rs_record_writer_add(node->writer, &record);
    node->written_ns = now;
    node->checkpoint_due_ns = now + rs_clamp_ns(gap, SHORTEST_CHECKPOINT_NS, LONGEST_CHECKPOINT_NS);
}

/* A disk is full for all nodes at once, so one voice tells: that of `run`, or else rank 0's. */
static bool speaks_for_job(const struct rs_node *node)
{
    for (size_t i = 0; node->destination.preloaded && i < node->process_table.rank_count; i++)
        if (node->process_table.ranks[i]->rank == 0)
            return true;
    return false;
}

void rs_node_checkpoint_now(struct rs_node *node)
{
    write_record(node, is_final(&node->process_table));
}

void rs_node_note_stall(struct rs_node *node, uint64_t hello_ns)
{
    if (node->unanswered_ns == 0)
        node->unanswered_ns = hello_ns;
}

bool rs_node_is_writing(const struct rs_node *node)
{
    return node->writer && rs_record_writer_busy_since(node->writer) != 0;
}

bool rs_node_is_worth_waiting_for(const struct rs_node *node)
{
    const uint64_t since_ns = node->writer ? rs_record_writer_busy_since(node->writer) : 0;
    return since_ns != 0 &&
           rs_now_ns() - since_ns < (node->unanswered_ns ? SHORT_WRITING_NS : LONGEST_WRITING_NS);
}

void rs_node_take_final_notice(struct rs_node *node, char notice[RS_NOTICE_SIZE])
{
    struct rs_error err;
    node->notice[0] = '\0';
    if (node->writer && rs_record_writer_take_failure(node->writer, &err) &&
        !node->has_told_failure && speaks_for_job(node)) {
        tell_user(node, "%s", err.message);
        node->has_told_failure = true;
    }
    memcpy(notice, node->notice, RS_NOTICE_SIZE);
    node->notice[0] = '\0';
}

static void tell_where_results_are(struct rs_node *node)
{
    char *directory = rs_shell_word(node->destination.directory);
    tell_user(node, "measuring; see the results with: rankstat report %s", directory);
    free(directory);
}

static void announce(struct rs_node *node, struct rs_resolver *resolver)
{
    const struct rs_destination *destination = &node->destination;
    const uint32_t run = node->record.run, planned = node->record.planned_runs;
    struct rs_error err;
    if (planned == 1 && run > 1 && !destination->is_in_shared_tree)
        tell_user(node, "measuring a repeat, as run %" PRIu32 " in %s", run,
                  destination->directory);
    else if (planned > 1)
        tell_user(node, "measuring run %" PRIu32 " of %" PRIu32 " into %s%s",
                  (run - 1) % planned + 1, planned, destination->directory,
                  run < planned   ? "; submit the job again for the next"
                  : run > planned ? ", again"
                                  : "");
    else if (destination->chosen && !destination->is_in_shared_tree)
        tell_where_results_are(node);
    const struct rs_request *request = &destination->request;
    if (request->events.count + request->groups.count > 0 &&
        !rs_request_check(resolver, request, &err))
        tell_user(node, "%s", err.message);
}

static bool make_plan(struct rs_node *node, struct rs_error *err)
{
    const struct rs_request *request = &node->destination.request;
    struct rs_record *record = &node->record;
    struct rs_resolver *resolver;
    struct rs_schedule schedule;
    if (!rs_resolver_open(&(struct rs_target){ .vendor_dir = request->vendor_dir }, &resolver, err))
        return false;
    const bool planned = rs_schedule_make(resolver, request, &schedule, err);
    if (planned) {
        const struct rs_scheduled_run *run = &schedule.runs[(record->run - 1) % schedule.run_count];
        record->cpu = rs_strdup(rs_resolver_cpu(resolver));
        record->cpu_id = rs_strdup(rs_resolver_cpu_id(resolver));
        record->smt = rs_resolver_smt(resolver);
        record->planned_runs = (uint32_t)schedule.run_count;
        rs_event_table_merge(&record->table, &schedule.table);
        rs_counter_setup_prepare(&node->counter_setup, run, request->split, record);
        rs_uncore_open(&node->uncore, run, record);
        rs_schedule_free(&schedule);
        if (node->destination.preloaded)
            announce(node, resolver);
    }
    rs_resolver_close(resolver);
    return planned;
}

/* 0 if the variable is not set, or is wrong. */
static uint64_t duration_from(struct rs_node *node, const char *variable, double most_s)
{
    const char *text = getenv(variable);
    char *rest;
    if (!text || !*text)
        return 0;
    const double seconds = strtod(text, &rest);
    if (rest != text && !rest[strspn(rest, " ")] &&
        (seconds == 0 || (seconds >= SHORTEST_SETTING_S && seconds <= most_s)))
        return (uint64_t)(seconds * (double)RS_NS_PER_S + 0.5);
    tell_user(node, "ignoring %s=%.40s: give seconds, from %g to %g", variable, text,
              SHORTEST_SETTING_S, most_s);
    return 0;
}

/* Likewise. */
static uint64_t sample_period_ns(struct rs_node *node)
{
    const char *text = getenv(RS_ENV_SAMPLE_HZ);
    uint64_t hz;
    if (!text || !*text)
        return 0;
    if (rs_parse_u64(text, 10, &hz) && hz >= 1 && hz <= MOST_SAMPLE_HZ)
        return RS_NS_PER_S / hz;
    tell_user(node, "ignoring " RS_ENV_SAMPLE_HZ "=%.40s: give a whole number from 1 to %d", text,
              MOST_SAMPLE_HZ);
    return 0;
}

static const char *energy_sources(struct rs_node *node)
{
    struct rs_error err;
    const char *names = getenv("RANKSTAT_ENERGY_SOURCES");
    if (rs_energy_check_sources(names, &err))
        return names;
    tell_user(node, "ignoring RANKSTAT_ENERGY_SOURCES: %s", err.message);
    return NULL;
}

static void start_sensors(struct rs_node *node, pid_t first)
{
    const uint64_t idle_ns = duration_from(node, RS_ENV_IDLE, LONGEST_IDLE_S);
    const char *sources = energy_sources(node);
    rs_sensor_sampler_open(&node->sensor_sampler, &node->record, sources);
    node->record.allocation = rs_allocation_find(&node->sensor_sampler.machine);
    node->gpus = rs_gpu_meter_open(&node->sensor_sampler.machine, sources, &node->process_table);
    const struct rs_memory_limit limit = rs_memory_limit_find(node->sensor_sampler.machine.root);
    node->process_table.memory_limit = limit;
    node->record.memory_limit_bytes = limit.bytes;
    node->record.limit_is_cgroups = limit.is_cgroups;
    node->timeline_sampler = (struct rs_timeline_sampler){
        .interval_ns = duration_from(node, "RANKSTAT_INTERVAL", LONGEST_INTERVAL_S),
        .sensor_sampler = &node->sensor_sampler,
        .gpus = node->gpus,
        .process_table = &node->process_table,
        .uncore = &node->uncore,
        .record = &node->record,
    };
    node->process_table.regions = rs_region_meter_open(&node->sensor_sampler);
    if (idle_ns > 0) {
        node->is_idling = true;
        rs_sensor_sampler_idle(&node->sensor_sampler, idle_ns, rs_process_is_alive, first);
        node->is_idling = false;
    }
    restart_span(node);
}

static void name_new_instance(struct rs_record *record)
{
    free(record->instance);
    record->instance = rs_format("%" PRIx64, rs_clock_ns(CLOCK_REALTIME));
}

static bool set_up(struct rs_node *node, pid_t first, const char *launch, int event_fd,
                   struct rs_error *err)
{
    struct rs_record *record = &node->record;
    char host[HOST_NAME_MAX + 1] = "";
    hwloc_topology_t topology;
    if (!rs_destination_find(first, launch, &node->destination, err) ||
        !rs_topology_load(&topology, err))
        return false;
    rs_topology_describe(topology, record);
    rs_sensor_sampler_hold(&node->sensor_sampler, topology);
    hwloc_topology_destroy(topology);
    gethostname(host, sizeof host);
    record->run = node->destination.run;
    record->host = rs_strdup(host);
    name_new_instance(record);
    if (!make_plan(node, err))
        return false;
    const struct rs_request *request = &node->destination.request;
    if (!request->no_profile)
        node->process_table.sampling =
            rs_sampling_start(&node->counter_setup, request->stacks, sample_period_ns(node));
    node->writer = rs_record_writer_start(
        &node->destination, rs_sampling_profiler(node->process_table.sampling), event_fd, err);
    if (!node->writer)
        return false;
    start_sensors(node, first);
    /* The first record says that this node has started, so that a reader waits for its last. */
    write_record(node, false);
    const uint64_t give_up_ns = rs_now_ns() + SHORT_WRITING_NS;
    while (rs_node_is_writing(node) && rs_now_ns() < give_up_ns)
        usleep(FIRST_WRITING_POLL_US);
    return true;
}

void rs_node_set_up(struct rs_node *node, pid_t first, const char *launch, int event_fd)
{
    struct rs_error err;
    node->set_up = true;
    node->measuring = set_up(node, first, launch, event_fd, &err);
    if (!node->measuring) {
        node->notice[0] = '\0';
        tell_user(node, "not measuring: %s", err.message);
    }
}

/* A program with no launcher shows that it is a rank only at MPI_Init. A span that began with it is
 * nearer the truth than one that would begin now. */
static bool span_began_with_rank(const struct rs_node *node)
{
    const uint64_t now = rs_now_ns(), span_ns = node->sensor_sampler.start_ns;
    for (size_t i = 0; i < node->process_table.process_count; i++) {
        const struct rs_process_facts *facts = &node->process_table.processes[i]->facts;
        if (facts->mpi_library && facts->start_ns < span_ns + (now - span_ns) / 2)
            return true;
    }
    return false;
}

void rs_node_follow_process_table(struct rs_node *node)
{
    if (!node->measuring)
        return;
    /* Each step has a record of its own, so that none is written again for a later one. */
    if (node->was_final && node->had_ranks && node->process_table.live_ranked > 0 &&
        rs_process_table_forget_earlier_steps(&node->process_table)) {
        name_new_instance(&node->record);
        node->has_earlier_steps = true;
        node->unanswered_ns = 0;
        restart_span(node);
    }
    if (node->process_table.has_ranks && !node->had_ranks && !span_began_with_rank(node))
        restart_span(node);
    node->had_ranks = node->process_table.has_ranks;
    if (is_final(&node->process_table) != node->was_final)
        rs_node_checkpoint_now(node);
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static uint64_t later(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

/* One that is due waits for the budgets, but not for ever. For the writer's, it waits at most until
 * the run is twice as old. */
static uint64_t next_checkpoint_ns(const struct rs_node *node)
{
    if (node->was_final)
        return UINT64_MAX;
    const uint64_t writers_rest_ns =
        earlier(rs_record_writer_cost_ns(node->writer) * CPU_BUDGET_DIVISOR,
                node->written_ns - earlier(node->sensor_sampler.start_ns, node->written_ns));
    const uint64_t allowed_ns =
        node->hurried ? 0 : later(node->rest_until_ns, node->written_ns + writers_rest_ns);
    return later(node->checkpoint_due_ns,
                 earlier(allowed_ns, node->written_ns + LONGEST_CHECKPOINT_NS));
}

/* Checkpoints and samples cost in proportion to the threads, so they keep to a budget. */
static uint64_t follow_threads(struct rs_node *node)
{
    const uint64_t now = rs_now_ns();
    const bool writes = now >= next_checkpoint_ns(node);
    if (!writes && now < node->rest_until_ns)
        return earlier(node->rest_until_ns, next_checkpoint_ns(node));
    const uint64_t cpu_before_ns = rs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (writes)
        rs_node_checkpoint_now(node);
    const uint64_t sample_due_ns = rs_process_table_sample(&node->process_table, false);
    if (now - node->sensor_sampler.start_ns > SETTLING_NS)
        node->rest_until_ns =
            later(node->rest_until_ns + SAVINGS_NS, now) - SAVINGS_NS +
            (rs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * CPU_BUDGET_DIVISOR;
    return earlier(later(sample_due_ns, node->rest_until_ns), next_checkpoint_ns(node));
}

uint64_t rs_node_tick(struct rs_node *node)
{
    if (!node->measuring)
        return UINT64_MAX;
    const uint64_t gpus_ns = node->was_final ? UINT64_MAX : rs_gpu_meter_tick(node->gpus);
    const uint64_t point_ns =
        node->was_final ? UINT64_MAX : rs_timeline_sampler_tick(&node->timeline_sampler);
    const uint64_t sensors_ns = rs_sensor_sampler_tick(&node->sensor_sampler);
    const uint64_t threads_ns = follow_threads(node);
    return earlier(earlier(earlier(gpus_ns, point_ns), sensors_ns),
                   earlier(threads_ns, rs_sampling_tick(node->process_table.sampling)));
}

void rs_node_hurry(struct rs_node *node)
{
    node->hurried = true;
    node->checkpoint_due_ns = 0;
}

void rs_node_free(struct rs_node *node)
{
    rs_record_writer_finish(node->writer);
    rs_process_table_free(&node->process_table);
    rs_sampling_finish(node->process_table.sampling);
    rs_timeline_sampler_free(&node->timeline_sampler);
    rs_gpu_meter_close(node->gpus);
    rs_region_meter_close(node->process_table.regions);
    rs_sensor_sampler_close(&node->sensor_sampler);
    rs_uncore_close(&node->uncore);
    rs_record_free(&node->record);
    rs_destination_free(&node->destination);
}
