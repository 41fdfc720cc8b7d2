#include "probe/mpi/credit.h"

struct rs_mpi_peer_tally *rs_mpi_find_peer(struct rs_mpi_tally *tally, int32_t rank)
{
    uint32_t *chain = &tally->peer_chains[(uint32_t)rank % RS_MPI_PEER_CHAINS];
    for (uint32_t link = *chain; link != 0; link = tally->peers[link - 1].next)
        if (tally->peers[link - 1].rank == rank)
            return &tally->peers[link - 1];
    if (rank == RS_MPI_OTHER_PEER || tally->peer_count == RS_MPI_MAX_PEERS)
        return &tally->other_peers;

    struct rs_mpi_peer_tally *peer = &tally->peers[tally->peer_count];
    peer->rank = rank;
    peer->next = *chain;
    *chain = tally->peer_count + 1;
    __atomic_store_n(&tally->peer_count, *chain, __ATOMIC_RELEASE);
    return peer;
}
