/* watch.h - one live thread as the agent follows it: its row, its counters and where it runs. */
#ifndef RS_WATCH_H
#define RS_WATCH_H
#include "agent/counting.h"
#include "agent/mpi_harvest.h"
#include "counters/passing.h"

struct rs_watch;

struct rs_watch_id {
    pid_t tid;
    enum rs_role role;
    uint64_t serial;
};

/* Takes over `fds`, a THREAD message's. NULL if they are not a row and its counters. */
struct rs_watch *rs_watch_open(const struct rs_counting *counting, pid_t pid, const int *fds,
                               size_t fd_count);
/* For a second row of one thread, as after exec: `watch` goes on from where `earlier` got to. */
void rs_watch_continue(struct rs_watch *watch, const struct rs_thread_record *earlier);
/* For a first thread, whose CPU time includes the loading that came before the probe. */
void rs_watch_backdate(struct rs_watch *watch, uint64_t start_ns);
void rs_watch_close(struct rs_watch *watch);

struct rs_watch_id rs_watch_id(const struct rs_watch *watch);
/* Those that opened, in order. They stay the watch's. */
void rs_watch_counters(const struct rs_watch *watch, struct rs_passed *counters);
/* When rs_watch_sample should next be called: often at first, then ever more rarely. */
uint64_t rs_watch_due_ns(const struct rs_watch *watch);
bool rs_watch_is_overwritten(const struct rs_watch *watch);
bool rs_watch_said_goodbye(const struct rs_watch *watch);
/* False once the thread has ended. Raises *peak_memory to its process's. */
bool rs_watch_sample(struct rs_watch *watch, uint64_t *peak_memory);
/* If true, it stands for a sample at a fraction of the cost: the thread has still not run. Most of
 * MPI's own threads never do. */
bool rs_watch_sleeps_on(struct rs_watch *watch);
/* As in rs_thread_sample, when it was last seen. */
uint64_t rs_watch_image(const struct rs_watch *watch);
/* The time so far in the MPI call that it is inside, unless that starts or ends MPI. */
uint64_t rs_watch_open_call_ns(const struct rs_watch *watch, double ns_per_tick);

/* The thread so far. The caller owns `thread`; its MPI calls are added to `profile`. */
void rs_watch_read(const struct rs_watch *watch, double ns_per_tick,
                   struct rs_thread_record *thread, struct rs_mpi_profile *profile,
                   struct rs_mpi_thread_state *mpi);
#endif
