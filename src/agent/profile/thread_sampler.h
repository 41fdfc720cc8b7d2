/* thread_sampler.h - the sampling events of one thread: its task clock, and its counters'
 * overflows. It reads their rings, and keeps their rates low. */
#ifndef RS_PROFILE_THREAD_SAMPLER_H
#define RS_PROFILE_THREAD_SAMPLER_H
#include "agent/counter_store.h"
#include "agent/profile/sample_batch.h"
#include "agent/profile/sample_rate.h"
#include "hardware/schedule/counter_setup.h"

enum { RS_MANY_SAMPLED_THREADS = 16 };

/* The same for all threads of a node. */
struct rs_sampling_rules {
    const struct rs_counter_setup *setup;
    struct rs_sample_rate rate;
    int epoll_fd;   /* wakes the agent when a ring is half full */
    double fullest; /* the share of its ring that any reading has found, since this was cleared */
};

struct rs_thread_sampler;

/* MPI's own threads mostly sleep, and so get a small ring. */
enum rs_thread_kind { RS_FIRST_THREAD, RS_WORKER_THREAD, RS_MPI_THREAD };

/* Gives a period to those counters that can be sampled. */
void rs_prepare_counter_sampling(struct rs_counter_setup *setup);
struct rs_perf_event rs_sampling_clock(const struct rs_sampling_rules *rules);

/* Borrows both. Each function that takes a batch notes there why samples will be lacking. */
struct rs_thread_sampler *rs_thread_sampler_open(struct rs_sampling_rules *rules,
                                                 const struct rs_stored_counters *counters,
                                                 enum rs_thread_kind kind,
                                                 struct rs_sample_batch *batch);
/* `tid` is as for the agent's system calls. */
bool rs_thread_sampler_start_clock(struct rs_thread_sampler *sampler, pid_t tid,
                                   struct rs_sample_batch *batch);
void rs_thread_sampler_read(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch);
/* How often the thread has lost its CPU, in a second of its CPU time. */
void rs_thread_sampler_note_switches(struct rs_thread_sampler *sampler, double per_s,
                                     struct rs_sample_batch *batch);
/* After its last reading. Gives the CPU time that its clock has seen. */
uint64_t rs_thread_sampler_close(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch);
#endif
