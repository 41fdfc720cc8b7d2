#include "probe/mpi/byte_counts.h"

#include "probe/mpi/known_sends.h"
#include "wire/sections.h"

_Atomic uint64_t rs_mpi_send_generation;

__attribute__((noinline)) struct rs_mpi_sizes *rs_mpi_add_sizes(struct rs_mpi_tally *tally,
                                                                uint32_t call)
{
    const uint32_t count = tally->sizes_count + 1;
    struct rs_mpi_sizes *all = rs_section_reserve(tally, RS_SECTION_MPI_SIZES, count * sizeof *all);
    if (!all) {
        tally->gaps[call] = RS_MPI_GAP_NO_MEMORY;
        return NULL;
    }
    rs_mpi_forget_sends();
    all[count - 1].call = call;
    for (uint32_t i = 0; i < count; i++)
        tally->sizes[all[i].call % RS_MPI_MAX_CALLS] = &all[i];
    __atomic_store_n(&tally->sizes_count, count, __ATOMIC_RELEASE);
    return &all[count - 1];
}

static struct rs_mpi_peer_tally *find_peer(struct rs_mpi_tally *tally, int32_t rank)
{
    uint32_t *chain = &tally->peer_chains[(uint32_t)rank % RS_MPI_PEER_CHAINS];
    for (uint32_t link = *chain; link != 0; link = tally->peers[link].next)
        if (tally->peers[link].rank == rank)
            return &tally->peers[link];
    if (rank == RS_MPI_OTHER_PEER || tally->peer_count == RS_MPI_MAX_PEERS)
        return &tally->other_peers;

    const uint32_t link = tally->peer_count + 1;
    struct rs_mpi_peer_tally *peers =
        rs_section_reserve(tally, RS_SECTION_MPI_PEERS, (link + 1) * sizeof *peers);
    if (!peers)
        return &tally->other_peers;
    rs_mpi_forget_sends();
    tally->peers = peers;
    tally->peers[link].rank = rank;
    tally->peers[link].next = *chain;
    *chain = link;
    __atomic_store_n(&tally->peer_count, link, __ATOMIC_RELEASE);
    return &tally->peers[link];
}

void rs_mpi_count_any_peer(struct rs_mpi_tally *tally, int32_t rank, uint64_t bytes)
{
    struct rs_mpi_peer_tally *peer = find_peer(tally, rank);
    peer->messages++;
    peer->bytes += bytes;
}
