#include "reduce/kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reduce/verdict.h"
#include "util/memory.h"

const char rs_why_not_in_a_run[] = "the run that counts it has not been measured";

typedef void record_visitor(const struct rs_record *record, struct rs_summary *summary);

static void each_record(const struct rs_layout *runs, size_t run_count, record_visitor *visit,
                        struct rs_summary *summary)
{
    for (const struct rs_layout *run = runs; run < runs + run_count; run++)
        for (const struct rs_placed_node *node = run->nodes; node < run->nodes + run->node_count;
             node++)
            for (size_t i = 0; i < node->record_count; i++)
                visit(node->records[i], summary);
}

const struct rs_kind *rs_kind_of(const struct rs_kinds *kinds, const struct rs_record *record)
{
    for (size_t i = 0; i < kinds->count; i++)
        if (strcmp(kinds->items[i].cpu, record->cpu) == 0 && kinds->items[i].smt == record->smt)
            return &kinds->items[i];
    return NULL;
}

static void note_events(const struct rs_record *record, struct rs_summary *summary)
{
    for (size_t i = 0; i < record->table.event_count; i++) {
        const char *name = record->table.events[i].name;
        /* Most records list the same events in the same order. */
        if (i >= summary->events.count || strcmp(summary->events.items[i], name) != 0)
            rs_strings_intern(&summary->events, name);
    }
}

static struct rs_kind *add_kind(struct rs_summary *summary, const char *cpu)
{
    struct rs_kind *kind = RS_PUSH(summary->kinds->items, summary->kinds->count);
    kind->cpu = cpu;
    kind->tsc_hz = NAN;
    for (size_t i = 0; i < summary->events.count; i++)
        *RS_PUSH(kind->table.events, kind->table.event_count) = (struct rs_named_event){
            .name = rs_strdup(summary->events.items[i]),
            .missing = rs_strdup("it was counted only on nodes with another CPU"),
        };
    return kind;
}

static void note_kind(const struct rs_record *record, struct rs_summary *summary)
{
    struct rs_kind *kind = (struct rs_kind *)rs_kind_of(summary->kinds, record);
    if (!kind) {
        kind = add_kind(summary, record->cpu);
        kind->cpu_id = record->cpu_id;
        kind->smt = record->smt;
        kind->whole_cpus = record->whole_cpus;
    }
    if (record->tsc_hz > 0)
        kind->tsc_hz = (double)record->tsc_hz;
    if (!kind->last_merged || kind->last_merged != record->table.events)
        rs_event_table_merge(&kind->table, &record->table);
    kind->last_merged = record->table.events;
}

static void note_measured(const struct rs_record *record, struct rs_summary *summary)
{
    const struct rs_kind *kind = rs_kind_of(summary->kinds, record);
    const struct rs_counter_list lists[] = { record->thread_counters, record->shared_counters };
    for (const struct rs_counter_list *list = lists; list < lists + RS_COUNT(lists); list++)
        for (size_t i = 0; i < list->count; i++)
            kind->measured[rs_event_table_counter(
                &kind->table, record->table.counters[list->items[i]].identity)] = true;
}

static bool load_formulas(struct rs_kind *kind, const char *cpu, const struct rs_request *request,
                          struct rs_error *err)
{
    const struct rs_target target = { cpu, kind->smt ? RS_SMT_ON : RS_SMT_OFF,
                                      request->vendor_dir };
    rs_resolver_close(kind->resolver);
    kind->resolver = NULL;
    return rs_resolver_open(&target, &kind->resolver, err) &&
           rs_metric_set_load(kind->resolver, request, &kind->set, err);
}

/* The counts must open even where their formulas are gone, as with a vendor's folder that moved. */
static bool load_what_formulas_remain(struct rs_kind *kind, struct rs_summary *summary,
                                      struct rs_error *err)
{
    const struct rs_request *request = &summary->results->manifest.request;
    /* A vendor's files know CPUs that configs/ does not. */
    const bool by_id = request->vendor_dir && kind->cpu_id && *kind->cpu_id;
    if (load_formulas(kind, by_id ? kind->cpu_id : kind->cpu, request, err))
        return true;
    rs_warn(summary,
            rs_format("metrics are missing, since their formulas did not load: %s", err->message));
    const struct rs_request built_in = { .groups = request->groups }, least = { 0 };
    return load_formulas(kind, kind->cpu, &built_in, err) ||
           load_formulas(kind, "generic", &least, err);
}

static void bind(struct rs_kind *kind, struct rs_summary *summary)
{
    const struct rs_event_table *table = &kind->table;
    bool *measured = rs_alloc(table->event_count, sizeof *measured);
    for (size_t e = 0; e < table->event_count; e++) {
        measured[e] = table->events[e].term_count > 0;
        for (size_t t = 0; t < table->events[e].term_count; t++)
            measured[e] = measured[e] && kind->measured[table->events[e].terms[t].counter];
    }
    kind->anchor[0] = rs_event_table_counter(table, "cycles");
    kind->anchor[1] = rs_event_table_counter(table, "instructions");
    kind->binding = rs_metric_set_bind(kind->set, kind->resolver, table, measured);
    kind->metric_index = rs_alloc(rs_metric_count(kind->binding), sizeof *kind->metric_index);
    for (size_t i = 0; i < rs_metric_count(kind->binding); i++) {
        const struct rs_metric_info *info = rs_metric_info(kind->binding, i);
        if (rs_summary_metric(summary, info->name) == RS_NONE)
            *RS_PUSH(summary->metrics, summary->metric_count) = *info;
        kind->metric_index[i] = rs_summary_metric(summary, info->name);
    }
    free(measured);
}

static bool add_common_kind(struct rs_summary *summary, struct rs_error *err)
{
    struct rs_kind *common = add_kind(summary, "");
    for (const struct rs_kind *kind = summary->kinds->items; kind < common; kind++)
        rs_event_table_merge(&common->table, &kind->table);
    common->measured = rs_alloc(common->table.counter_count, sizeof *common->measured);
    for (size_t i = 0; i < common->table.counter_count; i++)
        common->measured[i] = true;
    if (!load_formulas(common, "generic", &(struct rs_request){ 0 }, err))
        return false;
    bind(common, summary);
    return true;
}

bool rs_kinds_make(const struct rs_layout *runs, size_t run_count, struct rs_summary *summary,
                   struct rs_error *err)
{
    struct rs_kinds *kinds = summary->kinds = rs_alloc(1, sizeof *kinds);
    each_record(runs, run_count, note_events, summary);
    each_record(runs, run_count, note_kind, summary);
    for (size_t i = 0; i < kinds->count; i++)
        kinds->items[i].measured = rs_alloc(kinds->items[i].table.counter_count, sizeof(bool));
    each_record(runs, run_count, note_measured, summary);
    for (size_t i = 0; i < kinds->count; i++) {
        if (!load_what_formulas_remain(&kinds->items[i], summary, err))
            return false;
        bind(&kinds->items[i], summary);
    }
    if (kinds->count != 1 && !add_common_kind(summary, err))
        return false;
    kinds->common = &kinds->items[kinds->count - 1];
    return true;
}

void rs_kinds_free(struct rs_kinds *kinds)
{
    if (!kinds)
        return;
    for (struct rs_kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        rs_metric_binding_free(kind->binding);
        rs_metric_set_free(kind->set);
        rs_resolver_close(kind->resolver);
        rs_event_table_free(&kind->table);
        free(kind->measured);
        free(kind->metric_index);
    }
    free(kinds->items);
    free(kinds);
}
