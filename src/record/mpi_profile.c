#include "record/mpi_profile.h"

#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

enum { MAX_STORED_CALLS = 4096, CALL_FIELDS = 6 };

/* How a list of bins is stored. */
struct bin_layout {
    size_t width;
    int32_t least_key, greatest_key;
};

static const struct bin_layout size_layout = { 2, 0, RS_MPI_LARGEST_SIZE_CLASS };
static const struct bin_layout peer_layout = { 3, RS_MPI_UNNAMED_PEER, INT32_MAX };

static void accumulate(uint64_t *sum, uint64_t part)
{
    if (__builtin_add_overflow(*sum, part, sum) || *sum > INT64_MAX)
        *sum = INT64_MAX;
}

void rs_mpi_bins_add(struct rs_mpi_bins *bins, struct rs_mpi_bin part)
{
    size_t at = 0;
    for (size_t end = bins->count; at < end;) {
        size_t middle = (at + end) / 2;
        if (bins->items[middle].key < part.key)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == bins->count || bins->items[at].key != part.key) {
        bins->items = rs_grow(bins->items, bins->count, sizeof *bins->items);
        memmove(&bins->items[at + 1], &bins->items[at], (bins->count++ - at) * sizeof part);
        bins->items[at] = (struct rs_mpi_bin){ .key = part.key };
    }
    accumulate(&bins->items[at].messages, part.messages);
    accumulate(&bins->items[at].bytes, part.bytes);
}

static void add_bins(struct rs_mpi_bins *sum, const struct rs_mpi_bins *part)
{
    for (size_t i = 0; i < part->count; i++)
        rs_mpi_bins_add(sum, part->items[i]);
}

static struct rs_mpi_call *call_named(struct rs_mpi_profile *profile, const char *name)
{
    size_t at = 0;
    while (at < profile->call_count && strcmp(profile->calls[at].name, name) < 0)
        at++;
    if (at == profile->call_count || strcmp(profile->calls[at].name, name) != 0) {
        profile->calls = rs_grow(profile->calls, profile->call_count, sizeof *profile->calls);
        memmove(&profile->calls[at + 1], &profile->calls[at],
                (profile->call_count++ - at) * sizeof *profile->calls);
        profile->calls[at] = (struct rs_mpi_call){ .name = rs_strdup(name) };
    }
    return &profile->calls[at];
}

struct rs_mpi_call *rs_mpi_profile_add_call(struct rs_mpi_profile *sum,
                                            const struct rs_mpi_call *part)
{
    struct rs_mpi_call *call = call_named(sum, part->name);
    accumulate(&call->calls, part->calls);
    accumulate(&call->untimed_calls, part->untimed_calls);
    accumulate(&call->time_ns, part->time_ns);
    accumulate(&call->bytes_sent, part->bytes_sent);
    accumulate(&call->bytes_received, part->bytes_received);
    call->bytes_unknown |= part->bytes_unknown;
    add_bins(&call->sent_sizes, &part->sent_sizes);
    add_bins(&call->received_sizes, &part->received_sizes);
    return call;
}

void rs_mpi_profile_add(struct rs_mpi_profile *sum, const struct rs_mpi_profile *part)
{
    for (size_t i = 0; i < part->call_count; i++)
        rs_mpi_profile_add_call(sum, &part->calls[i]);
    add_bins(&sum->peers, &part->peers);
    sum->peers_unknown |= part->peers_unknown;
    if (!sum->bytes_missing)
        sum->bytes_missing = rs_strdup(part->bytes_missing);
}

bool rs_mpi_profile_has_estimates(const struct rs_mpi_profile *profile)
{
    for (size_t i = 0; i < profile->call_count; i++)
        if (profile->calls[i].untimed_calls > 0)
            return true;
    return false;
}

void rs_mpi_profile_free(struct rs_mpi_profile *profile)
{
    for (size_t i = 0; i < profile->call_count; i++) {
        free(profile->calls[i].name);
        free(profile->calls[i].sent_sizes.items);
        free(profile->calls[i].received_sizes.items);
    }
    free(profile->calls);
    free(profile->bytes_missing);
    free(profile->peers.items);
    *profile = (struct rs_mpi_profile){ 0 };
}

static json_t *store_bins(const struct rs_mpi_bins *bins, const struct bin_layout *layout)
{
    json_t *stored = json_array();
    for (size_t i = 0; i < bins->count; i++) {
        const struct rs_mpi_bin *bin = &bins->items[i];
        json_array_append_new(stored, json_integer(bin->key));
        json_array_append_new(stored, json_integer((json_int_t)bin->messages));
        if (layout == &peer_layout)
            json_array_append_new(stored, json_integer((json_int_t)bin->bytes));
    }
    return stored;
}

