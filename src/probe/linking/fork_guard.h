/* fork_guard.h - keeps a fork and the probe's use of the loader's lock apart. glibc would leave
 * that lock held in the child, which then hangs in its next dlopen or dl_iterate_phdr. */
#ifndef RS_LINKING_FORK_GUARD_H
#define RS_LINKING_FORK_GUARD_H

#pragma GCC visibility push(hidden)

/* Before any library's constructor, so that a fork has taken their locks by the time that it keeps
 * the probe waiting. */
void rs_fork_guard_start(void);
/* These nest. Neither side waits for ever, since the program's own locks may be in the way. */
void rs_fork_guard_take(void);
void rs_fork_guard_release(void);

#pragma GCC visibility pop
#endif
