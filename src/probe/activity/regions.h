/* regions.h - a thread's table of regions. Entries are never moved or removed. */
#ifndef RS_REGIONS_H
#define RS_REGIONS_H
#include "probe/activity/tally.h"

#pragma GCC visibility push(hidden)

/* These give the region's index. A new parallel one may need the loader's list, but never its lock.
 */
uint16_t rs_openmp_region(struct rs_activity_tally *tally, uintptr_t body, uintptr_t site,
                          uint32_t team);
uint16_t rs_named_region(struct rs_activity_tally *tally, const char *name);
/* Makes no entry: -1 if there is none. */
int rs_find_named_region(struct rs_activity_tally *tally, const char *name);

void rs_region_open(struct rs_activity_tally *tally, enum rs_region_kind kind, uint16_t region);

#pragma GCC visibility pop
#endif
