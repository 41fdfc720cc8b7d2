/* rank_totals.h - one rank's totals: the threads and processes that have ended, and how they make a
 * record together with those that have not. */
#ifndef RS_AGENT_RANK_TOTALS_H
#define RS_AGENT_RANK_TOTALS_H
#include "agent/thread_monitor.h"
#include "record/time_defs.h"

/* What a rank's totals need to know of a process. The serials order processes and threads by birth.
 */
struct rs_process_facts {
    uint64_t serial;
    char *program;
    char *mpi_library; /* NULL unless it called MPI_Init */
    bool late;
    bool is_fork;     /* a copy of its parent, which has started no program of its own */
    bool is_daemon;   /* it was still running when its rank ended */
    bool escaped;     /* by exec, into a program that the probe is not in */
    const char *loss; /* why some thread of it is not measured, or NULL */
    uint64_t start_ns, end_ns;
    uint64_t loading_cpu_ns;
    int64_t figures[RS_FIGURE_COUNT]; /* those that are stored */
    struct rs_usage usage;            /* of its measured threads */
    struct rs_usage
        family; /* as it said at its exit: its own and its children's, measured or not */
    struct rs_kernel_io kernel_io; /* as of the last look */
    bool ended_unannounced;
    bool is_out_of_memory;
    uint64_t mpi_started_at, mpi_finalized_at, end_at; /* ticks */
    enum rs_ending ending;
    int32_t exit_status; /* if RS_KILLED: 128 and the signal, or 0 if that is unknown */
};

struct rs_ended_thread {
    uint64_t process, serial;
    struct rs_thread_record thread;
};

/* For rank_memory.h. */
struct rs_memory_looks {
    uint64_t due_ns, looked_ns;
    uint64_t processes_seen;
    uint64_t walked_bytes, rest_until_ns; /* the least resident since pages were walked */
    uint64_t repeated_bytes;              /* at that walk, by which shared pages swelled it */
    uint64_t possible_bytes;              /* if peaks between two looks came at the same time */
    uint64_t held_bytes, most_bytes, ended_bytes; /* for node_memory.h */
};

/* One that is not counted in this run, or cannot be read while its thread lives, is not `known`. */
struct rs_running_count {
    struct rs_reading reading;
    bool known;
};

/* What a rank has done up to some moment. */
struct rs_rank_progress {
    int64_t sums[RS_INTERVAL_COLUMNS];
    struct rs_running_count *counts; /* one per column, or NULL */
};

struct rs_rank_totals {
    uint64_t serial;
    int32_t rank, world_size;
    char launch[RS_LAUNCH_SIZE];
    size_t column_count, live_processes;

    /* The one that called MPI_Init, or else the busiest. Serial 0: none yet. */
    struct rs_process_facts main_process;
    struct rs_process_facts first; /* of those that are entered; without its texts */
    uint64_t first_serial;         /* of all */
    pid_t session;                 /* of that process */
    char first_program[64];
    struct rs_memory_looks memory;
    uint64_t start_ns, end_ns;
    int64_t figures[RS_FIGURE_COUNT]; /* those that are stored */
    struct rs_usage usage, largest_family;
    uint64_t thread_count, process_count;
    uint64_t teardown_ns;          /* so far: see teardown.h */
    uint64_t familys_teardown_ns;  /* by the end of the largest family */
    struct rs_kernel_io kernel_io; /* of the process that had the most */
    bool kernel_io_is_stale;
    uint64_t explained_bytes[2];
    bool is_out_of_memory;
    struct rs_rank_progress so_far, at_point; /* of the timeline; a copy has no counts */
    bool has_stale_usage, entered_other_network, was_heard_from_other_network;
    const char *loss;
    char unheard[96]; /* the first child that started without the probe, as its row is named */
    struct rs_ended_thread *rows;
    size_t row_count;
    struct rs_thread_record excess;
    struct rs_tables tables;
};

#define RS_WHY_NOT_ENTERED "it ran in a program that rankstat cannot enter: " RS_NOT_ENTERED_CAUSES

#define RS_WHY_NO_ROOM "some threads found no room under 'ulimit -v' or '-f' to be measured in"
#define RS_WHY_STALLED "the agent was stalled until the process had ended"
#define RS_WHY_UNSEEN "threads that libc started, or children, ended before rankstat found them"
#define RS_WHY_CUT_OFF "it ran in a network namespace that does not share /tmp with the agent"
#define RS_WHY_OVERWRITTEN "the program wrote over the memory in which rankstat counts"

/* Ends the name of a daemon's rows. */
#define RS_LEFT_RUNNING "(left running)"

/* Takes `part` away, down to 0. */
void rs_usage_subtract(struct rs_usage *usage, const struct rs_usage *part);

/* Takes over `thread`. */
void rs_rank_totals_add_thread(struct rs_rank_totals *totals,
                               const struct rs_process_facts *process, uint64_t serial,
                               struct rs_thread_record *thread);
void rs_rank_totals_add_process(struct rs_rank_totals *totals,
                                const struct rs_process_facts *process);
/* For a process that is found to have escaped when its main thread may already have a row. */
void rs_rank_totals_note_escape(struct rs_rank_totals *totals,
                                const struct rs_process_facts *process);
void rs_rank_totals_add_unheard(struct rs_rank_totals *totals, const char *name);
/* Moves the rows of one process, which turned out to be another rank's; and if no other is left,
 * the timeline. */
void rs_rank_totals_move_rows(struct rs_rank_totals *from, struct rs_rank_totals *to,
                              uint64_t process);

struct rs_rank_totals rs_rank_totals_copy(const struct rs_rank_totals *totals);
/* Uses up `totals`. */
void rs_rank_totals_to_record(struct rs_rank_totals *totals, double ns_per_tick,
                              struct rs_rank_record *rank);
void rs_rank_totals_free(struct rs_rank_totals *totals);
#endif
