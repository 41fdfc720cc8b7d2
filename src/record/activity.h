/* activity.h - what one thread's time and counts went to: phases, and regions. */
#ifndef RS_ACTIVITY_H
#define RS_ACTIVITY_H
#include "probe/activity/tally.h"
#include "record/stored.h"

/* Counts here are raw shares of the thread's own, one per thread counter of the record, and this
 * where a counter could not be shared out. */
#define RS_NOT_SHARED_OUT INT64_C(-1)

/* Stands for all regions that found no room in a thread's table. */
#define RS_REGIONS_PAST_LIMIT "(all regions past the limit)"

/* Of a named region. Records from before these were kept have none. */
struct rs_region_details {
    int64_t cpu_ns;   /* or RS_NOT_SHARED_OUT */
    uint64_t self_ns; /* while it was the innermost */
    uint64_t shortest_ns, longest_ns;
    uint64_t slips[RS_SLIP_COUNT];
    char *parent; /* the region in which it was first entered, or NULL */
};

struct rs_region_record {
    enum rs_region_kind kind;
    char *name;
    uint64_t team; /* RS_REGION_OPENMP: the number of threads in these calls */
    uint64_t calls, busy_ns;
    uint64_t led_calls, led_ns; /* from fork to join, of the calls that this thread started */
    int64_t *counts;            /* or NULL */
    struct rs_region_details *details; /* or NULL */
};

/* Owns all that it points to. Empty when zeroed. */
struct rs_activity {
    /* Over outermost parallel regions. [1]: between MPI_Init and MPI_Finalize; [0]: the others. */
    struct rs_openmp_times {
        uint64_t busy_ns, led_ns, mpi_ns;
    } openmp[2];
    /* With --split: those of MPI, then those of OpenMP waiting. The rest is compute. Else NULL. */
    int64_t *waiting_counts;
    uint64_t unmatched_ends; /* only in records whose regions have no details */
    struct rs_region_record *regions;
    size_t region_count;
};

enum { RS_WAITING_PHASES = RS_PHASE_COUNT - 1 };

extern const char *const rs_region_kind_names[RS_REGION_KINDS];
extern const char *const rs_phase_names[RS_PHASE_COUNT];

/* For a row that stands for many threads: sums named regions by name, and drops parallel ones. */
void rs_activity_add_totals(struct rs_activity *sum, const struct rs_activity *part,
                            size_t columns);
void rs_activity_add(struct rs_activity *sum, const struct rs_activity *part, size_t columns);
void rs_activity_free(struct rs_activity *activity);

/* A rank's threads share one list of the regions' names. */
void rs_activity_store(json_t *thread, const struct rs_activity *activity, size_t columns,
                       struct rs_strings *names);
void rs_activity_load(struct rs_fields thread, struct rs_activity *activity, size_t columns,
                      const struct rs_strings *names);
#endif
