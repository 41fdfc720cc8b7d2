/* groups.h - who is in a communicator or a window. Asked of MPI on first use, and kept until the
 * object is freed. Only for handles and ranks that MPI has accepted. */
#ifndef RS_MPI_GROUPS_H
#define RS_MPI_GROUPS_H
#include "probe/mpi/library.h"

#pragma GCC visibility push(hidden)

struct rs_mpi_group {
    int rank, size;
    int peers; /* the size of the remote group, if there is one, or else its own */
    bool inter;
    int sources, destinations; /* neighbours in its topology */
    bool *past_edge;           /* in a Cartesian one, by neighbour: MPI_PROC_NULL. Or NULL */
    _Atomic int32_t *world;    /* by peer: its world rank plus 2, or 0 until first needed */
};

/* NULL if there is no memory for it. */
const struct rs_mpi_group *rs_mpi_group_of(rs_mpi_handle comm);

/* A world rank, or RS_MPI_OTHER_PEER. */
int32_t rs_mpi_comm_peer(rs_mpi_handle comm, int rank);
int32_t rs_mpi_window_peer(rs_mpi_handle window, int rank);

void rs_mpi_forget_group(const void *comm);
void rs_mpi_forget_window(const void *window);

#pragma GCC visibility pop
#endif
