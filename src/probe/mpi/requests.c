#include "probe/mpi/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "probe/mpi/files.h"
#include "probe/mpi/handle_map.h"
#include "probe/mpi/sites.h"
#include "probe/probe.h"

enum { NO_PEER = INT32_MIN };
/* A cancelled receive's status may hold anything. */
#define MOST_BYTES (UINT64_C(1) << 40)

static struct rs_mpi_map followed;

static void note_gap(struct rs_mpi_tally *tally, uint32_t call, enum rs_mpi_gap gap)
{
    tally->gaps[call] = gap;
    tally->requested[call] = true;
}

static __attribute__((noinline)) void follow(struct rs_mpi_tally *tally, rs_mpi_handle key,
                                             struct rs_mpi_request request)
{
    /* An entry is still there if its request ended out of sight, inside a callback. */
    struct rs_mpi_slot *slot = rs_mpi_map_claim(&followed, key);
    if (!slot && !(slot = rs_mpi_map_add(&followed, key))) {
        note_gap(tally, request.call, RS_MPI_GAP_NO_MEMORY);
        return;
    }
    slot->request = request;
    rs_mpi_map_publish(slot, key);
}

void rs_mpi_await(struct rs_mpi_tally *tally, uint32_t call, enum rs_mpi_arrival arrival,
                  int32_t sender, const void *request)
{
    rs_mpi_post(tally, rs_mpi_moving(0, 0));
    if (arrival == RS_MPI_NO_ARRIVAL)
        return;
    const rs_mpi_handle key = rs_mpi_handle_at(request, 0);
    struct rs_mpi_slot *home = rs_mpi_map_home(&followed, key);
    if (RS_LIKELY(!rs_mpi.threaded && rs_mpi_slot_holds(home, 0))) {
        home->request.site = tally->site->key;
        home->request.peer = sender;
        home->request.call = call;
        home->request.arrival = arrival;
        home->request.state = RS_MPI_ONCE;
        rs_mpi_map_publish(home, key);
    } else {
        follow(tally, key,
               (struct rs_mpi_request){ .site = tally->site->key,
                                        .peer = sender,
                                        .call = call,
                                        .arrival = arrival,
                                        .state = RS_MPI_ONCE });
    }
}

void rs_mpi_persist(struct rs_mpi_tally *tally, uint32_t call, struct rs_mpi_moved moved,
                    enum rs_mpi_arrival arrival, int32_t sender, const void *request)
{
    if (moved.sent != RS_MPI_NOTHING || moved.received >= 0 || arrival != RS_MPI_NO_ARRIVAL)
        follow(tally, rs_mpi_handle_at(request, 0),
               (struct rs_mpi_request){ moved.sent, moved.received, tally->site->key,
                                        moved.has_peer                 ? moved.peer
                                        : arrival == RS_MPI_NO_ARRIVAL ? NO_PEER
                                                                       : sender,
                                        call, arrival, RS_MPI_IDLE });
}

static bool is_send(const struct rs_mpi_request *request)
{
    return request->arrival == RS_MPI_NO_ARRIVAL && request->peer != NO_PEER;
}

void rs_mpi_start_requests(struct rs_mpi_tally *tally, int count, const void *requests)
{
    for (int i = 0; i < count; i++) {
        struct rs_mpi_slot *slot = rs_mpi_map_find(&followed, rs_mpi_handle_at(requests, i));
        if (!slot || slot->request.state == RS_MPI_ONCE)
            continue;
        struct rs_mpi_request *request = &slot->request;
        request->state = request->arrival == RS_MPI_NO_ARRIVAL ? RS_MPI_IDLE : RS_MPI_STARTED;
        tally->requested[request->call] = true;
        rs_mpi_post(tally, rs_mpi_moving(request->sent, request->received));
        rs_mpi_count(tally, rs_mpi_site_of(tally, request->site), request->call,
                     (struct rs_mpi_moved){ request->sent, request->received, is_send(request),
                                            request->peer });
    }
}

