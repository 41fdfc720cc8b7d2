/* record_load.c - a record from JSON, with every index and size checked. */
#include <stdlib.h>

#include "record/record.h"
#include "record/stored.h"
#include "util/memory.h"

static size_t length(struct rs_fields fields, const char *key)
{
    return json_array_size(rs_field_array(fields, key));
}

static json_t *element(struct rs_fields fields, const char *key, size_t index)
{
    return json_array_get(rs_field_array(fields, key), index);
}

/* One of an array's integers, from 0 up to but not including `limit`. */
static uint64_t below(struct rs_fields fields, const char *key, const json_t *array, size_t index,
                      uint64_t limit)
{
    const json_t *value = json_array_get(array, index);
    if (json_is_integer(value) && (uint64_t)json_integer_value(value) < limit)
        return (uint64_t)json_integer_value(value);
    rs_fields_reject(fields, key);
    return 0;
}

static struct rs_count *load_counts(struct rs_fields fields, size_t count)
{
    const json_t *array = rs_field_array(fields, "counts");
    if (json_array_size(array) != count) {
        rs_fields_reject(fields, "counts");
        return NULL;
    }
    struct rs_count *counts = rs_alloc(count, sizeof *counts);
    for (size_t i = 0; i < count; i++) {
        const json_t *stored = json_array_get(array, i);
        counts[i].missing = rs_strdup(json_string_value(stored));
        if (counts[i].missing)
            continue;
        /* A PAPI component's value can be negative. */
        counts[i].reading =
            (struct rs_reading){ (uint64_t)json_integer_value(json_array_get(stored, 0)),
                                 below(fields, "counts", stored, 1, INT64_MAX),
                                 below(fields, "counts", stored, 2, INT64_MAX) };
        if (!json_is_integer(json_array_get(stored, 0)))
            rs_fields_reject(fields, "counts");
    }
    return counts;
}

static void load_thread(struct rs_fields fields, struct rs_thread_record *thread,
                        size_t counter_count)
{
    *thread = (struct rs_thread_record){
        .role = rs_field_choice(fields, "role", rs_role_names, RS_ROLE_COUNT),
        .program = rs_field_optional_text(fields, "program"),
        .members = rs_field_amount(fields, "members"),
        .wall_ns = rs_field_amount(fields, "wall_ns"),
        .usage = { .cpu_ns = rs_field_amount(fields, "cpu_ns"),
                   .minor_faults = rs_field_amount(fields, "minor_faults"),
                   .major_faults = rs_field_amount(fields, "major_faults"),
                   .voluntary_switches = rs_field_amount(fields, "voluntary_switches"),
                   .forced_switches = rs_field_amount(fields, "forced_switches") },
        .usage_stale = rs_field_flag(fields, "usage_stale"),
        .mpi_ns = rs_field_amount(fields, "mpi_ns"),
        .inside = rs_field_optional_text(fields, "inside"),
        .allowed = rs_field_optional_text(fields, "allowed"),
        .migrations = rs_field_id(fields, "migrations"),
        .counts = load_counts(fields, counter_count),
    };
    const json_t *visits = rs_field_array(fields, "visits");
    for (size_t i = 0; i < json_array_size(visits); i++) {
        const json_t *visit = json_array_get(visits, i);
        *RS_PUSH(thread->visits, thread->visit_count) =
            (struct rs_visit){ (uint32_t)below(fields, "visits", visit, 0, RS_MAX_CPUS),
                               below(fields, "visits", visit, 1, INT64_MAX) };
    }
}

static void load_rank(struct rs_fields fields, struct rs_rank_record *rank, size_t counter_count)
{
    *rank = (struct rs_rank_record){
        .rank = rs_field_id(fields, "rank"),
        .world_size = rs_field_id(fields, "world_size"),
        .launch = rs_field_text(fields, "launch"),
        .program = rs_field_text(fields, "program"),
        .start_unix_ns = rs_field_amount(fields, "start_unix_ns"),
        .wall_ns = rs_field_amount(fields, "wall_ns"),
        .peak_memory_bytes = rs_field_amount(fields, "peak_memory_bytes"),
        .late = rs_field_flag(fields, "late"),
        .ending = rs_field_choice(fields, "ending", rs_ending_names, RS_ENDING_COUNT),
        .exit_status = rs_field_id(fields, "exit_status"),
        .mpi_library = rs_field_optional_text(fields, "mpi_library"),
        .mpi_finalized = rs_field_flag(fields, "mpi_finalized"),
        .mpi_window_ns = rs_field_amount(fields, "mpi_window_ns"),
    };
    struct rs_error ignored;
    json_t *mpi = json_object_get(fields.object, "mpi");
    if (mpi && !rs_mpi_profile_load(mpi, &rank->mpi, &ignored))
        rs_fields_reject(fields, "mpi");
    for (size_t i = 0, count = length(fields, "threads"); i < count; i++)
        load_thread(rs_fields_of(fields, element(fields, "threads", i)),
                    RS_PUSH(rank->threads, rank->thread_count), counter_count);
}

