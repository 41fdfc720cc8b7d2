#include "probe/mpi/groups.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "probe/mpi/known_sends.h"
#include "probe/probe.h"

/* Apart, since an MPI may number each kind of object from the start. */
struct rs_mpi_map rs_mpi_comms;
static struct rs_mpi_map windows;

/* MPI lets one thread free a communicator while another is still in a call on it. After that call
 * the handle is dead, so what was lately freed is remembered, and freeing waits for look-ups. */
enum { REMEMBERED_FREES = 256 };
static struct {
    _Atomic rs_mpi_handle key;
    _Atomic uint64_t at; /* in ticks */
} freed[REMEMBERED_FREES];
static _Atomic uint64_t free_count;
static _Atomic uint32_t look_ups;

static bool was_freed_during_call(rs_mpi_handle key)
{
    const uint64_t count = free_count, since = rs_row ? rs_row->mpi.entered_at : 0;
    for (uint64_t back = 1; back <= count; back++) {
        const size_t i = (count - back) % REMEMBERED_FREES;
        if (freed[i].at < since)
            return false;
        if (freed[i].key == key || back >= REMEMBERED_FREES)
            return true;
    }
    return false;
}

/* False if the handle is not to be used. Else end_look_up follows. */
static bool begin_look_up(rs_mpi_handle key)
{
    if (!rs_mpi.threaded)
        return true;
    look_ups++;
    if (!was_freed_during_call(key))
        return true;
    look_ups--;
    return false;
}

static void end_look_up(void)
{
    if (rs_mpi.threaded)
        look_ups--;
}

static void note_free(rs_mpi_handle key)
{
    static atomic_flag is_noting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_noting))
        sched_yield();
    freed[free_count % REMEMBERED_FREES].key = key;
    freed[free_count % REMEMBERED_FREES].at = rs_ticks();
    free_count++;
    atomic_flag_clear(&is_noting);
    /* Not for ever, since one could be left unfinished by a longjmp. */
    for (int tries = 0; look_ups > 0 && tries < 100000; tries++)
        sched_yield();
}

/* Asks for an object's MPI_Group. */
typedef int group_query(rs_mpi_handle object, void *group);

static bool describe_grid(rs_mpi_handle comm, struct rs_mpi_group *group)
{
    int dimensions = 0;
    rs_mpi.ask.cartdim_get(comm, &dimensions);
    group->sources = group->destinations = 2 * dimensions;
    bool *past_edge = group->past_edge = calloc((size_t)group->sources + 1, sizeof *past_edge);
    for (int dimension = 0; past_edge && dimension < dimensions; dimension++) {
        int below, above;
        rs_mpi.ask.cart_shift(comm, dimension, 1, &below, &above);
        *past_edge++ = below == rs_mpi.abi.proc_null;
        *past_edge++ = above == rs_mpi.abi.proc_null;
    }
    return group->past_edge != NULL;
}

static bool describe_comm(rs_mpi_handle comm, struct rs_mpi_group *group)
{
    int inter = 0, topology = -1, weighted;
    rs_mpi.ask.comm_rank(comm, &group->rank);
    rs_mpi.ask.comm_size(comm, &group->size);
    rs_mpi.ask.comm_test_inter(comm, &inter);
    group->inter = inter;
    group->peers = group->size;
    if (inter)
        rs_mpi.ask.comm_remote_size(comm, &group->peers);
    else
        rs_mpi.ask.topo_test(comm, &topology);

    if (topology == rs_mpi.abi.graph) {
        rs_mpi.ask.graph_neighbors_count(comm, group->rank, &group->sources);
        group->destinations = group->sources;
    } else if (topology == rs_mpi.abi.distributed_graph) {
        rs_mpi.ask.dist_graph_neighbors_count(comm, &group->sources, &group->destinations,
                                              &weighted);
    }
    return topology != rs_mpi.abi.cartesian || describe_grid(comm, group);
}

static bool describe_window(rs_mpi_handle window, struct rs_mpi_group *group)
{
    rs_mpi_handle members;
    if (rs_mpi.ask.win_get_group(window, &members) != RS_MPI_SUCCESS)
        return false;
    rs_mpi.ask.group_size(rs_mpi_handle_at(&members, 0), &group->peers);
    rs_mpi.ask.group_free(&members);
    return true;
}

