/* time_slices.h - sums what ranks and nodes did into slices of a run's time. A point that reaches
 * into several is shared out among them by time. */
#ifndef RS_REDUCE_TIME_SLICES_H
#define RS_REDUCE_TIME_SLICES_H
#include "analysis/reduce/time_axis.h"

struct rs_time_slice {
    struct rs_time_use use; /* summed over the ranks */
    double cpu_s, thread_s, bytes[2];
    double memory_bytes; /* 0 if unknown */
    bool memory_is_estimated;
    /* Of nodes, summed over those that have them, and for how long they do. */
    double gpu_busy_s, gpu_s, old_mpi_s, old_window_s;
    double joules[RS_ENERGY_DOMAIN_COUNT];
    double *counts; /* one per event of the summary */
};

/* Borrows the axis and the edges. */
struct rs_time_slices {
    const struct rs_time_axis *axis;
    struct rs_edges edges;
    struct rs_time_slice *items;
    unsigned uses; /* a bit for each rs_use that applies to some rank */
};

struct rs_time_slices rs_time_slices_make(const struct rs_time_axis *axis, struct rs_edges edges);
void rs_time_slices_free(struct rs_time_slices *slices);
/* `index` is one of the run's layout. `is_alone`: with its memory and counts, which its node would
 * else give. */
void rs_time_slices_add_rank(struct rs_time_slices *slices, size_t index, bool is_alone);
/* A node's, without those. RS_NONE stands for all. */
void rs_time_slices_add_ranks(struct rs_time_slices *slices, size_t node);
/* Without its ranks. RS_NONE stands for all. */
void rs_time_slices_add_node(struct rs_time_slices *slices, size_t node);
/* A bit for each rs_use that a rank has. */
unsigned rs_uses_of(const struct rs_rank_run *run);
#endif
