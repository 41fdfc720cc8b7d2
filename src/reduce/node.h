/* node.h - reduces one node: its threads, ranks, cores and sockets, and itself. */
#ifndef RS_REDUCE_NODE_H
#define RS_REDUCE_NODE_H
#include "reduce/efficiency.h"
#include "reduce/parts.h"
#include "reduce/smt.h"

/* What the nodes add up to. */
struct rs_job_sums {
    struct rs_total *totals; /* per event */
    struct rs_tally usage;   /* without cells */
    struct rs_extent extent;
    struct rs_smt_time smt;
    struct rs_part_sums parts;
    double (*anchors)[2]; /* per run: cycles and instructions */
};

/* `runs` are those used, all of one layout. Fills the summary's node and its ranks. */
void rs_reduce_node(const struct rs_layout *runs, size_t node, struct rs_summary *summary,
                    struct rs_job_sums *job);
#endif
