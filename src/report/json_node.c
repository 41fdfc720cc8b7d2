/* json_node.c - a node, its sockets and its cores in the JSON report. */
#include "report/json_parts.h"
#include "report/timeline_json.h"

static void set_places(json_t *node, const char *key, const struct rs_summary *summary,
                       const struct rs_place_summary *places, size_t count)
{
    json_t *array = rs_put_array(node, key);
    for (const struct rs_place_summary *place = places; place < places + count; place++) {
        json_t *object = json_pack("{si}", "id", place->id);
        if (!place->scope.energy)
            rs_put(object, "socket", rs_json_id(place->socket));
        rs_put_cpus(object, place->cpus, place->cpu_count);
        json_array_append_new(array, rs_put_scope(object, summary, &place->scope));
    }
}

json_t *rs_node_json(const struct rs_summary *summary, const struct rs_node_summary *node,
                     const struct rs_mpi_traffic *traffic)
{
    json_t *object = json_object();
    rs_put(object, "name", rs_json_text(node->record->host));
    rs_put(object, "hosts", rs_json_texts(&node->hosts));
    rs_put(object, "cpu", rs_json_text(node->record->cpu));
    rs_put(object, "cpu_model", rs_json_text(node->record->cpu_model));
    rs_put(object, "smt", json_boolean(node->record->smt));
    rs_put_scope(object, summary, &node->scope);
    if (summary->mpi.call_count > 0)
        rs_mpi_report_traffic_json(object, traffic);
    set_places(object, "sockets", summary, node->sockets, node->socket_count);
    set_places(object, "cores", summary, node->cores, node->core_count);
    rs_put(object, "timeline", rs_timeline_json(summary, node));
    return object;
}