static void load_event(struct rs_fields fields, struct rs_named_event *event, size_t counter_count)
{
    event->name = rs_field_text(fields, "name");
    event->missing = rs_field_optional_text(fields, "missing");
    for (size_t i = 0; i < length(fields, "terms"); i++) {
        const json_t *term = element(fields, "terms", i);
        *RS_PUSH(event->terms, event->term_count) =
            (struct rs_term){ below(fields, "terms", term, 0, counter_count),
                              json_number_value(json_array_get(term, 1)) };
        if (!json_is_number(json_array_get(term, 1)))
            rs_fields_reject(fields, "terms");
    }
    if ((event->missing != NULL) == (event->term_count > 0))
        rs_fields_reject(fields, "terms");
}

static void load_table(struct rs_fields fields, struct rs_event_table *table)
{
    enum { MAX_NAMES = 20000 }; /* merging tables takes quadratic time */
    if (length(fields, "counters") > MAX_NAMES || length(fields, "events") > MAX_NAMES) {
        rs_fields_reject(fields, "events");
        return;
    }
    for (size_t i = 0; i < length(fields, "counters"); i++) {
        const struct rs_fields counter = rs_fields_of(fields, element(fields, "counters", i));
        *RS_PUSH(table->counters, table->counter_count) =
            (struct rs_counter){ rs_field_text(counter, "identity"),
                                 rs_field_flag(counter, "per_socket"),
                                 rs_field_optional_text(counter, "caveat") };
    }
    for (size_t i = 0; i < length(fields, "events"); i++)
        load_event(rs_fields_of(fields, element(fields, "events", i)),
                   RS_PUSH(table->events, table->event_count), table->counter_count);
}

static void load_counter_list(struct rs_fields fields, const char *key, size_t counter_count,
                              struct rs_counter_list *list)
{
    const json_t *array = rs_field_array(fields, key);
    for (size_t i = 0; i < json_array_size(array); i++)
        *RS_PUSH(list->items, list->count) = below(fields, key, array, i, counter_count);
}

static void load_sensors(struct rs_fields fields, struct rs_record *record)
{
    for (size_t i = 0; i < length(fields, "shared"); i++) {
        const struct rs_fields shared = rs_fields_of(fields, element(fields, "shared", i));
        *RS_PUSH(record->shared, record->shared_count) =
            (struct rs_shared_counts){ rs_field_id(shared, "socket"), rs_field_id(shared, "core"),
                                       load_counts(shared, record->shared_counters.count) };
    }
    for (size_t i = 0; i < length(fields, "energy"); i++) {
        const struct rs_fields zone = rs_fields_of(fields, element(fields, "energy", i));
        *RS_PUSH(record->energy, record->energy_count) = (struct rs_energy){
            .domain =
                rs_field_choice(zone, "domain", rs_energy_domain_names, RS_ENERGY_DOMAIN_COUNT),
            .socket = rs_field_id(zone, "socket"),
            .microjoules = rs_field_amount(zone, "microjoules"),
            .source = rs_field_text(zone, "source"),
            .missing = rs_field_optional_text(zone, "missing"),
            .caveat = rs_field_optional_text(zone, "caveat"),
        };
    }
    record->energy_missing = rs_field_optional_text(fields, "energy_missing");
}

bool rs_record_load(json_t *stored, struct rs_record *record, struct rs_error *err)
{
    const char *fault = NULL;
    const struct rs_fields fields = { stored, &fault };
    *record = (struct rs_record){
        .run = (uint32_t)rs_field_u64(fields, "run", RS_MAX_RUNS),
        .planned_runs = (uint32_t)rs_field_u64(fields, "planned_runs", RS_MAX_RUNS),
        .final = rs_field_flag(fields, "final"),
        .host = rs_field_text(fields, "host"),
        .instance = rs_field_text(fields, "instance"),
        .start_unix_ns = rs_field_amount(fields, "start_unix_ns"),
        .wall_ns = rs_field_amount(fields, "wall_ns"),
        .cpu = rs_field_text(fields, "cpu"),
        .cpu_model = rs_field_optional_text(fields, "cpu_model"),
        .cpu_id = rs_field_optional_text(fields, "cpu_id"),
        .smt = rs_field_flag(fields, "smt"),
        .tsc_hz = rs_field_amount(fields, "tsc_hz"),
        .whole_cpus = rs_field_flag(fields, "whole_cpus"),
        .cpu_time_ns = rs_field_amount(fields, "cpu_time_ns"),
    };
    if (record->planned_runs == 0)
        rs_fields_reject(fields, "planned_runs");
    for (size_t i = 0; i < length(fields, "cpus"); i++) {
        const json_t *cpu = element(fields, "cpus", i);
        *RS_PUSH(record->cpus, record->cpu_count) =
            (struct rs_cpu_place){ (uint32_t)below(fields, "cpus", cpu, 0, RS_MAX_CPUS),
                                   (int32_t)below(fields, "cpus", cpu, 1, INT32_MAX),
                                   (int32_t)below(fields, "cpus", cpu, 2, INT32_MAX) };
    }
    load_table(fields, &record->table);
    load_counter_list(fields, "thread_counters", record->table.counter_count,
                      &record->thread_counters);
    load_counter_list(fields, "shared_counters", record->table.counter_count,
                      &record->shared_counters);
    load_sensors(fields, record);
    rs_timeline_load(fields, &record->timeline);
    for (size_t i = 0; i < length(fields, "ranks"); i++)
        load_rank(rs_fields_of(fields, element(fields, "ranks", i)),
                  RS_PUSH(record->ranks, record->rank_count), record->thread_counters.count);
    return rs_fields_check(fields, err);
}
