/* mpi_profile.h - what one rank did in MPI: as the agent gathers it, a record stores it, and a
 * report shows it. */
#ifndef RS_MPI_PROFILE_H
#define RS_MPI_PROFILE_H
#include <jansson.h>
#include <stdint.h>

#include "util/error.h"

enum {
    RS_MPI_LARGEST_SIZE_CLASS = 63, /* class k holds the sizes of k bits: 0, 1, 2-3, 4-7, ... */
    RS_MPI_UNNAMED_PEER = -1,       /* stands for all peers whose world rank is not known */
};

/* Messages by size class or by peer: only the keys that have any, in rising order. */
struct rs_mpi_bins {
    struct rs_mpi_bin {
        int32_t key;
        uint64_t messages, bytes; /* a size class keeps no bytes */
    } * items;
    size_t count;
};

struct rs_mpi_call {
    char *name;
    uint64_t calls, bytes_sent, bytes_received, time_ns;
    uint64_t untimed_calls; /* polls whose time is estimated from a sample */
    bool bytes_unknown;
    struct rs_mpi_bins sent_sizes, received_sizes;
};

/* Owns all that it points to. Empty when zeroed. */
struct rs_mpi_profile {
    struct rs_mpi_call *calls; /* only those that were made, by name */
    size_t call_count;
    char *bytes_missing;      /* why some call has bytes_unknown, or NULL */
    struct rs_mpi_bins peers; /* what was sent, by the receiver's world rank */
    bool peers_unknown;
};

/* Sums stop at INT64_MAX, the most that a record holds. */
void rs_mpi_bins_add(struct rs_mpi_bins *bins, struct rs_mpi_bin part);
/* Gives the sum, which is valid until the next addition. */
struct rs_mpi_call *rs_mpi_profile_add_call(struct rs_mpi_profile *sum,
                                            const struct rs_mpi_call *part);
void rs_mpi_profile_add(struct rs_mpi_profile *sum, const struct rs_mpi_profile *part);
bool rs_mpi_profile_has_estimates(const struct rs_mpi_profile *profile);
void rs_mpi_profile_free(struct rs_mpi_profile *profile);

/* The stored form:
 *   { "calls": { NAME: [calls, time_ns, sent | null, received | null, SIZES, SIZES, untimed] },
 *     "peers": [rank, messages, bytes, ...] | null, "bytes_missing": "why" }
 * SIZES is [class, messages, ...], first sent, then received. `untimed` and the last two
 * keys may be absent. */
json_t *rs_mpi_profile_store(const struct rs_mpi_profile *profile);
bool rs_mpi_profile_load(json_t *stored, struct rs_mpi_profile *profile, struct rs_error *err);
#endif
