/* known_sends.h - a thread's cache from a send's line, peer, type and communicator to its sums. A
 * send that is found here looks nothing else up. */
#ifndef RS_MPI_KNOWN_SENDS_H
#define RS_MPI_KNOWN_SENDS_H
#include <stdatomic.h>

#include "probe/mpi/byte_counts.h"
#include "probe/mpi/sites.h"
#include "probe/mpi/waits.h"

#pragma GCC visibility push(hidden)

struct rs_mpi_send_arguments {
    int count;
    rs_mpi_handle type;
    int dest;
    rs_mpi_handle comm;
};

/* It is added to a caller's address, so its steps are too irregular to lead to another's. */
extern _Atomic uint64_t rs_mpi_send_generation;

/* For all threads: a handle or an address may come to mean something else, sums have moved, or
 * counting pauses. */
static inline void rs_mpi_forget_sends(void)
{
    rs_mpi_send_generation += UINT64_C(0x9e3779b97f4a7c15);
}

/* One number for a line, also if it calls by way of a Fortran binding. */
static inline uint64_t rs_mpi_send_key(uintptr_t return_address)
{
    return return_address + rs_fortran_caller +
           atomic_load_explicit(&rs_mpi_send_generation, memory_order_relaxed);
}

/* Two calls to which a pointer leads one line never share an entry. */
static inline struct rs_mpi_known_send *rs_mpi_send_entry(struct rs_mpi_tally *tally, uint32_t call,
                                                          uint64_t key, int dest)
{
    struct rs_mpi_known_send *entry =
        &tally->known_sends[((uint32_t)key + (uint32_t)dest + call) % RS_MPI_KNOWN_SENDS];
    __asm__("" : "+r"(entry)); /* or the compiler keeps its parts as well */
    return entry;
}

/* False, with nothing changed, for 4 GiB or more. */
static inline bool rs_mpi_resize_send(struct rs_mpi_known_send *known, int count)
{
    const uint64_t bytes = (uint64_t)(uint32_t)count * known->type_size;
    if (bytes > UINT32_MAX)
        return false;
    known->size_class += rs_mpi_size_class(bytes) - rs_mpi_size_class(known->bytes);
    known->count = count;
    known->bytes = (uint32_t)bytes;
    return true;
}

/* NULL if it is not known, or the thread is inside a call or amid polls. Otherwise its site becomes
 * the tally's current one. */
static inline const struct rs_mpi_known_send *
rs_mpi_enter_known_send(struct rs_mpi_tally *tally, uint32_t call, uintptr_t return_address,
                        struct rs_mpi_send_arguments send)
{
    if (!RS_LIKELY(tally && !(tally->current | tally->stretch.call)))
        return NULL;
    const uint64_t key = rs_mpi_send_key(return_address);
    struct rs_mpi_known_send *known = rs_mpi_send_entry(tally, call, key, send.dest);
    if (!RS_LIKELY(known->key == key) || !RS_LIKELY(known->dest == send.dest) ||
        !RS_LIKELY(known->type == send.type) || !RS_LIKELY(known->comm == send.comm))
        return NULL;
    if (!RS_LIKELY(known->count == send.count) && !rs_mpi_resize_send(known, send.count))
        return NULL;
    tally->site = known->site;
    rs_fortran_caller = 0;
    return known;
}

static inline void rs_mpi_count_known_send(struct rs_mpi_tally *tally, uint32_t call,
                                           const struct rs_mpi_known_send *known)
{
    const uint64_t bytes = known->bytes;
    tally->calls[call].bytes[RS_MPI_SENT] += bytes;
    tally->site->bytes[RS_MPI_SENT] += bytes;
    ++*known->size_class;
    known->peer->messages++;
    known->peer->bytes += bytes;
}

/* For a send during which the sums may have moved. Like the next it gives RS_MPI_SUCCESS, so that a
 * wrapper can end with it. */
RS_MPI_COLD int rs_mpi_count_overlapped_send(struct rs_mpi_tally *tally, uint32_t call,
                                             const struct rs_mpi_known_send *known);
RS_MPI_COLD int rs_mpi_note_long_send(struct rs_mpi_tally *tally, uint64_t ticks,
                                      const struct rs_mpi_known_send *known);

/* Once a send has been counted at the tally's current site. `key` is from before it began. */
static inline void rs_mpi_remember_send(struct rs_mpi_tally *tally, uint32_t call, uint64_t key,
                                        struct rs_mpi_send_arguments send,
                                        struct rs_mpi_moved moved)
{
    struct rs_mpi_known_send known = { .key = key,
                                       .count = send.count,
                                       .dest = send.dest,
                                       .type = send.type,
                                       .comm = send.comm,
                                       .site = tally->site,
                                       .size_class = &tally->null_peer.messages,
                                       .peer = &tally->null_peer };
    if (tally->has_overlap) /* the entry may be in use */
        return;
    if (moved.has_peer) {
        known.peer = rs_mpi_first_peer(tally, moved.peer);
        if (!known.peer || !tally->sizes[call] || send.count == 0 || moved.sent > UINT32_MAX)
            return;
        known.bytes = (uint32_t)moved.sent;
        known.type_size = known.bytes / (uint32_t)send.count;
        known.size_class =
            &tally->sizes[call]->classes[RS_MPI_SENT][rs_mpi_size_class(known.bytes)];
    }
    *rs_mpi_send_entry(tally, call, key, send.dest) = known;
}

#pragma GCC visibility pop
#endif
