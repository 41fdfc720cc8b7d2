/* activity_harvest.h - turns a thread's phases and regions, which the application may be changing
 * or may have scribbled over, into a record. */
#ifndef RS_ACTIVITY_HARVEST_H
#define RS_ACTIVITY_HARVEST_H
#include "agent/counting.h"

/* `fds` are the thread's counters: what they have counted since its last boundary belongs to the
 * phase and the regions that it is in. */
struct rs_activity rs_activity_harvest(const struct rs_counting *counting,
                                       const struct rs_activity_tally *tally, const int *fds,
                                       enum rs_role role, double ns_per_tick);

/* As the record gives it. The caller frees it. */
char *rs_named_region_name(const struct rs_region_tally *region);
#endif
