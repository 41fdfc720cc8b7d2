#include "bench/agenda.h"

#include <stdlib.h>
#include <string.h>

#include "record/cpu_list.h"
#include "util/memory.h"
#include "util/name_index.h"

static bool is_tsc(const char *name)
{
    return strcmp(name, "tsc") == 0;
}

static bool is_basic(const char *name)
{
    return strcmp(name, "cycles") == 0 || strcmp(name, "instructions") == 0;
}

static struct rs_request merge(const struct rs_request *request,
                               const struct rs_counter_file *configured)
{
    struct rs_request all = { .vendor_dir = rs_strdup(request->vendor_dir) };
    for (size_t i = 0; i < request->events.count; i++)
        if (!is_tsc(request->events.items[i]))
            rs_strings_add(&all.events, request->events.items[i]);
    for (size_t i = 0; i < configured->count; i++)
        rs_strings_add(&all.events, configured->events[i].spelling);
    for (size_t i = 0; i < request->together.count; i++)
        rs_strings_add(&all.together, request->together.items[i]);
    for (size_t i = 0; i < request->groups.count; i++)
        rs_strings_add(&all.groups, request->groups.items[i]);
    return all;
}

/* Plans again, now that the metrics' events are known too, with the two beside each. */
static bool plan_for_replay(struct rs_resolver *resolver, struct rs_request *request,
                            struct rs_schedule *schedule, struct rs_error *err)
{
    rs_strings_add(&request->events, "cycles");
    rs_strings_add(&request->events, "instructions");
    rs_strings_free(&request->together);
    for (size_t i = 0; i < schedule->table.event_count; i++)
        *RS_PUSH(request->together.items, request->together.count) =
            rs_format("cycles,instructions,%s", schedule->table.events[i].name);
    rs_schedule_free(schedule);
    return rs_schedule_make(resolver, request, schedule, err);
}

size_t rs_agenda_counter(const struct rs_agenda *agenda, const char *name)
{
    const struct rs_event_table *table = &agenda->schedule.table;
    const struct rs_named_event *event = &table->events[rs_event_table_event(table, name)];
    return event->term_count > 0 ? event->terms[0].counter : RS_NONE;
}

const char *rs_agenda_counter_name(const struct rs_agenda *agenda, size_t counter)
{
    const struct rs_event_table *table = &agenda->schedule.table;
    for (size_t i = 0; i < agenda->label_count; i++) {
        const struct rs_named_event *event = &table->events[agenda->labels[i].event];
        if (event->term_count == 1 && event->terms->counter == counter)
            return agenda->labels[i].name;
    }
    return table->counters[counter].identity;
}

struct labeller {
    struct rs_agenda *agenda;
    struct rs_name_index events, names;
    bool *shown; /* per event */
};

/* Two events of one name are both kept: the second as "NAME (2)". */
static void add_label(struct labeller *labeller, const char *wanted, const char *spelling,
                      bool asked)
{
    struct rs_agenda *agenda = labeller->agenda;
    const size_t event = rs_name_index_find(&labeller->events, spelling);
    char *name = rs_strdup(wanted);
    labeller->shown[event] = true;
    for (size_t turn = 2;; turn++) {
        const size_t taken = rs_name_index_find(&labeller->names, name);
        if (taken == RS_NONE && !is_tsc(name))
            break;
        free(name);
        if (taken < agenda->label_count && agenda->labels[taken].event == event)
            return;
        name = rs_format("%s (%zu)", wanted, turn);
    }
    rs_name_index_intern(&labeller->names, name);
    *RS_PUSH(agenda->labels, agenda->label_count) = (struct rs_label){ name, event, asked };
}

static void add_labels(struct rs_agenda *agenda, const struct rs_request *request,
                       const struct rs_counter_file *configured)
{
    const struct rs_event_table *table = &agenda->schedule.table;
    const bool by_default = request->events.count + configured->count + request->groups.count == 0;
    struct labeller labeller = { agenda, .shown = rs_alloc(table->event_count, sizeof(bool)) };
    for (size_t i = 0; i < table->event_count; i++)
        rs_name_index_intern(&labeller.events, table->events[i].name);
    for (size_t i = 0; i < request->events.count; i++)
        if (!is_tsc(request->events.items[i]))
            add_label(&labeller, request->events.items[i], request->events.items[i], true);
    for (size_t i = 0; i < configured->count; i++)
        add_label(&labeller, configured->events[i].name, configured->events[i].spelling, true);
    for (size_t i = 0; i < table->event_count; i++)
        if (!labeller.shown[i])
            add_label(&labeller, table->events[i].name, table->events[i].name,
                      by_default && is_basic(table->events[i].name));
    agenda->metrics_asked = request->groups.count > 0;
    rs_name_index_free(&labeller.events);
    rs_name_index_free(&labeller.names);
    free(labeller.shown);
}

