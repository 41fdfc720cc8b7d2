/* json.c - the report as JSON. It is written a node or a rank at a time, one a line, so that its
 * size in memory does not grow with the job. */
#include <math.h>
#include <stdlib.h>

#include "record/stored.h"
#include "report/mpi_json.h"
#include "report/report.h"
#include "report/timeline_json.h"
#include "util/memory.h"

enum { REPORT_FORMAT = 1 };

static void set(json_t *object, const char *key, json_t *value)
{
    json_t *safe_key = rs_json_text(key);
    if (value)
        json_object_set_new_nocheck(object, json_string_value(safe_key), value);
    json_decref(safe_key);
}

static json_t *set_object(json_t *object, const char *key)
{
    json_t *member = json_object();
    set(object, key, member);
    return member;
}

static json_t *set_array(json_t *object, const char *key)
{
    json_t *member = json_array();
    set(object, key, member);
    return member;
}

static json_t *id_or_null(int32_t id)
{
    return id < 0 ? json_null() : json_integer(id);
}

static void set_cpus(json_t *object, const int32_t *cpus, size_t count)
{
    json_t *array = set_array(object, "cpus");
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(cpus[i]));
}

static void set_value(json_t *values, json_t *estimated, const char *name,
                      struct rs_metric_value value)
{
    set(values, name, rs_json_number(value.value));
    if (!isnan(value.value))
        set(estimated, name, rs_json_text(value.note));
}

static void set_energy(json_t *object, json_t *estimated, const struct rs_metric_value *energy)
{
    json_t *joules = set_object(object, "energy_j");
    for (int i = -1; i < RS_ENERGY_DOMAIN_COUNT; i++) {
        const struct rs_metric_value value = energy[i < 0 ? RS_ENERGY_TOTAL : i];
        const char *name = i < 0 ? "total" : rs_energy_domain_names[i];
        char label[32];
        snprintf(label, sizeof label, "energy_j.%s", name);
        set(joules, name, rs_json_number(value.value));
        if (!isnan(value.value))
            set(estimated, label, rs_json_text(value.note));
    }
}

static json_t *with_scope(json_t *object, const struct rs_summary *summary,
                          const struct rs_scope *scope)
{
    json_t *counts = set_object(object, "counts"), *metrics = set_object(object, "metrics");
    json_t *estimated = set_object(object, "estimated");
    json_t *coverage = scope->coverage ? set_object(object, "coverage") : NULL;
    for (size_t i = 0; i < summary->events.count; i++) {
        set_value(counts, estimated, summary->events.items[i], scope->counts[i]);
        if (coverage && !isnan(scope->counts[i].value))
            set(coverage, summary->events.items[i], rs_json_number(scope->coverage[i]));
    }
    for (size_t i = 0; i < RS_FIGURE_COUNT; i++)
        if (!isnan(scope->figures[i].value) || scope->figures[i].note)
            set_value(metrics, estimated, rs_figure_names[i], scope->figures[i]);
    for (size_t i = 0; i < summary->metric_count; i++)
        set_value(metrics, estimated, summary->metrics[i].name, scope->metrics[i]);
    if (scope->energy)
        set_energy(object, estimated, scope->energy);
    return object;
}

struct neighbourhood {
    const struct rs_summary *summary;
    const struct rs_rank_summary *rank;
};

static bool is_on_same_node(int world_rank, void *context)
{
    const struct neighbourhood *own = context;
    const size_t peer = rs_summary_rank(own->summary, own->rank->step, world_rank);
    return peer != RS_NONE && own->summary->ranks[peer].node == own->rank->node;
}

/* One per node, and the job's last. The caller frees them. */
static struct rs_mpi_traffic *sum_traffic(const struct rs_summary *summary)
{
    struct rs_mpi_traffic *traffic = rs_alloc(summary->node_count + 1, sizeof *traffic);
    for (const struct rs_rank_summary *rank = summary->ranks;
         rank < summary->ranks + summary->rank_count; rank++) {
        struct neighbourhood own = { summary, rank };
        const size_t sums[] = { rank->node, summary->node_count };
        for (size_t i = 0; i < RS_COUNT(sums); i++)
            rs_mpi_traffic_add(&traffic[sums[i]], &rank->mpi, (double)summary->runs_used,
                               is_on_same_node, &own);
    }
    return traffic;
}

static json_t *thread_json(const struct rs_summary *summary, const struct rs_thread_summary *thread,
                           size_t id)
{
    const struct rs_thread_record *record = thread->record;
    json_t *object =
        json_pack("{sI ss}", "id", (json_int_t)id, "role", rs_role_names[record->role]);
    set(object, "program", rs_json_text(record->program));
    set(object, "members", record->members ? json_integer((json_int_t)record->members) : NULL);
    set(object, "inside", rs_json_text(record->inside));
    set_cpus(object, thread->cpus, thread->cpu_count);
    set(object, "core", id_or_null(thread->core));
    set(object, "socket", id_or_null(thread->socket));
    set(object, "bound", json_boolean(thread->bound));
    return with_scope(object, summary, &thread->scope);
}

