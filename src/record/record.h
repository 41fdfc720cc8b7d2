/* record.h - what one agent saw of one run on one node: raw counts, never derived values.
 * docs/formats.md describes the stored form. A record owns all that it points to. */
#ifndef RS_RECORD_H
#define RS_RECORD_H
#include "probe/protocol.h"
#include "record/event_table.h"
#include "record/mpi_profile.h"
#include "record/timeline.h"

enum { RS_MAX_RUNS = 100000 };

struct rs_count {
    struct rs_reading reading;
    char *missing; /* why there is no reading, or NULL */
};

struct rs_thread_record {
    enum rs_role role;
    char *program;    /* RS_ROLE_CHILD: the name of its process */
    uint64_t members; /* RS_ROLE_EXCESS: how many threads it sums */
    uint64_t wall_ns;
    struct rs_usage usage;
    bool usage_stale; /* it died unannounced, so `usage` is that of the last sample */
    uint64_t mpi_ns;
    char *inside; /* the MPI call that it was in at the end, or NULL */

    char *allowed;      /* its last affinity, as a CPU list; or NULL */
    int64_t migrations; /* or -1 */
    struct rs_visit {
        uint32_t cpu;
        uint64_t cpu_ns; /* CPU time between two samples that both found it there */
    } * visits;
    size_t visit_count;

    struct rs_count *counts; /* one per `thread_counters` of the record */
};

enum rs_ending { RS_STILL_RUNNING, RS_EXITED, RS_KILLED, RS_ENDING_COUNT };

struct rs_rank_record {
    int32_t rank, world_size; /* RS_NO_RANK: the processes of the command that are no rank */
    char *launch, *program;
    uint64_t start_unix_ns, wall_ns;
    uint64_t peak_memory_bytes; /* 0 if unknown */
    bool late;                  /* measured only from MPI_Init on */
    enum rs_ending ending;
    int32_t exit_status; /* RS_EXITED */

    char *mpi_library; /* NULL unless it called MPI_Init */
    bool mpi_finalized;
    uint64_t mpi_window_ns; /* from the end of MPI_Init to the start of MPI_Finalize */
    struct rs_mpi_profile mpi;

    struct rs_thread_record *threads;
    size_t thread_count;
};

/* Counts that belong to hardware and not to a thread: an uncore's, or imported ones. */
struct rs_shared_counts {
    int32_t socket, core;    /* -1 where it is not known or does not apply */
    struct rs_count *counts; /* one per `shared_counters` of the record */
};

enum rs_energy_domain {
    RS_ENERGY_PACKAGE,
    RS_ENERGY_DRAM,
    RS_ENERGY_CORES,
    RS_ENERGY_GRAPHICS,
    RS_ENERGY_PLATFORM,
    RS_ENERGY_DOMAIN_COUNT,
};

struct rs_energy {
    enum rs_energy_domain domain;
    int32_t socket; /* -1: the whole node */
    uint64_t microjoules;
    char *source;
    char *missing, *caveat; /* why there is no value, or why it is an estimate; or NULL */
};

struct rs_cpu_place {
    uint32_t cpu;         /* the OS's number */
    int32_t core, socket; /* cores are numbered through the node, sockets as by the OS */
};

/* Indices into the event table's counters. */
struct rs_counter_list {
    size_t *items;
    size_t count;
};

struct rs_record {
    uint32_t run, planned_runs; /* `run` is from 1, and may pass the plan's end by repeating it */
    bool final;
    char *host, *instance;
    uint64_t start_unix_ns, wall_ns; /* the span of the energy and of the shared counts */

    char *cpu, *cpu_model; /* a folder of configs/, and the maker's words */
    char *cpu_id;          /* by which a vendor's files know it, or NULL */
    bool smt;
    uint64_t tsc_hz; /* 0 if unknown */
    struct rs_cpu_place *cpus;
    size_t cpu_count;

    struct rs_event_table table;
    struct rs_counter_list thread_counters, shared_counters;
    struct rs_rank_record *ranks;
    size_t rank_count;
    struct rs_shared_counts *shared;
    size_t shared_count;
    /* Of an import, whose counts are all shared ones. */
    bool whole_cpus;      /* counted per CPU, all the time, and not per task */
    uint64_t cpu_time_ns; /* 0 if unknown */

    struct rs_energy *energy;
    size_t energy_count;
    char *energy_missing; /* why there is none at all, or NULL */

    struct rs_timeline timeline;
};

extern const char *const rs_role_names[RS_ROLE_COUNT];
extern const char *const rs_ending_names[RS_ENDING_COUNT];
extern const char *const rs_energy_domain_names[RS_ENERGY_DOMAIN_COUNT];

void rs_usage_add(struct rs_usage *sum, const struct rs_usage *part);
void rs_counts_free(struct rs_count *counts, size_t count);
void rs_thread_record_free(struct rs_thread_record *thread, size_t counter_count);
void rs_rank_record_free(struct rs_rank_record *rank, size_t counter_count);
/* Frees and empties `shared`, `energy` and `energy_missing`. */
void rs_record_clear_sensors(struct rs_record *record);
void rs_record_free(struct rs_record *record);

json_t *rs_record_store(const struct rs_record *record);
/* Trusts nothing in `stored`. `record` starts zeroed, and needs freeing after a failure too. */
bool rs_record_load(json_t *stored, struct rs_record *record, struct rs_error *err);
#endif
