#include "probe/mpi/credit.h"

static struct rs_mpi_peer_tally *find_peer(struct rs_mpi_tally *tally, int32_t rank)
{
    uint32_t *chain = &tally->peer_chains[(uint32_t)rank % RS_MPI_PEER_CHAINS];
    for (uint32_t link = *chain; link != 0; link = tally->peers[link].next)
        if (tally->peers[link].rank == rank)
            return &tally->peers[link];
    if (rank == RS_MPI_OTHER_PEER || tally->peer_count == RS_MPI_MAX_PEERS)
        return &tally->peers[0];

    const uint32_t link = tally->peer_count + 1;
    tally->peers[link].rank = rank;
    tally->peers[link].next = *chain;
    *chain = link;
    __atomic_store_n(&tally->peer_count, link, __ATOMIC_RELEASE);
    return &tally->peers[link];
}

void rs_mpi_credit_any_peer(struct rs_mpi_tally *tally, int32_t rank, uint64_t bytes)
{
    struct rs_mpi_peer_tally *peer = find_peer(tally, rank);
    peer->messages++;
    peer->bytes += bytes;
}