static void add_socket_sources(struct rs_batch *batch, const struct rs_slot *slot)
{
    struct rs_cpu_mask mask = { 0 };
    size_t count;
    rs_cpu_list_parse(slot->cpus, &mask);
    int32_t *cpus = rs_cpu_mask_items(&mask, &count);
    for (size_t i = 0; i < count; i++)
        *RS_PUSH(batch->sources, batch->count) =
            (struct rs_source_event){ slot->counter, cpus[i], slot->perf };
    free(cpus);
}

/* Of the run's slots, those whose counter is not `held_back`. */
static void add_batch(struct rs_agenda *agenda, const struct rs_scheduled_run *run,
                      const bool *held_back)
{
    struct rs_batch *batch = RS_PUSH(agenda->batches, agenda->batch_count);
    const struct rs_slot *end = run->slots + run->slot_count;
    bool has_leader = false;
    for (const struct rs_slot *slot = run->slots; slot < end; slot++) {
        has_leader = has_leader && slot->perf.joins_group;
        if (slot->source != RS_SOURCE_THREAD || held_back[slot->counter])
            continue;
        struct rs_source_event *source = RS_PUSH(batch->sources, batch->count);
        *source = (struct rs_source_event){ slot->counter, -1, slot->perf };
        source->perf.joins_group = has_leader;
        has_leader = true;
    }
    for (const struct rs_slot *slot = run->slots; slot < end; slot++)
        if (slot->source == RS_SOURCE_SOCKET && !held_back[slot->counter])
            add_socket_sources(batch, slot);
}

/* The planner knows which of the vendor's events must be alone, but a file may say it of any. Such
 * an event leaves its run for a batch with only cycles and instructions. */
static void add_batches(struct rs_agenda *agenda, const struct rs_counter_file *configured)
{
    const struct rs_schedule *schedule = &agenda->schedule;
    const size_t count = schedule->table.counter_count;
    const size_t cycles = rs_agenda_counter(agenda, "cycles");
    const size_t instructions = rs_agenda_counter(agenda, "instructions");
    bool *alone = rs_alloc(count, sizeof *alone), *others = rs_alloc(count, sizeof *others);
    for (size_t i = 0; i < count; i++)
        others[i] = i != cycles && i != instructions;
    for (size_t i = 0; i < configured->count; i++) {
        const size_t counter = configured->events[i].alone
                                   ? rs_agenda_counter(agenda, configured->events[i].spelling)
                                   : RS_NONE;
        if (counter != RS_NONE)
            alone[counter] = others[counter];
    }
    for (const struct rs_scheduled_run *run = schedule->runs;
         run < schedule->runs + schedule->run_count; run++) {
        add_batch(agenda, run, alone);
        for (size_t i = 0; i < run->slot_count; i++) {
            const size_t counter = run->slots[i].counter;
            if (!alone[counter])
                continue;
            others[counter] = false;
            add_batch(agenda, run, others);
            others[counter] = true;
        }
    }
    free(others);
    free(alone);
}

static void bind_metrics(struct rs_agenda *agenda, struct rs_resolver *resolver)
{
    const struct rs_event_table *table = &agenda->schedule.table;
    bool *measured = rs_alloc(table->event_count, sizeof *measured);
    for (size_t i = 0; i < table->event_count; i++)
        measured[i] = table->events[i].term_count > 0;
    agenda->metrics = rs_metric_set_bind(agenda->metric_set, resolver, table, measured);
    free(measured);
}

bool rs_agenda_make(struct rs_resolver *resolver, const struct rs_request *request,
                    const struct rs_counter_file *configured, bool replay, struct rs_agenda *out,
                    struct rs_error *err)
{
    struct rs_agenda agenda = { 0 };
    struct rs_request all = merge(request, configured);
    const bool ok = rs_metric_set_load(resolver, &all, &agenda.metric_set, err) &&
                    rs_schedule_make(resolver, &all, &agenda.schedule, err) &&
                    (!replay || plan_for_replay(resolver, &all, &agenda.schedule, err));
    rs_request_free(&all);
    if (!ok) {
        rs_agenda_free(&agenda);
        return false;
    }
    add_labels(&agenda, request, configured);
    add_batches(&agenda, configured);
    *out = agenda;
    bind_metrics(out, resolver);
    return true;
}

void rs_agenda_free(struct rs_agenda *agenda)
{
    for (size_t i = 0; i < agenda->label_count; i++)
        free(agenda->labels[i].name);
    for (size_t i = 0; i < agenda->batch_count; i++)
        free(agenda->batches[i].sources);
    free(agenda->labels);
    free(agenda->batches);
    rs_metric_binding_free(agenda->metrics);
    rs_metric_set_free(agenda->metric_set);
    rs_schedule_free(&agenda->schedule);
    *agenda = (struct rs_agenda){ 0 };
}
