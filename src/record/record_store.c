/* record_store.c - a record as JSON. Members that are false, zero or unknown are left out. */
#include "record/record.h"
#include "record/stored.h"

static void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

static void put_text(json_t *object, const char *key, const char *text)
{
    put(object, key, rs_json_text(text));
}

static void put_u64(json_t *object, const char *key, uint64_t value)
{
    put(object, key, json_integer((json_int_t)(value & INT64_MAX)));
}

static void put_amount(json_t *object, const char *key, uint64_t value)
{
    if (value)
        put_u64(object, key, value);
}

static void put_id(json_t *object, const char *key, int64_t id)
{
    if (id >= 0)
        put_u64(object, key, (uint64_t)id);
}

static void put_flag(json_t *object, const char *key, bool flag)
{
    if (flag)
        put(object, key, json_true());
}

static json_t *put_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    put(object, key, array);
    return array;
}

static json_t *append_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

static void put_counts(json_t *object, const struct rs_count *counts, size_t count)
{
    json_t *array = put_array(object, "counts");
    for (size_t i = 0; i < count; i++) {
        const struct rs_reading *reading = &counts[i].reading;
        json_array_append_new(array, counts[i].missing
                                         ? rs_json_text(counts[i].missing)
                                         : json_pack("[III]", (json_int_t)reading->value,
                                                     (json_int_t)reading->enabled_ns,
                                                     (json_int_t)reading->running_ns));
    }
}

static void put_thread(json_t *object, const struct rs_thread_record *thread, size_t counter_count)
{
    put_text(object, "role", rs_role_names[thread->role]);
    put_text(object, "program", thread->program);
    put_amount(object, "members", thread->members);
    put_amount(object, "wall_ns", thread->wall_ns);
    put_amount(object, "cpu_ns", thread->usage.cpu_ns);
    put_amount(object, "minor_faults", thread->usage.minor_faults);
    put_amount(object, "major_faults", thread->usage.major_faults);
    put_amount(object, "voluntary_switches", thread->usage.voluntary_switches);
    put_amount(object, "forced_switches", thread->usage.forced_switches);
    put_flag(object, "usage_stale", thread->usage_stale);
    put_amount(object, "mpi_ns", thread->mpi_ns);
    put_text(object, "inside", thread->inside);
    put_text(object, "allowed", thread->allowed);
    put_id(object, "migrations", thread->migrations);
    json_t *visits = put_array(object, "visits");
    for (size_t i = 0; i < thread->visit_count; i++)
        json_array_append_new(visits,
                              json_pack("[iI]", (int)thread->visits[i].cpu,
                                        (json_int_t)(thread->visits[i].cpu_ns & INT64_MAX)));
    put_counts(object, thread->counts, counter_count);
}

static void put_rank(json_t *object, const struct rs_rank_record *rank, size_t counter_count)
{
    put_id(object, "rank", rank->rank);
    put_id(object, "world_size", rank->world_size);
    put_text(object, "launch", rank->launch);
    put_text(object, "program", rank->program);
    put_amount(object, "start_unix_ns", rank->start_unix_ns);
    put_amount(object, "wall_ns", rank->wall_ns);
    put_amount(object, "peak_memory_bytes", rank->peak_memory_bytes);
    put_flag(object, "late", rank->late);
    put_text(object, "ending", rs_ending_names[rank->ending]);
    put_id(object, "exit_status", rank->ending == RS_EXITED ? rank->exit_status : -1);
    put_text(object, "mpi_library", rank->mpi_library);
    put_flag(object, "mpi_finalized", rank->mpi_finalized);
    put_amount(object, "mpi_window_ns", rank->mpi_window_ns);
    put(object, "mpi", rs_mpi_profile_store(&rank->mpi));
    json_t *threads = put_array(object, "threads");
    for (size_t i = 0; i < rank->thread_count; i++)
        put_thread(append_object(threads), &rank->threads[i], counter_count);
}

static void put_table(json_t *object, const struct rs_event_table *table)
{
    json_t *counters = put_array(object, "counters"), *events = put_array(object, "events");
    for (size_t i = 0; i < table->counter_count; i++) {
        json_t *counter = append_object(counters);
        put_text(counter, "identity", table->counters[i].identity);
        put_flag(counter, "per_socket", table->counters[i].per_socket);
        put_text(counter, "caveat", table->counters[i].caveat);
    }
    for (size_t i = 0; i < table->event_count; i++) {
        const struct rs_named_event *event = &table->events[i];
        json_t *stored = append_object(events);
        put_text(stored, "name", event->name);
        put_text(stored, "missing", event->missing);
        json_t *terms = put_array(stored, "terms");
        for (size_t t = 0; t < event->term_count; t++)
            json_array_append_new(terms, json_pack("[If]", (json_int_t)event->terms[t].counter,
                                                   event->terms[t].factor));
    }
}

static void put_counter_list(json_t *object, const char *key, const struct rs_counter_list *list)
{
    json_t *array = put_array(object, key);
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_integer((json_int_t)list->items[i]));
}

static void put_sensors(json_t *object, const struct rs_record *record)
{
    json_t *shared = put_array(object, "shared"), *energy = put_array(object, "energy");
    for (size_t i = 0; i < record->shared_count; i++) {
        json_t *stored = append_object(shared);
        put_id(stored, "socket", record->shared[i].socket);
        put_id(stored, "core", record->shared[i].core);
        put_counts(stored, record->shared[i].counts, record->shared_counters.count);
    }
    for (size_t i = 0; i < record->energy_count; i++) {
        const struct rs_energy *zone = &record->energy[i];
        json_t *stored = append_object(energy);
        put_text(stored, "domain", rs_energy_domain_names[zone->domain]);
        put_id(stored, "socket", zone->socket);
        put_amount(stored, "microjoules", zone->microjoules);
        put_text(stored, "source", zone->source);
        put_text(stored, "missing", zone->missing);
        put_text(stored, "caveat", zone->caveat);
    }
    put_text(object, "energy_missing", record->energy_missing);
}

json_t *rs_record_store(const struct rs_record *record)
{
    json_t *object = json_object();
    put_u64(object, "run", record->run);
    put_u64(object, "planned_runs", record->planned_runs);
    put_flag(object, "final", record->final);
    put_text(object, "host", record->host);
    put_text(object, "instance", record->instance);
    put_amount(object, "start_unix_ns", record->start_unix_ns);
    put_amount(object, "wall_ns", record->wall_ns);
    put_text(object, "cpu", record->cpu);
    put_text(object, "cpu_model", record->cpu_model);
    put_text(object, "cpu_id", record->cpu_id);
    put_flag(object, "smt", record->smt);
    put_amount(object, "tsc_hz", record->tsc_hz);
    json_t *cpus = put_array(object, "cpus");
    for (size_t i = 0; i < record->cpu_count; i++)
        json_array_append_new(cpus, json_pack("[iii]", (int)record->cpus[i].cpu,
                                              record->cpus[i].core, record->cpus[i].socket));
    put_table(object, &record->table);
    put_counter_list(object, "thread_counters", &record->thread_counters);
    put_counter_list(object, "shared_counters", &record->shared_counters);
    put_sensors(object, record);
    put_flag(object, "whole_cpus", record->whole_cpus);
    put_amount(object, "cpu_time_ns", record->cpu_time_ns);
    put(object, "timeline", rs_timeline_store(&record->timeline));
    json_t *ranks = put_array(object, "ranks");
    for (size_t i = 0; i < record->rank_count; i++)
        put_rank(append_object(ranks), &record->ranks[i], record->thread_counters.count);
    return object;
}
