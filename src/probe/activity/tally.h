/* tally.h - the part of a thread's row that says what its time and counts went to: phases and
 * regions. All zero at first. It is large but sparse, and `used` says whether it holds anything. */
#ifndef RS_ACTIVITY_TALLY_H
#define RS_ACTIVITY_TALLY_H
#include "counters/user_read.h"

enum {
    RS_MAX_REGIONS = 1024,
    RS_REGION_COUNTS =
        32768, /* shared out among the regions, so many counters allow fewer regions */
    RS_REGION_TEXT_SIZE = 256,
    RS_MAX_NESTING = 32,
};

enum rs_phase { RS_PHASE_COMPUTE, RS_PHASE_MPI, RS_PHASE_OPENMP_WAIT, RS_PHASE_COUNT };
enum rs_region_kind { RS_REGION_OPENMP, RS_REGION_NAMED, RS_REGION_KINDS };
enum rs_own_counters { RS_COUNTERS_NOT_ASKED_FOR, RS_COUNTERS_HELD, RS_COUNTERS_LOST };

/* A parallel region has one for each size of team. Then every thread of the entry took part in
 * every call that the leader timed, and so waited for the leader's time less its own busy time. */
struct rs_region_tally {
    uint64_t calls, busy_ticks;
    uint64_t led_calls, led_ticks; /* from fork to join, of the calls that this thread started */
    uint64_t key;                  /* its code's address, or its name's hash */
    uint32_t kind, team;
    uint32_t next; /* in its chain: an index plus 1, or 0 */
    /* Within the file `text`: the function that the team runs, or 0; and the call that starts it.
     */
    uint64_t body, site;
    char text[RS_REGION_TEXT_SIZE]; /* that file, or the region's name; empty for all past the limit
                                     */
};

/* Over outermost parallel regions. */
struct rs_openmp_tally {
    uint64_t busy_ticks, led_ticks;
    uint64_t mpi_ticks; /* the part of busy_ticks that was in MPI */
};

struct rs_open_regions {
    uint32_t depth; /* may pass RS_MAX_NESTING; the deeper ones are not counted */
    uint16_t regions[RS_MAX_NESTING];
};

struct rs_activity_tally {
    uint32_t used;
    uint32_t phase, region_count, own_counters;
    uint64_t unmatched_ends;
    struct rs_openmp_tally openmp[2]; /* [1]: between MPI_Init and MPI_Finalize */

    /* The thread's own notes, which the agent does not read. */
    uint64_t since, mpi_stamp, mpi_ticks;
    uint32_t in_window, body_done, splits;
    struct rs_open_regions open[RS_REGION_KINDS];
    uint16_t chains[128];

    /* Per perf counter of the welcome. */
    struct rs_counter_tally {
        struct rs_own_counter own; /* its fd is negative if the counter did not open */
        uint64_t last;             /* at the latest boundary */
        uint64_t phases[RS_PHASE_COUNT];
    } counters[RS_MAX_THREAD_COUNTERS];

    struct rs_region_tally regions[RS_MAX_REGIONS];
    /* Region by region. A parallel region's are those of its compute phase. */
    uint64_t region_counts[RS_REGION_COUNTS];
};

static inline uint32_t rs_region_limit(uint32_t counter_count)
{
    return counter_count > RS_REGION_COUNTS / RS_MAX_REGIONS ? RS_REGION_COUNTS / counter_count
                                                             : RS_MAX_REGIONS;
}
#endif
