#include "probe/mpi/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "probe/mpi/handle_map.h"
#include "probe/probe.h"

static struct rs_mpi_map followed;

static void note_gap(struct rs_mpi_tally *tally, uint32_t call, enum rs_mpi_gap gap)
{
    tally->gaps[call] = gap;
    tally->requested[call] = true;
}

static inline void follow(struct rs_mpi_tally *tally, const void *handle,
                          struct rs_mpi_request request)
{
    /* An entry is still there if its request ended out of sight, inside a callback. */
    const rs_mpi_handle key = rs_mpi_handle_at(handle, 0);
    struct rs_mpi_slot *slot = rs_mpi_map_claim(&followed, key);
    if (!slot && !(slot = rs_mpi_map_add(&followed, key))) {
        note_gap(tally, request.call, RS_MPI_GAP_NO_MEMORY);
        return;
    }
    slot->request = request;
    rs_mpi_map_publish(slot, key);
}

void rs_mpi_await(struct rs_mpi_tally *tally, uint32_t call, enum rs_mpi_arrival arrival,
                  const void *request)
{
    if (arrival != RS_MPI_NO_ARRIVAL)
        follow(tally, request,
               (struct rs_mpi_request){ .call = call, .arrival = arrival, .awaited = true });
}

void rs_mpi_persist(struct rs_mpi_tally *tally, uint32_t call, struct rs_mpi_moved moved,
                    enum rs_mpi_arrival arrival, const void *request)
{
    if (moved.sent != RS_MPI_NOTHING || moved.received >= 0 || arrival != RS_MPI_NO_ARRIVAL)
        follow(tally, request,
               (struct rs_mpi_request){ moved.sent, moved.received, moved.peer, call, arrival,
                                        .persistent = true });
}

void rs_mpi_start_requests(struct rs_mpi_tally *tally, int count, const void *requests)
{
    for (int i = 0; i < count; i++) {
        struct rs_mpi_slot *slot = rs_mpi_map_find(&followed, rs_mpi_handle_at(requests, i));
        if (!slot || !slot->request.persistent)
            continue;
        struct rs_mpi_request *request = &slot->request;
        request->awaited = request->arrival != RS_MPI_NO_ARRIVAL;
        tally->requested[request->call] = true;
        rs_mpi_credit(tally, request->call,
                      (struct rs_mpi_moved){ request->sent, request->received, request->peer });
    }
}

static void credit_arrival(struct rs_mpi_tally *tally, const struct rs_mpi_request *request,
                           const void *status)
{
    /* Some libraries leave a read's cancelled field unset. */
    if (request->arrival != RS_MPI_FILE_DATA && rs_mpi.abi.status_cancelled(status))
        return;
    tally->requested[request->call] = true;
    if (request->arrival == RS_MPI_EXCHANGE && !rs_mpi.abi.exchange_has_status)
        note_gap(tally, request->call, RS_MPI_GAP_EMPTY_STATUS);
    else
        rs_mpi_credit_status(tally, request->call, request->arrival, status);
}

void rs_mpi_forget_request(const void *request)
{
    const rs_mpi_handle key = rs_mpi.known && request ? rs_mpi_handle_at(request, 0) : 0;
    struct rs_mpi_slot *slot = rs_mpi_map_claim(&followed, key);
    if (!slot)
        return;
    if (slot->request.awaited && rs_row) {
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
        if (slot && slot->request.awaited)
            note_gap(tally, slot->request.call, RS_MPI_GAP_NO_MEMORY);
        if (slot && !slot->request.persistent)
            rs_mpi_map_remove(slot);
    }
}

/* Once a request completes, another thread may be given its handle before this one has looked it
 * up. So the entries are claimed beforehand. */
void *rs_mpi_watch_carefully(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, void *status)
{
    void *spare = watch->spare;
    watch->careful = true;
    watch->watched = watch->few;
    if (watch->count < 0 || !watch->requests)
        watch->count = 0;
    if (watch->count > RS_MPI_WATCHED_ON_STACK) {
        const int error = errno;
        struct rs_mpi_watched *many = malloc(watch->count * (sizeof *many + sizeof *watch->spare));
        errno = error;
        if (!many) {
            give_up_on(tally, watch);
            watch->count = 0;
            return watch->statuses = status;
        }
        watch->watched = many;
        spare = many + watch->count;
    }
    for (int i = 0; i < watch->count; i++) {
        const rs_mpi_handle key = rs_mpi_handle_at(watch->requests, i);
        watch->watched[i] = (struct rs_mpi_watched){ key, rs_mpi_map_claim(&followed, key) };
    }
    return watch->statuses = rs_mpi_status_or(status, spare);
}

static struct rs_mpi_slot *slot_of(const struct rs_mpi_watch *watch, int index)
{
    return watch->careful ? watch->watched[index].claim
                          : rs_mpi_map_find(&followed, watch->few[index].key);
}

static void drop(struct rs_mpi_watch *watch, int index, struct rs_mpi_slot *slot)
{
    rs_mpi_map_remove(slot);
    if (watch->careful)
        watch->watched[index].claim = NULL;
}

static bool status_says_success(const char *status)
{
    int error;
    memcpy(&error, status + rs_mpi.abi.status_error_offset, sizeof error);
    return error == RS_MPI_SUCCESS;
}

/* A request that failed is gone too, which shows in its handle. */
static void drop_failed(struct rs_mpi_watch *watch)
{
    const struct rs_mpi_watched *watched = watch->careful ? watch->watched : watch->few;
    for (int i = 0; i < watch->count; i++) {
        struct rs_mpi_slot *slot = slot_of(watch, i);
        if (slot && watched[i].key != rs_mpi_handle_at(watch->requests, i))
            drop(watch, i, slot);
    }
}

static void release(const struct rs_mpi_watch *watch)
{
    for (int i = 0; i < watch->count; i++)
        if (watch->watched[i].claim)
            rs_mpi_map_publish(watch->watched[i].claim, watch->watched[i].key);
    if (watch->watched != watch->few)
        free(watch->watched);
}

void rs_mpi_settle(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, int result, int done,
                   const int *indices)
{
    for (int i = 0; i < done && i < watch->count; i++) {
        const int index = indices ? indices[i] : i;
        struct rs_mpi_slot *slot =
            (unsigned)index < (unsigned)watch->count ? slot_of(watch, index) : NULL;
        const char *status = (const char *)watch->statuses + i * rs_mpi.abi.status_size;
        if (!slot || (result != RS_MPI_SUCCESS && !status_says_success(status)))
            continue;
        if (slot->request.awaited)
            credit_arrival(tally, &slot->request, status);
        if (slot->request.persistent)
            slot->request.awaited = false;
        else
            drop(watch, index, slot);
    }
    if (result != RS_MPI_SUCCESS)
        drop_failed(watch);
    if (watch->careful)
        release(watch);
}
