/* tally.h - the part of a thread's row that the MPI wrappers write. All zero at first. */
#ifndef RS_MPI_TALLY_H
#define RS_MPI_TALLY_H
#include <stdint.h>

struct rs_mpi_tally {
    uint32_t current; /* the call that the thread is inside, or 0 */
};
#endif
