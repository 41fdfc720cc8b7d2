/* byte_counts.h - adds the data that a call moved to the calling thread's tally. */
#ifndef RS_MPI_BYTE_COUNTS_H
#define RS_MPI_BYTE_COUNTS_H
#include "probe/mpi/library.h"
#include "wire/mpi_tally.h"

#pragma GCC visibility push(hidden)

enum { RS_MPI_UNKNOWN = -2 }; /* as `sent`: there was no memory to find out */

struct rs_mpi_moved {
    int64_t sent, received; /* RS_MPI_NOTHING where the rank has no part in that direction */
    bool has_peer;
    int32_t peer; /* to whom it was sent */
};

static inline struct rs_mpi_moved rs_mpi_moving(int64_t sent, int64_t received)
{
    return (struct rs_mpi_moved){ .sent = sent, .received = received };
}

/* For a call's first data. NULL, with the gap noted, if there is no room. */
__attribute__((cold)) struct rs_mpi_sizes *rs_mpi_add_sizes(struct rs_mpi_tally *tally,
                                                            uint32_t call);

static inline int rs_mpi_size_class(uint64_t bytes)
{
    return 63 ^ __builtin_clzll(2 * bytes + 1);
}

static inline void rs_mpi_count_bytes(struct rs_mpi_tally *tally, struct rs_mpi_site *site,
                                      uint32_t call, enum rs_mpi_direction direction,
                                      uint64_t bytes)
{
    struct rs_mpi_sizes *sizes = tally->sizes[call];
    tally->calls[call].bytes[direction] += bytes;
    site->bytes[direction] += bytes;
    if (RS_LIKELY(sizes) || (sizes = rs_mpi_add_sizes(tally, call)))
        sizes->classes[direction][rs_mpi_size_class(bytes)]++;
}

/* NULL unless the peer is the first of its chain. */
static inline struct rs_mpi_peer_tally *rs_mpi_first_peer(const struct rs_mpi_tally *tally,
                                                          int32_t rank)
{
    const size_t link = tally->peer_chains[(uint32_t)rank % RS_MPI_PEER_CHAINS];
    return RS_LIKELY(link != 0 && tally->peers[link].rank == rank) ? &tally->peers[link] : NULL;
}

void rs_mpi_count_any_peer(struct rs_mpi_tally *tally, int32_t rank, uint64_t bytes);

static inline void rs_mpi_count_peer(struct rs_mpi_tally *tally, int32_t rank, uint64_t bytes)
{
    struct rs_mpi_peer_tally *peer = rs_mpi_first_peer(tally, rank);
    if (RS_LIKELY(peer)) {
        peer->messages++;
        peer->bytes += bytes;
    } else {
        rs_mpi_count_any_peer(tally, rank, bytes);
    }
}

static inline void rs_mpi_count(struct rs_mpi_tally *tally, struct rs_mpi_site *site, uint32_t call,
                                struct rs_mpi_moved moved)
{
    if (moved.sent >= 0)
        rs_mpi_count_bytes(tally, site, call, RS_MPI_SENT, (uint64_t)moved.sent);
    else if (moved.sent == RS_MPI_UNKNOWN)
        tally->gaps[call] = RS_MPI_GAP_NO_MEMORY;
    if (moved.received >= 0)
        rs_mpi_count_bytes(tally, site, call, RS_MPI_RECEIVED, (uint64_t)moved.received);
    if (moved.has_peer)
        rs_mpi_count_peer(tally, moved.peer, (uint64_t)moved.sent);
}

#pragma GCC visibility pop
#endif
