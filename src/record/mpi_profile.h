/* mpi_profile.h - what one rank did in MPI: as the agent gathers it, a record stores it, and a
 * report shows it. */
#ifndef RS_MPI_PROFILE_H
#define RS_MPI_PROFILE_H
#include <jansson.h>
#include <stdint.h>

#include "util/error.h"

struct rs_mpi_call {
    char *name;
    uint64_t calls, bytes_sent, bytes_received, time_ns;
    bool bytes_unknown;
};

/* Owns all that it points to. Empty when zeroed. */
struct rs_mpi_profile {
    struct rs_mpi_call *calls; /* only those that were made, by name */
    size_t call_count;
    char *bytes_missing; /* why some call has bytes_unknown, or NULL */
};

void rs_mpi_profile_add(struct rs_mpi_profile *sum, const struct rs_mpi_profile *part);
void rs_mpi_profile_free(struct rs_mpi_profile *profile);

/* The stored form. */
json_t *rs_mpi_profile_store(const struct rs_mpi_profile *profile);
bool rs_mpi_profile_load(json_t *stored, struct rs_mpi_profile *profile, struct rs_error *err);
#endif
