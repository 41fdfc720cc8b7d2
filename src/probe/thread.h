/* thread.h - a thread's row and counters, from its start to its end. */
#ifndef RS_THREAD_H
#define RS_THREAD_H
#include "probe/probe.h"

/* Makes threads count what `welcome` lists, which must stay valid. Gives 0 or an errno value. */
int rs_threads_enable(const struct rs_welcome *welcome);
bool rs_threads_enabled(void);

/* How many threads of this process could not be measured. */
uint32_t rs_threads_lost(void);
/* `who` is as for getrusage. */
struct rs_usage rs_usage_of(int who);

/* The next thread's place in the order of creation. */
uint64_t rs_thread_serial(void);
/* Starts measuring the calling thread, until it ends. */
void rs_thread_begin(enum rs_role role, uint64_t serial);
/* Fills in the calling thread's own counters, unless they would crowd out the application's files.
 */
bool rs_thread_borrow_counters(struct rs_thread_row *row);
/* Starts the counters of all other threads that already exist. */
void rs_threads_adopt_others(void);
/* The process is ending: collects what only it can read. */
void rs_threads_at_exit(void);

/* For pthread_atfork. The child's threads are no longer enabled. */
void rs_threads_before_fork(void);
void rs_threads_in_parent(void);
void rs_threads_in_child(void);
#endif
