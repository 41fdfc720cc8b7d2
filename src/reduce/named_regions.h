/* named_regions.h - the named regions of threads, summed up to ranks, nodes and the job. */
#ifndef RS_NAMED_REGIONS_H
#define RS_NAMED_REGIONS_H
#include "reduce/region_slips.h"
#include "reduce/tally.h"
#include "util/name_index.h"

/* Empty when zeroed. Keeps nothing of the records. */
struct rs_named_sums {
    struct rs_name_index index;
    struct rs_named_sum *items;
    size_t count;
};

struct rs_job_regions {
    struct rs_named_sums sums;
    struct rs_region_slips slips;
};

/* After the node's other scopes. Adds to the parts of the node and of its ranks. */
void rs_reduce_named_regions(const struct rs_layout *runs, size_t node,
                             const struct rs_columns *columns, struct rs_summary *summary,
                             struct rs_job_regions *job);
/* Uses up `job`. */
void rs_finish_named_regions(struct rs_job_regions *job, struct rs_summary *summary);
#endif
