/* filter_count.h - what the number of a thread's seccomp filters tells. A filter from before the
 * start cannot be read, so this makes only system calls that the loader has made. */
#ifndef RS_PROBE_FILTER_COUNT_H
#define RS_PROBE_FILTER_COUNT_H

enum rs_filters {
    RS_NO_FILTERS,
    RS_FILTERS_ALLOW_CLONE, /* by RS_ENV_SAFE_FILTERS, or else since the parent has them too */
    RS_UNKNOWN_FILTERS,
};

enum rs_filters rs_inherited_filters(void);
/* Once, if that gave RS_UNKNOWN_FILTERS. */
void rs_tell_of_unknown_filters(void);
/* Tells later programs that the filter which this thread has just installed allows clone. */
void rs_vouch_for_newest_filter(void);
#endif
