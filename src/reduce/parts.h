/* parts.h - the phases and regions of threads, summed up to ranks, nodes and the job. */
#ifndef RS_PARTS_H
#define RS_PARTS_H
#include "reduce/evaluate.h"
#include "reduce/named_regions.h"

/* Empty when zeroed. */
struct rs_part_sums {
    struct rs_name_index index;
    struct rs_part_sum *items;
    size_t count;
    struct rs_job_regions named; /* of the job's sums only */
};

/* Adds a thread's raw `share` of its counts, scaled for multiplexing as the whole counts are. */
void rs_tally_add_share(struct rs_tally *tally, const struct rs_columns *columns,
                        const struct rs_record *record, const struct rs_thread_record *thread,
                        const int64_t *share);

/* After the node's other scopes. Sets the parts of the node, its ranks and their threads. */
void rs_reduce_parts(const struct rs_layout *runs, size_t node, const struct rs_columns *columns,
                     struct rs_summary *summary, struct rs_part_sums *job);
/* Uses up `sums`. */
void rs_finish_job_parts(struct rs_part_sums *sums, struct rs_summary *summary);
#endif
