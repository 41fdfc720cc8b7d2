#include "probe/mpi/rules.h"

static struct rs_mpi_moved unknown(void)
{
    return rs_mpi_moving(RS_MPI_UNKNOWN, RS_MPI_NOTHING);
}

static struct rs_mpi_moved reversed(struct rs_mpi_moved moved)
{
    return moved.sent == RS_MPI_UNKNOWN ? moved : rs_mpi_moving(moved.received, moved.sent);
}

static bool in_place(const void *buffer)
{
    return (intptr_t)buffer == rs_mpi.abi.in_place;
}

static int64_t block(const struct rs_mpi_blocks *blocks, int peer)
{
    if (blocks->shape == RS_MPI_EQUAL)
        return rs_mpi_bytes(blocks->count, blocks->type);
    const int64_t count = blocks->wide ? ((const int64_t *)blocks->counts)[peer]
                                       : ((const int *)blocks->counts)[peer];
    if (count == 0)
        return 0;
    return rs_mpi_bytes(count, blocks->shape == RS_MPI_TYPED
                                   ? rs_mpi_handle_at(blocks->types, (size_t)peer)
                                   : blocks->type);
}

/* The blocks of all peers but the `absent`, which may be NULL. */
static int64_t all_blocks(const struct rs_mpi_blocks *blocks, int peers, const bool *absent)
{
    if (blocks->shape == RS_MPI_EQUAL && !absent && peers > 0)
        return peers * block(blocks, 0);
    int64_t bytes = 0;
    bool any = false;
    for (int peer = 0; peer < peers; peer++) {
        if (!absent || !absent[peer]) {
            bytes += block(blocks, peer);
            any = true;
        }
    }
    return any ? bytes : RS_MPI_NOTHING;
}

static bool is_root(const struct rs_mpi_group *group, int root)
{
    return root == (group->inter ? rs_mpi.abi.root : group->rank);
}

struct rs_mpi_moved rs_mpi_bcast(int64_t count, rs_mpi_handle type, int root, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    if (root == rs_mpi.abi.proc_null)
        return rs_mpi_nothing();
    const struct rs_mpi_moved sent = rs_mpi_write(count, type);
    return is_root(group, root) ? sent : reversed(sent);
}

struct rs_mpi_moved rs_mpi_reduce(int64_t count, rs_mpi_handle type, int root, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    if (root == rs_mpi.abi.proc_null)
        return rs_mpi_nothing();
    const int64_t bytes = rs_mpi_bytes(count, type);
    return rs_mpi_moving(root == rs_mpi.abi.root ? RS_MPI_NOTHING : bytes,
                         is_root(group, root) ? bytes : RS_MPI_NOTHING);
}

struct rs_mpi_moved rs_mpi_exscan(int64_t count, rs_mpi_handle type, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    return group->rank == 0 ? rs_mpi_write(count, type) : rs_mpi_allreduce(count, type);
}

struct rs_mpi_moved rs_mpi_reduce_scatter(const struct rs_mpi_blocks *blocks, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    return rs_mpi_moving(all_blocks(blocks, group->size, NULL), block(blocks, group->rank));
}

/* In place, a rank's contribution is its own block of what is gathered. */
static int64_t own_block(const void *sendbuf, const struct rs_mpi_blocks *out,
                         const struct rs_mpi_blocks *in, const struct rs_mpi_group *group)
{
    return in_place(sendbuf) ? block(in, group->rank) : block(out, 0);
}

struct rs_mpi_moved rs_mpi_gather(const void *sendbuf, const struct rs_mpi_blocks *out,
                                  const struct rs_mpi_blocks *in, int root, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    if (root == rs_mpi.abi.proc_null)
        return rs_mpi_nothing();
    if (!is_root(group, root))
        return rs_mpi_moving(block(out, 0), RS_MPI_NOTHING);
    return rs_mpi_moving(group->inter ? RS_MPI_NOTHING : own_block(sendbuf, out, in, group),
                         all_blocks(in, group->peers, NULL));
}

struct rs_mpi_moved rs_mpi_scatter(const struct rs_mpi_blocks *out, const void *recvbuf,
                                   const struct rs_mpi_blocks *in, int root, rs_mpi_handle comm)
{
    return reversed(rs_mpi_gather(recvbuf, in, out, root, comm));
}

struct rs_mpi_moved rs_mpi_allgather(const void *sendbuf, const struct rs_mpi_blocks *out,
                                     const struct rs_mpi_blocks *in, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    return rs_mpi_moving(own_block(sendbuf, out, in, group), all_blocks(in, group->peers, NULL));
}

struct rs_mpi_moved rs_mpi_alltoall(const void *sendbuf, const struct rs_mpi_blocks *out,
                                    const struct rs_mpi_blocks *in, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    const int64_t received = all_blocks(in, group->peers, NULL);
    return rs_mpi_moving(in_place(sendbuf) ? received : all_blocks(out, group->peers, NULL),
                         received);
}

struct rs_mpi_moved rs_mpi_neighbor_alltoall(const struct rs_mpi_blocks *out,
                                             const struct rs_mpi_blocks *in, rs_mpi_handle comm)
{
    const struct rs_mpi_group *group = rs_mpi_group_of(comm);
    if (!group)
        return unknown();
    return rs_mpi_moving(all_blocks(out, group->destinations, group->past_edge),
                         all_blocks(in, group->sources, group->past_edge));
}

struct rs_mpi_moved rs_mpi_neighbor_allgather(const struct rs_mpi_blocks *out,
                                              const struct rs_mpi_blocks *in, rs_mpi_handle comm)
{
    struct rs_mpi_moved moved = rs_mpi_neighbor_alltoall(out, in, comm);
    if (moved.sent > 0)
        moved.sent = block(out, 0);
    return moved;
}

struct rs_mpi_moved rs_mpi_put(int64_t count, rs_mpi_handle type, int target, rs_mpi_handle window)
{
    if (target == rs_mpi.abi.proc_null)
        return rs_mpi_nothing();
    return (struct rs_mpi_moved){ rs_mpi_bytes(count, type), RS_MPI_NOTHING, true,
                                  rs_mpi_window_peer(window, target) };
}

struct rs_mpi_moved rs_mpi_get(int64_t count, rs_mpi_handle type, int source)
{
    return source == rs_mpi.abi.proc_null ? rs_mpi_nothing() : reversed(rs_mpi_write(count, type));
}

struct rs_mpi_moved rs_mpi_fetch(int64_t count, rs_mpi_handle type, int64_t fetched_count,
                                 rs_mpi_handle fetched_type, rs_mpi_handle op, int target,
                                 rs_mpi_handle window)
{
    const bool only_reads = rs_mpi_key(op) == rs_mpi.abi.no_op.value;
    struct rs_mpi_moved moved =
        only_reads ? rs_mpi_nothing() : rs_mpi_put(count, type, target, window);
    moved.received = rs_mpi_get(fetched_count, fetched_type, target).received;
    return moved;
}

struct rs_mpi_moved rs_mpi_write(int64_t count, rs_mpi_handle type)
{
    return rs_mpi_moving(rs_mpi_bytes(count, type), RS_MPI_NOTHING);
}
