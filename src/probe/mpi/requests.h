/* requests.h - follows receives until their status tells what arrived, and persistent requests from
 * start to start. The bytes go to the call that described them, on whichever thread learns them. */
#ifndef RS_MPI_REQUESTS_H
#define RS_MPI_REQUESTS_H
#include "probe/mpi/byte_counts.h"
#include "probe/mpi/waits.h"

#pragma GCC visibility push(hidden)

/* What a status will tell. */
enum rs_mpi_arrival { RS_MPI_NO_ARRIVAL, RS_MPI_MESSAGE, RS_MPI_EXCHANGE, RS_MPI_FILE_DATA };

static inline enum rs_mpi_arrival rs_mpi_message(int source)
{
    return source == rs_mpi.abi.proc_null ? RS_MPI_NO_ARRIVAL : RS_MPI_MESSAGE;
}

static inline enum rs_mpi_arrival rs_mpi_exchange(int source)
{
    return source == rs_mpi.abi.proc_null ? RS_MPI_NO_ARRIVAL : RS_MPI_EXCHANGE;
}

static inline enum rs_mpi_arrival rs_mpi_matched(const void *message)
{
    const bool real = message && rs_mpi_handle_at(message, 0) != rs_mpi.abi.message_no_proc.value;
    return real ? RS_MPI_MESSAGE : RS_MPI_NO_ARRIVAL;
}

static inline enum rs_mpi_arrival rs_mpi_file(void)
{
    return RS_MPI_FILE_DATA;
}

/* The program's status, or `spare` in place of MPI_STATUS_IGNORE. */
static inline void *rs_mpi_status_or(void *status, void *spare)
{
    return (intptr_t)status == rs_mpi.abi.status_ignore ? spare : status;
}

/* After a blocking receive or read. */
static inline struct rs_mpi_moved
rs_mpi_with_arrival(struct rs_mpi_moved moved, enum rs_mpi_arrival arrival, const void *status)
{
    if (arrival != RS_MPI_NO_ARRIVAL && status)
        moved.received = (int64_t)(rs_mpi_status_bytes(status) & INT64_MAX);
    return moved;
}

/* After a nonblocking one. These two are for a call at the tally's current site. */
void rs_mpi_await(struct rs_mpi_tally *tally, uint32_t call, enum rs_mpi_arrival arrival,
                  int32_t sender, const void *request);
void rs_mpi_persist(struct rs_mpi_tally *tally, uint32_t call, struct rs_mpi_moved moved,
                    enum rs_mpi_arrival arrival, int32_t sender, const void *request);

/* After any other call that gives a request, for the waits that follow. Any of those may move the
 * data of all. */
static inline void rs_mpi_post(struct rs_mpi_tally *tally, struct rs_mpi_moved moved)
{
    const int64_t bytes = moved.sent > moved.received ? moved.sent : moved.received;
    tally->posted_bytes =
        (tally->has_completed ? 0 : tally->posted_bytes) + (bytes > 0 ? bytes : 0);
    tally->has_completed = false;
}

void rs_mpi_start_requests(struct rs_mpi_tally *tally, int count, const void *requests);
void rs_mpi_forget_request(const void *request);

enum { RS_MPI_WATCHED_ON_STACK = 80 };

/* What a wait or a test must keep across the real call, which overwrites the handles. */
struct rs_mpi_watch {
    int count;
    const void *requests;
    void *statuses;
    rs_mpi_handle copy[RS_MPI_WATCHED_ON_STACK]; /* of `requests`, if there are no claims */
    /* NULL, or by request: to be given up afterwards, even if nothing completes. */
    struct rs_mpi_claim {
        rs_mpi_handle key;
        struct rs_mpi_slot *slot;
    } * claims, few_claims[RS_MPI_WATCHED_ON_STACK];
    bool holds_copy; /* `claims`, if there is one, is only the room for a longer copy */
    struct rs_mpi_status spare[RS_MPI_WATCHED_ON_STACK];
};

void *rs_mpi_watch_carefully(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, void *status);

