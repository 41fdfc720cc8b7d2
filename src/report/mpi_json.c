#include "report/mpi_json.h"

#include <math.h>

static json_t *number(double value)
{
    bool whole = value == floor(value) && value < 0x1p63;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

/* Divides in integers where it can: a double would round counts above 2^53. */
static json_t *mean(uint64_t sum, double runs)
{
    uint64_t divisor = (uint64_t)runs;
    if (divisor > 0 && (double)divisor == runs && sum % divisor == 0)
        return json_integer((json_int_t)(sum / divisor));
    return number((double)sum / runs);
}

static json_t *call_json(const struct rs_mpi_call *call, double runs)
{
    bool known = !call->bytes_unknown;
    return json_pack("{so so so sf so*}", "calls", mean(call->calls, runs), "bytes_sent",
                     known ? mean(call->bytes_sent, runs) : json_null(), "bytes_received",
                     known ? mean(call->bytes_received, runs) : json_null(), "time_s",
                     (double)call->time_ns / 1e9 / runs, "untimed_calls",
                     call->untimed_calls > 0 ? mean(call->untimed_calls, runs) : NULL);
}

static json_t *histogram_json(const struct rs_mpi_bins *sizes, double runs)
{
    json_t *classes = json_array();
    for (size_t i = 0; i < sizes->count; i++) {
        uint64_t limit = UINT64_C(1) << sizes->items[i].key;
        json_array_append_new(classes, json_pack("{sI sI so}", "min_bytes", (json_int_t)(limit / 2),
                                                 "max_bytes", (json_int_t)(limit - 1), "messages",
                                                 mean(sizes->items[i].messages, runs)));
    }
    return classes;
}

void rs_mpi_report_json(json_t *scope, const struct rs_mpi_profile *sum, double runs)
{
    json_t *calls = json_object();
    json_t *sizes = json_object();
    for (size_t i = 0; i < sum->call_count; i++) {
        const struct rs_mpi_call *call = &sum->calls[i];
        json_object_set_new(calls, call->name, call_json(call, runs));
        if (call->bytes_unknown)
            json_object_set_new(sizes, call->name, json_null());
        else if (call->sent_sizes.count + call->received_sizes.count > 0)
            json_object_set_new(sizes, call->name,
                                json_pack("{so so}", "sent",
                                          histogram_json(&call->sent_sizes, runs), "received",
                                          histogram_json(&call->received_sizes, runs)));
    }
    json_object_set_new(scope, "mpi", calls);
    json_object_set_new(scope, "mpi_sizes", sizes);
}

void rs_mpi_traffic_add(struct rs_mpi_traffic *total, const struct rs_mpi_profile *sum, double runs,
                        rs_mpi_on_node *on_node, void *context)
{
    total->unknown |= sum->peers_unknown;
    for (size_t i = 0; i < sum->peers.count; i++) {
        const struct rs_mpi_bin *peer = &sum->peers.items[i];
        struct rs_mpi_flow *flow = &total->unplaced;
        if (peer->key != RS_MPI_UNNAMED_PEER)
            flow = on_node(peer->key, context) ? &total->on_node : &total->off_node;
        flow->messages += (double)peer->messages / runs;
        flow->bytes += (double)peer->bytes / runs;
    }
}

static json_t *flow_json(const struct rs_mpi_flow *flow)
{
    return json_pack("{so so}", "messages", number(flow->messages), "bytes", number(flow->bytes));
}

void rs_mpi_report_traffic_json(json_t *scope, const struct rs_mpi_traffic *traffic)
{
    json_object_set_new(scope, "mpi_traffic",
                        traffic->unknown
                            ? json_null()
                            : json_pack("{so so so}", "on_node", flow_json(&traffic->on_node),
                                        "off_node", flow_json(&traffic->off_node), "unplaced",
                                        flow_json(&traffic->unplaced)));
}

void rs_mpi_report_peers_json(json_t *rank, const struct rs_mpi_profile *sum, double runs,
                              rs_mpi_on_node *on_node, void *context)
{
    json_t *peers = sum->peers_unknown ? json_null() : json_array();
    for (size_t i = 0; i < sum->peers.count; i++) {
        const struct rs_mpi_bin *peer = &sum->peers.items[i];
        bool named = peer->key != RS_MPI_UNNAMED_PEER;
        json_array_append_new(
            peers,
            json_pack("{so so so so}", "rank", named ? json_integer(peer->key) : json_null(),
                      "on_node", named ? json_boolean(on_node(peer->key, context)) : json_null(),
                      "messages", mean(peer->messages, runs), "bytes", mean(peer->bytes, runs)));
    }
    json_object_set_new(rank, "mpi_peers", peers);

    struct rs_mpi_traffic traffic = { 0 };
    rs_mpi_traffic_add(&traffic, sum, runs, on_node, context);
    rs_mpi_report_traffic_json(rank, &traffic);
}
