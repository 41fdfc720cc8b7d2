/* process_table.h - the processes that an agent follows, and the ranks that they belong to. */
#ifndef RS_AGENT_PROCESS_TABLE_H
#define RS_AGENT_PROCESS_TABLE_H
#include "agent/memory_limit.h"
#include "agent/procfs.h"
#include "agent/profile/sampling.h"
#include "agent/rank_totals.h"
#include "agent/teardown.h"

enum { RS_RECENT_HELLOS = 1024, RS_RECENT_LAUNCHERS = 256, RS_RECENT_THREADS = 256 };

struct rs_process {
    pid_t pid; /* in /proc, as are all numbers here unless they say otherwise */
    pid_t pid_for_agent;
    pid_t own_pid;                    /* as it knows itself */
    bool is_nested;                   /* its numbers, or the agent's, are not those of /proc */
    int pidfd;                        /* readable once it has ended; -1 on a kernel before 5.3 */
    uint64_t birth;                   /* 0 if it had ended before the agent heard of it */
    uint64_t image;                   /* the one that last said HELLO */
    struct rs_usage earlier_children; /* from before it was measured */
    struct rs_usage undivided;        /* what it has told at its exit, less its threads' */
    struct rs_process_facts facts;
    struct rs_rank_totals *totals;
    struct rs_segment_map *segment; /* of that image; NULL if it is not measured */
    char *awaited;       /* the program that it was about to start, until that says HELLO */
    uint64_t awaited_ns; /* since when */
    bool heard;          /* it has said HELLO; else only its EXEC is known */
    bool was_answered;   /* it was still waiting when the agent read that */
    bool is_new;         /* while that is dealt with */

    struct rs_sampled_process *sampled; /* its present image, once that has a thread; or NULL */
    uint64_t rank_serial;

    struct rs_thread_monitor **monitors;
    size_t monitor_count;
    uint64_t thread_count; /* by the kernel, at the last sample */
    uint64_t found_count;
    uint64_t known_peak_bytes; /* at the last look at its rank's memory */
    struct rs_process_memory { /* for node_memory.h */
        struct rs_resident resident;
        uint64_t counted_peak_bytes, tried_at_ns, walked_at_ns;
        /* At that walk: of what it can share, the part that others count; and all that they can. */
        double excess_share, all_sharable;
    } memory;
    pid_t retired[RS_RECENT_THREADS]; /* a ring */
    size_t retired_count;
    bool has_earlier_main; /* between an exec's HELLO and the row that follows it */
    struct rs_thread_record earlier_main;
};

/* A process that its rank has left behind. Neither it nor its children are measured any more. */
struct rs_daemon {
    pid_t pid;
    uint64_t birth;
    int32_t rank;
    char launch[RS_LAUNCH_SIZE];
};

struct rs_process_table {
    const struct rs_counter_setup *setup;
    struct rs_region_meter *regions; /* follows every thread; may be NULL */
    struct rs_sampling *sampling;    /* likewise */
    struct rs_memory_limit memory_limit;
    uint64_t start_ns, start_ticks, last_serial;
    struct rs_process **processes; /* the living */
    size_t process_count;
    struct rs_rank_totals **ranks;
    size_t rank_count;
    size_t live_ranked; /* living processes that are part of a rank */
    bool has_ranks, saw_launcher;
    uint32_t launches; /* by the command's own processes */
    pid_t recent_launchers[RS_RECENT_LAUNCHERS], recent_hellos[RS_RECENT_HELLOS]; /* rings */
    size_t hello_count;
    struct rs_daemon *daemons;
    size_t daemon_count;
    struct rs_teardown *teardowns;
    size_t teardown_count;
};

void rs_process_table_start(struct rs_process_table *table, const struct rs_counter_setup *setup);
void rs_process_table_free(struct rs_process_table *table);
double rs_process_table_ns_per_tick(const struct rs_process_table *table);

struct rs_process *rs_process_table_find(const struct rs_process_table *table, pid_t pid);
/* Scripts and launchers around the ranks are no part of the job's numbers. */
bool rs_process_table_is_around_ranks(const struct rs_process_table *table,
                                      const struct rs_rank_totals *totals);
/* Whether any is still alive. */
bool rs_process_table_has_daemons(struct rs_process_table *table);

void rs_process_table_add_daemon(struct rs_process_table *table, pid_t pid, uint64_t birth,
                                 int32_t rank, const char *launch);
void rs_process_leave_rank(struct rs_process_table *table, const struct rs_process *process);
void rs_process_forget_awaited(struct rs_process *process);
/* For a process that is heard from, and so has the probe in it. */
void rs_process_mark_probed(struct rs_process *process);

/* Each frees `process`: the first at its EXIT message, the second once it has died without one. The
 * first gives the process's segment, for the caller to answer in and close. */
struct rs_segment_map *rs_process_table_exit(struct rs_process_table *table,
                                             struct rs_process *process,
                                             const struct rs_message *exit_message);
void rs_process_table_reap(struct rs_process_table *table, struct rs_process *process);
/* If the ranks that are alive belong to a later step than those that have ended, forgets the
 * latter and gives true. */
bool rs_process_table_forget_earlier_steps(struct rs_process_table *table);

/* Samples the threads that are due, or all. Gives the time at which the next one is. */
uint64_t rs_process_table_sample(struct rs_process_table *table, bool all);
/* Adds every rank, as it stands now, to the record. */
void rs_process_table_record(const struct rs_process_table *table, struct rs_record *record);
#endif
