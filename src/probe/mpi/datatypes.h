/* datatypes.h - the sizes of datatypes, cached for all threads. */
#ifndef RS_MPI_DATATYPES_H
#define RS_MPI_DATATYPES_H
#include <stdatomic.h>

#include "probe/mpi/library.h"

#pragma GCC visibility push(hidden)

enum { RS_MPI_TYPE_CACHE_BITS = 8, RS_MPI_TYPE_SIZE_BITS = 16 };

/* A handle and its size share one word, so no thread sees half an entry. A size that does not fit
 * is asked for each time, which is nothing beside sending it. */
extern _Atomic uint64_t rs_mpi_type_cache[1 << RS_MPI_TYPE_CACHE_BITS];

static inline _Atomic uint64_t *rs_mpi_type_entry(rs_mpi_handle type)
{
    return &rs_mpi_type_cache[(uint32_t)type * 0x9e3779b1U >> (32 - RS_MPI_TYPE_CACHE_BITS)];
}

__attribute__((cold)) uint64_t rs_mpi_uncached_size(int64_t count, rs_mpi_handle type);

/* Only for arguments that MPI has accepted. With a count of 0 the type may be anything. */
static inline int64_t rs_mpi_bytes(int64_t count, rs_mpi_handle type)
{
    type = rs_mpi_key(type);
    const uint64_t entry = atomic_load_explicit(rs_mpi_type_entry(type), memory_order_relaxed);
    const uint64_t size = RS_LIKELY(entry >> RS_MPI_TYPE_SIZE_BITS == type)
                              ? (uint16_t)entry
                              : rs_mpi_uncached_size(count, type);
    const int64_t bytes = (int64_t)((uint64_t)count * size);
    if (bytes < 0)
        __builtin_unreachable(); /* it spares each caller a test */
    return bytes;
}

/* The next type made may get the same handle. */
void rs_mpi_forget_type(const void *type);

#pragma GCC visibility pop
#endif
