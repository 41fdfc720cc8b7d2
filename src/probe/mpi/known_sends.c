#include "probe/mpi/known_sends.h"

int rs_mpi_count_overlapped_send(struct rs_mpi_tally *tally, uint32_t call,
                                 const struct rs_mpi_known_send *known)
{
    if (known->dest >= 0)
        rs_mpi_count(tally, tally->site, call,
                     (struct rs_mpi_moved){ known->bytes, RS_MPI_NOTHING, true,
                                            rs_mpi_comm_peer(known->comm, known->dest) });
    return RS_MPI_SUCCESS;
}

int rs_mpi_note_long_send(struct rs_mpi_tally *tally, uint64_t ticks,
                          const struct rs_mpi_known_send *known)
{
    rs_mpi_note_wait(tally, ticks, known->bytes, RS_MPI_NOTHING,
                     rs_mpi_on_peer(known->dest, known->comm));
    return RS_MPI_SUCCESS;
}