/* Two threads may add the same handle at once; the two entries agree, and both are forgotten. */
static __attribute__((noinline)) struct rs_mpi_group *add_group(struct rs_mpi_map *map,
                                                                rs_mpi_handle key)
{
    const int error = errno;
    struct rs_mpi_group described = { 0 }, *group = NULL;
    if ((map == &windows ? describe_window : describe_comm)(key, &described))
        group = calloc(1, sizeof *group + (size_t)described.peers * sizeof *group->world);
    struct rs_mpi_slot *slot = group ? rs_mpi_map_add(map, key) : NULL;
    if (slot) {
        memcpy(group, &described, offsetof(struct rs_mpi_group, world));
        slot->group = group;
        rs_mpi_map_publish(slot, key);
    } else {
        free(described.past_edge);
        free(group);
    }
    errno = error;
    return slot ? group : NULL;
}

static struct rs_mpi_group *group_in(struct rs_mpi_map *map, rs_mpi_handle key)
{
    const struct rs_mpi_slot *slot = rs_mpi_map_find(map, key);
    return slot ? slot->group : add_group(map, key);
}

const struct rs_mpi_group *rs_mpi_find_group(rs_mpi_handle key)
{
    if (!begin_look_up(key))
        return NULL;
    const struct rs_mpi_group *group = group_in(&rs_mpi_comms, key);
    end_look_up();
    return group;
}

static __attribute__((noinline)) int32_t translate(group_query *query, rs_mpi_handle object,
                                                   int rank)
{
    rs_mpi_handle members, world;
    int world_rank = RS_MPI_OTHER_PEER;
    if (!rs_mpi.has_world || query(object, &members) != RS_MPI_SUCCESS)
        return RS_MPI_OTHER_PEER;
    if (rs_mpi.ask.comm_group(rs_mpi.abi.world.value, &world) == RS_MPI_SUCCESS) {
        rs_mpi.ask.group_translate_ranks(rs_mpi_handle_at(&members, 0), 1, &rank,
                                         rs_mpi_handle_at(&world, 0), &world_rank);
        rs_mpi.ask.group_free(&world);
    }
    rs_mpi.ask.group_free(&members);
    return world_rank < 0 ? RS_MPI_OTHER_PEER : world_rank;
}

static inline int32_t peer_in(struct rs_mpi_map *map, rs_mpi_handle key, int rank)
{
    struct rs_mpi_group *group = group_in(map, key);
    if (!group || (unsigned)rank >= (unsigned)group->peers)
        return RS_MPI_OTHER_PEER;
    uint32_t biased = atomic_load_explicit(&group->world[rank], memory_order_relaxed);
    if (biased == 0) {
        group_query *query = map == &windows ? rs_mpi.ask.win_get_group
                             : group->inter  ? rs_mpi.ask.comm_remote_group
                                             : rs_mpi.ask.comm_group;
        biased = (uint32_t)translate(query, key, rank) + RS_MPI_WORLD_BIAS;
        atomic_store_explicit(&group->world[rank], biased, memory_order_relaxed);
    }
    return (int32_t)(biased - RS_MPI_WORLD_BIAS);
}

int32_t rs_mpi_find_comm_peer(rs_mpi_handle key, int rank)
{
    if (!begin_look_up(key))
        return RS_MPI_OTHER_PEER;
    const int32_t peer = peer_in(&rs_mpi_comms, key, rank);
    end_look_up();
    return peer;
}

int32_t rs_mpi_window_peer(rs_mpi_handle window, int rank)
{
    return peer_in(&windows, rs_mpi_key(window), rank);
}

static void forget(struct rs_mpi_map *map, const void *handle)
{
    if (!rs_mpi.known || !handle)
        return;
    if (rs_mpi.threaded)
        note_free(rs_mpi_handle_at(handle, 0));
    for (struct rs_mpi_slot *slot; (slot = rs_mpi_map_claim(map, rs_mpi_handle_at(handle, 0)));) {
        free(slot->group->past_edge);
        free(slot->group);
        rs_mpi_map_remove(slot);
    }
}

void rs_mpi_forget_group(const void *comm)
{
    rs_mpi_forget_sends();
    forget(&rs_mpi_comms, comm);
}

void rs_mpi_forget_window(const void *window)
{
    forget(&windows, window);
}