static json_t *store_bytes(const struct rs_mpi_call *call, uint64_t bytes)
{
    return call->bytes_unknown ? json_null() : json_integer((json_int_t)bytes);
}

json_t *rs_mpi_profile_store(const struct rs_mpi_profile *profile)
{
    json_t *calls = json_object();
    for (size_t i = 0; i < profile->call_count; i++) {
        const struct rs_mpi_call *call = &profile->calls[i];
        json_t *untimed =
            call->untimed_calls ? json_integer((json_int_t)call->untimed_calls) : NULL;
        json_object_set_new(
            calls, call->name,
            json_pack("[IIooooo*]", (json_int_t)call->calls, (json_int_t)call->time_ns,
                      store_bytes(call, call->bytes_sent), store_bytes(call, call->bytes_received),
                      store_bins(&call->sent_sizes, &size_layout),
                      store_bins(&call->received_sizes, &size_layout), untimed));
    }
    json_t *stored = json_pack("{so ss*}", "calls", calls, "bytes_missing", profile->bytes_missing);
    if (profile->peers_unknown)
        json_object_set_new(stored, "peers", json_null());
    else if (profile->peers.count > 0)
        json_object_set_new(stored, "peers", store_bins(&profile->peers, &peer_layout));
    return stored;
}

static bool load_count(json_t *array, size_t index, uint64_t *count)
{
    json_t *value = json_array_get(array, index);
    *count = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool load_bins(json_t *stored, const struct bin_layout *layout, struct rs_mpi_bins *bins)
{
    json_int_t least = layout->least_key;
    for (size_t i = 0; i < json_array_size(stored); i += layout->width) {
        json_t *stored_key = json_array_get(stored, i);
        json_int_t key = json_integer_value(stored_key);
        struct rs_mpi_bin bin = { .key = (int32_t)key };
        if (!json_is_integer(stored_key) || key < least || key > layout->greatest_key ||
            !load_count(stored, i + 1, &bin.messages) ||
            (layout == &peer_layout && !load_count(stored, i + 2, &bin.bytes)))
            return false;
        rs_mpi_bins_add(bins, bin);
        least = key + 1;
    }
    return json_is_array(stored);
}

static bool load_call(json_t *stored, struct rs_mpi_call *call)
{
    call->bytes_unknown =
        json_is_null(json_array_get(stored, 2)) && json_is_null(json_array_get(stored, 3));
    return json_array_size(stored) >= CALL_FIELDS && load_count(stored, 0, &call->calls) &&
           load_count(stored, 1, &call->time_ns) &&
           (call->bytes_unknown || (load_count(stored, 2, &call->bytes_sent) &&
                                    load_count(stored, 3, &call->bytes_received))) &&
           load_bins(json_array_get(stored, 4), &size_layout, &call->sent_sizes) &&
           load_bins(json_array_get(stored, 5), &size_layout, &call->received_sizes) &&
           (json_array_size(stored) == CALL_FIELDS ||
            load_count(stored, CALL_FIELDS, &call->untimed_calls));
}

static bool load_parts(json_t *stored, struct rs_mpi_profile *profile, struct rs_error *err)
{
    json_t *calls = json_object_get(stored, "calls");
    json_t *peers = json_object_get(stored, "peers");
    json_t *missing = json_object_get(stored, "bytes_missing");
    if (!json_is_object(calls) || (missing && !json_is_string(missing)))
        return rs_refuse(err, "the MPI profile is malformed");
    if (json_object_size(calls) > MAX_STORED_CALLS)
        return rs_refuse(err, "the MPI profile names more than %d calls", MAX_STORED_CALLS);
    for (void *at = json_object_iter(calls); at; at = json_object_iter_next(calls, at)) {
        const char *name = json_object_iter_key(at);
        if (!load_call(json_object_iter_value(at), call_named(profile, name)))
            return rs_refuse(err, "the MPI profile's entry for %.64s is malformed", name);
    }
    profile->peers_unknown = json_is_null(peers);
    if (peers && !profile->peers_unknown && !load_bins(peers, &peer_layout, &profile->peers))
        return rs_refuse(err, "the MPI profile's peers are malformed");
    profile->bytes_missing = rs_strdup(json_string_value(missing));
    return true;
}

bool rs_mpi_profile_load(json_t *stored, struct rs_mpi_profile *profile, struct rs_error *err)
{
    struct rs_mpi_profile loaded = { 0 };
    if (!load_parts(stored, &loaded, err)) {
        rs_mpi_profile_free(&loaded);
        return false;
    }
    *profile = loaded;
    return true;
}
