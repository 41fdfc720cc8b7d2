/* filter_count.h - what the number of a thread's seccomp filters tells. A filter from before the
 * start cannot be read, so this makes only system calls that the loader has made. */
#ifndef RS_PROBE_FILTER_COUNT_H
#define RS_PROBE_FILTER_COUNT_H
#include <stdbool.h>

/* True if there are none, or they pass the trial. That is made only if RS_ENV_SAFE_FILTERS covers
 * them, or else if the parent has them too, and so could start a process under them. */
bool rs_inherited_filters_are_safe(bool (*trial)(void));
/* Once, if they are not. */
void rs_tell_of_filters(void);
/* For a harmless one that this thread has just installed, if the first thread has it too. */
void rs_vouch_for_newest_filter(void);
/* What later programs must find in their environment, or NULL. */
char *rs_safe_filters_setting(void);
#endif
