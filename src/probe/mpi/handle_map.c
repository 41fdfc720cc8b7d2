#include "probe/mpi/handle_map.h"

#include <errno.h>
#include <stdlib.h>

enum { EMPTY = 0, CLAIMED = 1 }; /* no library has such handles */

static unsigned bits_of(unsigned level)
{
    return RS_MPI_MAP_FIRST_BITS + level * RS_MPI_MAP_GROWTH_BITS;
}

static struct rs_mpi_slot *bucket_of(struct rs_mpi_slot *slots, unsigned level, rs_mpi_handle key)
{
    return rs_mpi_map_bucket(slots, bits_of(level), key);
}

static struct rs_mpi_slot *holding(struct rs_mpi_slot *bucket, rs_mpi_handle key)
{
#pragma GCC unroll 4
    for (unsigned way = 0; way < RS_MPI_MAP_WAYS; way++)
        if (rs_mpi_slot_holds(&bucket[way], key))
            return &bucket[way];
    return NULL;
}

struct rs_mpi_slot *rs_mpi_map_find(struct rs_mpi_map *map, rs_mpi_handle key)
{
    if (key <= CLAIMED)
        return NULL;
    struct rs_mpi_slot *slot = holding(bucket_of(map->first, 0, key), key);
    for (unsigned level = 1; !slot && level < RS_MPI_MAP_LEVELS && map->later[level - 1]; level++)
        slot = holding(bucket_of(map->later[level - 1], level, key), key);
    return slot;
}

static bool take(struct rs_mpi_slot *slot, rs_mpi_handle expected)
{
    if (rs_mpi.threaded)
        return atomic_compare_exchange_strong(&slot->key, &expected, CLAIMED);
    atomic_store_explicit(&slot->key, CLAIMED, memory_order_relaxed);
    return true;
}

struct rs_mpi_slot *rs_mpi_map_claim(struct rs_mpi_map *map, rs_mpi_handle key)
{
    struct rs_mpi_slot *slot = rs_mpi_map_find(map, key);
    return slot && take(slot, key) ? slot : NULL;
}

static struct rs_mpi_slot *later_level(struct rs_mpi_map *map, unsigned level)
{
    struct rs_mpi_slot *slots = map->later[level - 1];
    if (slots)
        return slots;
    const int error = errno;
    struct rs_mpi_slot *made = calloc((size_t)RS_MPI_MAP_WAYS << bits_of(level), sizeof *made);
    errno = error;
    if (atomic_compare_exchange_strong(&map->later[level - 1], &slots, made))
        return made;
    free(made);
    return slots;
}

struct rs_mpi_slot *rs_mpi_map_add(struct rs_mpi_map *map, rs_mpi_handle key)
{
    for (unsigned level = 0; level < RS_MPI_MAP_LEVELS; level++) {
        struct rs_mpi_slot *slots = level == 0 ? map->first : later_level(map, level);
        if (!slots)
            break;
        for (struct rs_mpi_slot *slot; (slot = holding(bucket_of(slots, level, key), EMPTY));)
            if (take(slot, EMPTY))
                return slot;
    }
    return NULL;
}
