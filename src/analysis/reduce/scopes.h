/* scopes.h - what a summary holds of a thread, rank, core, socket and node. */
#ifndef RS_REDUCE_SCOPES_H
#define RS_REDUCE_SCOPES_H
#include "analysis/reduce/memory_growth.h"
#include "analysis/reduce/time_use.h"
#include "hardware/metrics/metric_set.h"
#include "record/record.h"

enum { RS_ENERGY_TOTAL = RS_ENERGY_DOMAIN_COUNT, RS_ENERGY_VALUES };

/* A value that is NaN with no note does not apply to its scope. */
struct rs_scope {
    struct rs_metric_value *counts;  /* one per event of the summary */
    struct rs_metric_value *metrics; /* one per metric of the summary */
    struct rs_metric_value figures[RS_FIGURE_COUNT];
    double *coverage; /* per event, the share of the time that it was counted; NULL if all are 1 */
    struct rs_metric_value *energy; /* joules, RS_ENERGY_VALUES of them; NULL below the socket */
    struct rs_summed_table *tables; /* see summed_table.h */
    size_t table_count;
};

/* What became of the time of a rank's OpenMP team, summed over its threads. */
struct rs_team_times {
    double threads, useful_s, idle_in_serial_s, idle_in_regions_s;
    double off_cpu_s; /* at least: where it had work, but did not run */
    bool uses_openmp;
    const char *why_unknown; /* or NULL */
    double usual_threads;    /* see usual_team.h */
    bool has_mixed_sizes;
};

/* One rank in one run. A maximum over ranks is taken of these, and the mean over runs last. */
struct rs_rank_run {
    double start_s, wall_s;
    double window_s;      /* between MPI_Init and MPI_Finalize; with no MPI, its life */
    double mpi_s, work_s; /* the parts of that in MPI and outside it */
    struct rs_team_times team;
    double queued_s; /* the longest that a thread of its team was ready but had no CPU */
    /* The part of `work_s` in which it was neither running nor ready, nor waiting for files or a
     * GPU: at least, and if MPI spins.
     */
    double blocked_s, blocked_if_spinning_s;
    bool sleeps_in_mpi; /* it was blocked for longer than it was outside MPI */
    bool cpu_time_is_stale;
    /* In files: what held the rank up, the part of that outside the window, and in collectives. */
    double io_s, outside_io_s, collective_io_s;
    struct rs_time_use use; /* of `wall_s` */
    struct rs_rank_habits habits;
    bool idle_is_estimated, idle_is_unknown, has_unmeasured_work;
    bool io_cpu_is_doubtful;
    bool has_unseen_io; /* so `io_s` is a lower bound */
    struct rs_memory_growth growth;
    struct rs_rank_record *record; /* not fetched */
};

/* What stays of a thread's record, in the first run that has it. Its texts are the pool's. */
struct rs_thread_facts {
    enum rs_role role;
    bool usage_stale;
    const char *program, *inside, *allowed;
    uint64_t members;
    int64_t migrations;
    uint64_t busy_ns;        /* in parallel regions; with MPI, between MPI_Init and MPI_Finalize */
    struct rs_visit *visits; /* only within the summary's `detailed_nodes` */
    size_t visit_count;
};

struct rs_thread_summary {
    struct rs_scope *scope;                /* NULL unless its rank is in detail */
    double wall_s, cpu_s, forced_switches; /* of its figures, these always stay */
    struct rs_thread_facts facts;
    int32_t core, socket; /* -1 if it moved between them */
    bool bound;           /* it may run on one core only */
    int32_t only_cpu;     /* where `cpus` points if there is one, to save a block */
    double queued_s, queued_by_switches_s; /* see rank_run.h */
    int32_t *cpus;
    size_t cpu_count;
    uint32_t spilled_at, spilled_size; /* of its scope, within its rank's `spilled` */
};

struct rs_rank_summary {
    struct rs_scope scope;
    int32_t rank, step;
    size_t node;
    const struct rs_rank_record *record; /* in the first run; not fetched */
    const struct rs_rank_run *runs;      /* one per run used; the summary owns them */
    double window_s;                     /* this, `use` and `team` are their means */
    struct rs_time_use use;
    struct rs_team_times team;
    struct rs_thread_summary *threads;
    size_t thread_count;
    struct rs_spill_extent spilled;
};

/* A core or a socket. */
struct rs_place_summary {
    struct rs_scope scope;
    int32_t id, socket;
    int32_t *cpus;
    size_t cpu_count;
    size_t worker_count; /* the main and OpenMP threads that stayed on it */
};

struct rs_node_summary {
    struct rs_scope scope;
    const struct rs_record *record; /* of the first run, over all its steps */
    struct rs_strings hosts;        /* several if its ranks ran elsewhere in later runs */
    struct rs_place_summary *sockets, *cores;
    size_t socket_count, core_count; /* only a node in detail has its cores */
    struct rs_core_use {
        size_t all, busy, overfull; /* the last had more workers than CPUs */
    } core_use;
    size_t rank_count;
    struct rs_record *facts; /* owns `record`, which in a detailed node has its timeline */
    struct rs_spill_transfer *timeline;
    struct rs_spill_extent spilled;
};

/* A rank's time outside MPI. */
double rs_rank_work_s(const struct rs_rank_summary *rank);

/* Leaves the figures. */
void rs_scope_free(struct rs_scope *scope);
void rs_thread_free_scope(struct rs_thread_summary *thread);
/* Leaves the figures, `runs`, `window_s` and `team`. */
void rs_rank_summary_free(struct rs_rank_summary *rank);
void rs_node_free_cores(struct rs_node_summary *node);
void rs_node_summary_free(struct rs_node_summary *node);
#endif
