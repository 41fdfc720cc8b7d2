#include "probe/mpi/datatypes.h"

#include "probe/mpi/known_sends.h"

_Atomic uint64_t rs_mpi_type_cache[1 << RS_MPI_TYPE_CACHE_BITS];

uint64_t rs_mpi_uncached_size(int64_t count, rs_mpi_handle type)
{
    int64_t size;
    if (count <= 0 || rs_mpi.ask.type_size_x(type, &size) != RS_MPI_SUCCESS || size < 0)
        return 0;
    const uint64_t entry = (uint64_t)type << RS_MPI_TYPE_SIZE_BITS | (uint64_t)size;
    if (size >> RS_MPI_TYPE_SIZE_BITS == 0 && entry >> RS_MPI_TYPE_SIZE_BITS == type)
        atomic_store_explicit(rs_mpi_type_entry(type), entry, memory_order_relaxed);
    return (uint64_t)size;
}

void rs_mpi_forget_type(const void *type)
{
    rs_mpi_forget_sends();
    if (rs_mpi.known && type)
        *rs_mpi_type_entry(rs_mpi_handle_at(type, 0)) = 0;
}
