/* search.h - chooses runs for the events that a matching alone cannot place. */
#ifndef RS_SEARCH_H
#define RS_SEARCH_H
#include "plan/packing.h"

/* Events that go into one run in one step: a together-set, or an event with rules of its own. */
struct rs_unit {
    struct rs_indices events; /* borrowed */
    size_t ways;
    size_t cluster; /* units of different clusters cannot get in each other's way */
    size_t rank[5]; /* the order in which to place them, the hardest first */
};

/* Fills in all but their events, and sorts them by cluster and rank. */
void rs_units_arrange(const struct rs_model *model, struct rs_unit *units, size_t count);

/* Places all units, adding as few runs as it can within about `work_limit` steps of backtracking.
 * Raises `lower_bound` past every number of runs that it shows to be too small. */
void rs_search_fewest(struct rs_packing *packing, const struct rs_unit *units, size_t count,
                      uint64_t work_limit, size_t *lower_bound);
/* Places all units without adding a run. After a failure some may be placed. */
bool rs_search_within(struct rs_packing *packing, const struct rs_unit *units, size_t count,
                      uint64_t work_limit);
#endif