static json_t *rank_json(const struct rs_summary *summary, const struct rs_rank_summary *rank)
{
    const struct rs_rank_record *record = rank->record;
    struct neighbourhood own = { summary, rank };
    json_t *object = json_pack("{si si}", "rank", rank->rank, "step", rank->step);
    set(object, "node", rs_json_text(summary->nodes[rank->node].record->host));
    set(object, "program", rs_json_text(record->program));
    set(object, "ending", json_string(rs_ending_names[record->ending]));
    set(object, "exit_status", id_or_null(record->exit_status));
    set(object, "mpi_library", rs_json_text(record->mpi_library));
    with_scope(object, summary, &rank->scope);
    rs_mpi_report_json(object, &rank->mpi, (double)summary->runs_used);
    if (record->mpi_library)
        rs_mpi_report_peers_json(object, &rank->mpi, (double)summary->runs_used, is_on_same_node,
                                 &own);
    json_t *threads = set_array(object, "threads");
    for (size_t i = 0; i < rank->thread_count; i++)
        json_array_append_new(threads, thread_json(summary, &rank->threads[i], i));
    set_array(object, "regions");
    return object;
}

static void set_places(json_t *node, const char *key, const struct rs_summary *summary,
                       const struct rs_place_summary *places, size_t count)
{
    json_t *array = set_array(node, key);
    for (const struct rs_place_summary *place = places; place < places + count; place++) {
        json_t *object = json_pack("{si}", "id", place->id);
        if (!place->scope.energy)
            set(object, "socket", id_or_null(place->socket));
        set_cpus(object, place->cpus, place->cpu_count);
        json_array_append_new(array, with_scope(object, summary, &place->scope));
    }
}

static json_t *node_json(const struct rs_summary *summary, const struct rs_node_summary *node,
                         const struct rs_mpi_traffic *traffic)
{
    json_t *object = json_object();
    set(object, "name", rs_json_text(node->record->host));
    set(object, "hosts", rs_json_texts(&node->hosts));
    set(object, "cpu", rs_json_text(node->record->cpu));
    set(object, "cpu_model", rs_json_text(node->record->cpu_model));
    set(object, "smt", json_boolean(node->record->smt));
    with_scope(object, summary, &node->scope);
    if (summary->mpi.call_count > 0)
        rs_mpi_report_traffic_json(object, traffic);
    set_places(object, "sockets", summary, node->sockets, node->socket_count);
    set_places(object, "cores", summary, node->cores, node->core_count);
    set(object, "timeline", rs_timeline_json(summary, node));
    return object;
}

static json_t *runs_json(const struct rs_summary *summary)
{
    json_t *runs = json_array();
    for (const struct rs_run_summary *run = summary->runs; run < summary->runs + summary->run_count;
         run++)
        json_array_append_new(runs, json_pack("{si so so sb so so}", "run", (int)run->number,
                                              "wall_s", rs_json_number(run->wall_s), "exit_status",
                                              id_or_null(run->exit_status), "used", run->used,
                                              "cycles", rs_json_number(run->cycles), "instructions",
                                              rs_json_number(run->instructions)));
    return runs;
}

/* Takes over `value`. */
static void emit(FILE *out, const char *before, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputs(before, out);
    fputs(text ? text : "null", out);
    free(text);
    json_decref(value);
}

void rs_report_json(const struct rs_summary *summary, FILE *out)
{
    struct rs_mpi_traffic *traffic = sum_traffic(summary);
    json_t *job = with_scope(json_object(), summary, &summary->job);
    rs_mpi_report_json(job, &summary->mpi, (double)summary->runs_used);
    if (summary->mpi.call_count > 0)
        rs_mpi_report_traffic_json(job, &traffic[summary->node_count]);

    emit(out, "{\"format\": ", json_integer(REPORT_FORMAT));
    emit(out, ",\n\"status\": ", json_string(summary->complete ? "complete" : "partial"));
    emit(out, ",\n\"command\": ", rs_json_texts(&summary->results->manifest.command));
    emit(out, ",\n\"warnings\": ", rs_json_texts(&summary->warnings));
    emit(out, ",\n\"planned_runs\": ", json_integer(summary->planned_runs));
    emit(out, ",\n\"runs\": ", runs_json(summary));
    emit(out, ",\n\"drift\": ",
         json_pack("{so so so}", "wall_s", rs_json_number(summary->drift.wall_s), "cycles",
                   rs_json_number(summary->drift.cycles), "instructions",
                   rs_json_number(summary->drift.instructions)));
    emit(out, ",\n\"job\": ", job);
    fputs(",\n\"nodes\": [", out);
    for (size_t i = 0; i < summary->node_count; i++)
        emit(out, i ? ",\n" : "\n", node_json(summary, &summary->nodes[i], &traffic[i]));
    fputs("],\n\"ranks\": [", out);
    for (size_t i = 0; i < summary->rank_count; i++)
        emit(out, i ? ",\n" : "\n", rank_json(summary, &summary->ranks[i]));
    fputs("],\n\"missing\": [", out);
    for (const struct rs_missing *entry = summary->missing;
         entry < summary->missing + summary->missing_count; entry++)
        emit(out, entry > summary->missing ? ",\n" : "\n",
             json_pack("{so so so}", "what", rs_json_text(entry->what), "where",
                       rs_json_text(entry->where), "why", rs_json_text(entry->why)));
    fputs("]}\n", out);
    free(traffic);
}