static inline void credit_arrival(struct rs_mpi_tally *tally, const struct rs_mpi_request *request,
                                  const void *status)
{
    if (request->arrival == RS_MPI_FILE_DATA) {
        rs_mpi_file_arrived(request->peer, rs_mpi_status_bytes(status));
        return;
    }
    if (rs_mpi_is_cancelled(&rs_mpi.abi.status, status))
        return;
    tally->requested[request->call] = true;
    if (request->arrival == RS_MPI_EXCHANGE && !rs_mpi.abi.exchange_has_status)
        note_gap(tally, request->call, RS_MPI_GAP_EMPTY_STATUS);
    else
        rs_mpi_count_bytes(tally, rs_mpi_site_of(tally, request->site), request->call,
                           RS_MPI_RECEIVED, rs_mpi_status_bytes(status));
}

/* Gives whether the request is gone. */
static inline bool complete(struct rs_mpi_tally *tally, struct rs_mpi_request *request,
                            const void *status)
{
    if (request->state != RS_MPI_IDLE)
        credit_arrival(tally, request, status);
    if (RS_LIKELY(request->state == RS_MPI_ONCE))
        return true;
    request->state = RS_MPI_IDLE;
    return false;
}

__attribute__((flatten)) int rs_mpi_settle_one(struct rs_mpi_tally *tally, rs_mpi_handle key,
                                               const void *status)
{
    struct rs_mpi_slot *slot = rs_mpi_map_home(&followed, key);
    tally->has_completed = true;
    if (!rs_mpi_slot_holds(slot, key))
        slot = rs_mpi_map_find(&followed, key);
    if (slot && complete(tally, &slot->request, status))
        rs_mpi_map_remove(slot);
    return RS_MPI_SUCCESS;
}

void rs_mpi_forget_request(const void *request)
{
    const rs_mpi_handle key = rs_mpi.known && request ? rs_mpi_handle_at(request, 0) : 0;
    struct rs_mpi_slot *slot = rs_mpi_map_claim(&followed, key);
    if (!slot)
        return;
    if (slot->request.state != RS_MPI_IDLE && rs_row) {
        struct rs_mpi_status status = { 0 };
        int done = 0;
        if (rs_mpi.ask.request_get_status(key, &done, &status) == RS_MPI_SUCCESS && done)
            credit_arrival(&rs_row->mpi, &slot->request, &status);
        else
            note_gap(&rs_row->mpi, slot->request.call, RS_MPI_GAP_FREED_REQUEST);
    }
    rs_mpi_map_remove(slot);
}

static void give_up_on(struct rs_mpi_tally *tally, const struct rs_mpi_watch *watch)
{
    for (int i = 0; i < watch->count; i++) {
        struct rs_mpi_slot *slot = rs_mpi_map_find(&followed, rs_mpi_handle_at(watch->requests, i));
        if (slot && slot->request.state != RS_MPI_IDLE)
            note_gap(tally, slot->request.call, RS_MPI_GAP_NO_MEMORY);
        if (slot && slot->request.state == RS_MPI_ONCE)
            rs_mpi_map_remove(slot);
    }
}

/* Once a request completes, another thread may be given its handle before this one has looked it
 * up. So with threads the entries are claimed beforehand. Without, many handles are only copied. */
void *rs_mpi_watch_carefully(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, void *status)
{
    void *spare = watch->spare;
    watch->claims = watch->few_claims;
    watch->holds_copy = !rs_mpi.threaded;
    if (watch->count < 0 || !watch->requests)
        watch->count = 0;
    if (watch->count > RS_MPI_WATCHED_ON_STACK) {
        const int error = errno;
        struct rs_mpi_claim *many = malloc(watch->count * (sizeof *many + sizeof *watch->spare));
        errno = error;
        if (!many) {
            give_up_on(tally, watch);
            watch->count = 0;
            return watch->statuses = status;
        }
        watch->claims = many;
        spare = many + watch->count;
    }
    if (watch->holds_copy && watch->count > 0)
        memcpy(watch->claims, watch->requests, (size_t)watch->count * rs_mpi.abi.handle_size);
    for (int i = 0; !watch->holds_copy && i < watch->count; i++) {
        const rs_mpi_handle key = rs_mpi_handle_at(watch->requests, i);
        watch->claims[i] = (struct rs_mpi_claim){ key, rs_mpi_map_claim(&followed, key) };
    }
    return watch->statuses = rs_mpi_status_or(status, spare);
}