/* In overlapping moves: around a call of memcpy, a wrapper would have to save its arguments. */
static inline void rs_mpi_copy_handles(char *to, const char *from, size_t bytes)
{
    if (RS_LIKELY(bytes == 8)) {
        __builtin_memcpy(to, from, 8);
    } else if (bytes - 8 <= 8) {
        __builtin_memcpy(to, from, 8);
        __builtin_memcpy(to + bytes - 8, from + bytes - 8, 8);
    } else if (bytes > 16) {
        for (size_t done = 0; done < bytes - 16; done += 16) {
            __builtin_memcpy(to + done, from + done, 16);
            __asm__(""); /* or the compiler makes such a call of this loop */
        }
        __builtin_memcpy(to + bytes - 16, from + bytes - 16, 16);
    } else if (bytes > 0) {
        __builtin_memcpy(to, from, 4);
    }
}

static inline bool rs_mpi_needs_claims(int count, const void *requests)
{
    return !RS_LIKELY(!rs_mpi.threaded && (unsigned)count <= RS_MPI_WATCHED_ON_STACK && requests);
}

/* Before a call that needs no claims; gives the status argument to pass on. Nothing is looked up
 * yet, so that a test that finds nothing costs little. It leaves `claims` for the caller to clear.
 */
static inline void *rs_mpi_watch_unclaimed(struct rs_mpi_watch *watch, int count,
                                           const void *requests, void *status)
{
    watch->count = count;
    watch->requests = requests;
    rs_mpi_copy_handles((char *)watch->copy, requests, (size_t)count * rs_mpi.abi.handle_size);
    return watch->statuses = rs_mpi_status_or(status, watch->spare);
}

/* Before any call. */
static inline void *rs_mpi_watch(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, int count,
                                 const void *requests, void *status)
{
    watch->count = count;
    watch->requests = requests;
    if (rs_mpi_needs_claims(count, requests))
        return rs_mpi_watch_carefully(tally, watch, status);
    watch->claims = NULL;
    return rs_mpi_watch_unclaimed(watch, count, requests, status);
}

/* The `done` requests at `indices`, or the first `done` if that is NULL, have the first statuses.
 * Like those below it gives `result` back, so that a wrapper need not save a register for it. */
int rs_mpi_settle(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch, int result, int done,
                  const int *indices);

/* Before that, after a long wait that succeeded. */
RS_MPI_COLD void rs_mpi_note_wait_for_requests(struct rs_mpi_tally *tally, uint64_t ticks,
                                               const struct rs_mpi_watch *watch, int done,
                                               const int *indices);

/* The usual case of rs_mpi_settle: one request, no error and no claims. */
int rs_mpi_settle_one(struct rs_mpi_tally *tally, rs_mpi_handle key, const void *status);

/* After the call. `flag` is NULL for a wait, and `index` for a single request. */
static inline int rs_mpi_completed_one(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch,
                                       int result, const int *flag, const int *index)
{
    if (!RS_LIKELY(result == RS_MPI_SUCCESS && !watch->claims))
        return rs_mpi_settle(tally, watch, result, result == RS_MPI_SUCCESS && (!flag || *flag),
                             index);
    if ((!flag || *flag) && (!index || (unsigned)*index < (unsigned)watch->count))
        return rs_mpi_settle_one(tally, rs_mpi_handle_at(watch->copy, index ? (size_t)*index : 0),
                                 watch->statuses);
    return RS_MPI_SUCCESS;
}

static inline bool rs_mpi_has_statuses(int result)
{
    return result == RS_MPI_SUCCESS || result == rs_mpi.abi.error_in_status;
}

static inline int rs_mpi_completed_all(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch,
                                       int result, const int *flag)
{
    const bool done = result == RS_MPI_SUCCESS ? !flag || *flag : rs_mpi_has_statuses(result);
    if (done || result != RS_MPI_SUCCESS || watch->claims)
        return rs_mpi_settle(tally, watch, result, done ? watch->count : 0, NULL);
    return result;
}

static inline int rs_mpi_completed_some(struct rs_mpi_tally *tally, struct rs_mpi_watch *watch,
                                        int result, const int *done, const int *indices)
{
    if (result != RS_MPI_SUCCESS || watch->claims || (watch->count > 0 && *done > 0))
        return rs_mpi_settle(tally, watch, result,
                             watch->count > 0 && rs_mpi_has_statuses(result) ? *done : 0, indices);
    return result;
}

#pragma GCC visibility pop
#endif
