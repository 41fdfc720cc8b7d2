/* summary.h - a job's results, reduced to every scope. All numbers describe one execution. */
#ifndef RS_SUMMARY_H
#define RS_SUMMARY_H
#include "metrics/metric_set.h"
#include "record/results.h"

/* What needs no counter. */
enum rs_figure {
    RS_WALL_S,
    RS_CPU_TIME_S,
    RS_MPI_TIME_S,
    RS_MPI_SHARE,
    RS_IMBALANCE,
    RS_PEAK_MEMORY_BYTES,
    RS_PAGE_FAULTS,
    RS_MAJOR_FAULTS,
    RS_CONTEXT_SWITCHES,
    RS_FORCED_SWITCHES,
    RS_POWER_W,
    RS_FIGURE_COUNT,
};

enum { RS_ENERGY_TOTAL = RS_ENERGY_DOMAIN_COUNT, RS_ENERGY_VALUES };

/* A value that is NaN with no note does not apply to its scope. */
struct rs_scope {
    struct rs_metric_value *counts;  /* one per event of the summary */
    struct rs_metric_value *metrics; /* one per metric of the summary */
    struct rs_metric_value figures[RS_FIGURE_COUNT];
    double *coverage; /* per event, the share of the time that it was counted; NULL if all are 1 */
    struct rs_metric_value *energy; /* joules, RS_ENERGY_VALUES of them; NULL below the socket */
};

struct rs_thread_summary {
    struct rs_scope scope;
    const struct rs_thread_record *record; /* in the first run that has it */
    int32_t core, socket;                  /* -1 if it moved between them */
    bool bound;                            /* it may run on one core only */
    int32_t *cpus;
    size_t cpu_count;
};

struct rs_rank_summary {
    struct rs_scope scope;
    int32_t rank, step;
    size_t node;
    const struct rs_rank_record *record; /* in the first run */
    struct rs_mpi_profile mpi;           /* summed over the summary's `runs_used` */
    double window_s; /* between MPI_Init and MPI_Finalize; with no MPI, its life */
    struct rs_thread_summary *threads;
    size_t thread_count;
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
    const struct rs_record *record; /* its first */
    struct rs_strings hosts;        /* several if its ranks ran elsewhere in later runs */
    struct rs_place_summary *sockets, *cores;
    size_t socket_count, core_count;
    size_t rank_count;
};

struct rs_run_summary {
    uint32_t number;
    double wall_s;
    int32_t exit_status; /* -1 if unknown */
    bool whole;          /* every rank ended well, and every record is final */
    bool used;
    double cycles, instructions; /* of the whole job, or NaN */
};

struct rs_missing {
    const char *what, *where, *why;
};

struct rs_summary {
    const struct rs_results *results;
    bool complete;
    uint32_t planned_runs;
    struct rs_run_summary *runs;
    size_t run_count, runs_used;
    /* (largest - smallest) / mean over the runs used, or NaN. */
    struct rs_drift {
        double wall_s, cycles, instructions;
    } drift;

    struct rs_strings events;
    struct rs_metric_info *metrics;
    size_t metric_count;

    struct rs_scope job;
    struct rs_mpi_profile mpi; /* of all ranks, summed over `runs_used` */
    struct rs_node_summary *nodes;
    size_t node_count;
    struct rs_rank_summary *ranks; /* by step, then rank */
    size_t rank_count, step_count;

    struct rs_missing *missing;
    size_t missing_count;
    struct rs_strings warnings; /* why it is partial, and what else casts doubt on it */

    struct rs_kinds *kinds; /* own the metrics' texts */
};

extern const char *const rs_figure_names[RS_FIGURE_COUNT];

/* The summary borrows `results`, in which it joins what several agents saw of one rank. */
bool rs_summarize(struct rs_results *results, struct rs_summary *out, struct rs_error *err);
void rs_summary_free(struct rs_summary *summary);

/* A rank's time outside MPI. */
double rs_rank_work_s(const struct rs_rank_summary *rank);

/* Indices, or RS_NONE. */
size_t rs_summary_metric(const struct rs_summary *summary, const char *name);
size_t rs_summary_rank(const struct rs_summary *summary, int32_t step, int32_t rank);
#endif