static bool has_claimed(const struct rs_mpi_watch *watch)
{
    return watch->claims && !watch->holds_copy;
}

static rs_mpi_handle handle_before(const struct rs_mpi_watch *watch, int index)
{
    return has_claimed(watch)
               ? watch->claims[index].key
               : rs_mpi_handle_at(watch->claims ? (const void *)watch->claims : watch->copy, index);
}

static struct rs_mpi_slot *slot_of(const struct rs_mpi_watch *watch, int index)
{
    return has_claimed(watch) ? watch->claims[index].slot
                              : rs_mpi_map_find(&followed, handle_before(watch, index));
}

void rs_mpi_note_wait_for_requests(struct rs_mpi_tally *tally, uint64_t ticks,
                                   const struct rs_mpi_watch *watch, int done, const int *indices)
{
    int64_t received = 0;
    int32_t partner = NO_PEER, file = NO_PEER;
    int file_count = 0;
    for (int i = 0; i < done && i < watch->count; i++) {
        const int index = indices ? indices[i] : i;
        const struct rs_mpi_slot *slot =
            (unsigned)index < (unsigned)watch->count ? slot_of(watch, index) : NULL;
        const char *status = (const char *)watch->statuses + i * rs_mpi.abi.status.size;
        if (!slot)
            continue;
        if (slot->request.arrival == RS_MPI_FILE_DATA) {
            tally->site->lacks_waits = true;
            file = slot->request.peer;
            file_count++;
        }
        if (slot->request.state != RS_MPI_IDLE)
            received += (int64_t)(rs_mpi_status_bytes(status) % MOST_BYTES);
        const int32_t peer = slot->request.peer == RS_MPI_SENDER_IN_STATUS
                                 ? (int32_t)rs_mpi_status_field(status, rs_mpi.abi.status.source)
                                 : slot->request.peer;
        partner = partner == NO_PEER || partner == peer ? peer : RS_MPI_OTHER_PEER;
    }
    if (file_count > 0 && file_count == done) {
        rs_mpi_file_awaited(file, ticks);
        tally->file_wait_ticks += ticks;
    }
    rs_mpi_note_wait(tally, ticks, tally->posted_bytes, received,
                     partner >= 0 ? (struct rs_mpi_partners){ partner, RS_MPI_NO_GROUP, 1 }
                                  : rs_mpi_on_anyone());
}

static void drop(struct rs_mpi_watch *watch, int index, struct rs_mpi_slot *slot)
{
    rs_mpi_map_remove(slot);
    if (has_claimed(watch))
        watch->claims[index].slot = NULL;
}

/* A request that failed is gone too, which shows in its handle. */
static void drop_failed(struct rs_mpi_watch *watch)
{
    for (int i = 0; i < watch->count; i++) {
        struct rs_mpi_slot *slot = slot_of(watch, i);
        if (slot && handle_before(watch, i) != rs_mpi_handle_at(watch->requests, i))
            drop(watch, i, slot);
    }
}

static void release(const struct rs_mpi_watch *watch)
{
    for (int i = 0; has_claimed(watch) && i < watch->count; i++)
        if (watch->claims[i].slot)
            rs_mpi_map_publish(watch->claims[i].slot, watch->claims[i].key);
    if (watch->claims != watch->few_claims)
        free(watch->claims);
}

int rs_mpi_settle(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, int result, int done,
                  const int *indices)
{
    for (int i = 0; i < done && i < watch->count; i++) {
        const int index = indices ? indices[i] : i;
        struct rs_mpi_slot *slot =
            (unsigned)index < (unsigned)watch->count ? slot_of(watch, index) : NULL;
        const char *status = (const char *)watch->statuses + i * rs_mpi.abi.status.size;
        if (!slot || (result != RS_MPI_SUCCESS &&
                      rs_mpi_status_field(status, rs_mpi.abi.status.error) != RS_MPI_SUCCESS))
            continue;
        if (complete(tally, &slot->request, status))
            drop(watch, index, slot);
    }
    tally->has_completed = tally->has_completed || done > 0;
    if (result != RS_MPI_SUCCESS)
        drop_failed(watch);
    if (watch->claims)
        release(watch);
    return result;
}
