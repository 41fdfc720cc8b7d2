/* crowds.h - sets of CPUs, or of cores, to which more busy threads were confined than fit. */
#ifndef RS_CROWDS_H
#define RS_CROWDS_H
#include "findings/inquiry.h"
#include "record/cpu_list.h"

enum rs_crowding { RS_ON_CPUS, RS_ON_CORES };

struct rs_crowd {
    const struct rs_node_summary *node;
    struct rs_cpu_mask places;
    size_t threads, idle_cores;
    double load;     /* busy threads per place */
    double queued_s; /* how much longer they took than each would with a place of its own */
    double turns_s;  /* the longest that one queued, if they wanted more CPUs than there were */
};

struct rs_crowds {
    struct rs_crowd worst;
    bool *in_worst;    /* per rank */
    size_t rank_count; /* of those in any crowd */
    /* Per rank: the longer of those two, and the part of that which the node's idle cores could
     * take. */
    double *queued_s, *avoidable_s;
};

/* Leaves out the steps that are already known to be crowded. */
struct rs_crowds rs_crowds_of(const struct rs_inquiry *inquiry, enum rs_crowding level);
void rs_crowds_free(struct rs_crowds *crowds);
/* Sentences on which threads shared what. The caller frees them. */
char *rs_say_worst_crowd(const struct rs_summary *summary, const struct rs_crowds *crowds,
                         enum rs_crowding level);
#endif
