/* job.h - the limits and terms of a job, which the probe counts in and records keep. */
#ifndef RS_BASE_JOB_H
#define RS_BASE_JOB_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RS_MAX_CPUS = 4096,
    RS_MAX_REGIONS = 1024,
    RS_MAX_NESTING = 32,
    RS_LAUNCH_SIZE = 96,
    RS_NO_RANK = -1,
};

/* Begins the name of the launch of an MPI program that no launcher started. */
#define RS_SINGLETON_LAUNCH "single-"

/* Ends the program's name in a record, where the probe could not follow the work. */
#define RS_NOT_MEASURABLE "(not measurable)"
/* What a program may be that the probe cannot enter, for every message that lists the causes. */
#define RS_NOT_ENTERED_CAUSES                                                                   \
    "static, setuid, a launcher, on musl, under seccomp or MemorySanitizer, another user's or " \
    "without LD_PRELOAD"

/* What the kernel accounts to every thread, with or without a PMU. */
struct rs_usage {
    uint64_t cpu_ns, minor_faults, major_faults, voluntary_switches, forced_switches;
    /* The kernel's division of cpu_ns, which it samples at each tick. Both 0 if unknown. */
    uint64_t user_ns, system_ns;
};

enum rs_role {
    RS_ROLE_MAIN,
    RS_ROLE_OPENMP,
    RS_ROLE_PTHREAD,
    RS_ROLE_MPI,
    RS_ROLE_CHILD,  /* set by the agent: in another process of the rank, such as a wrapper script */
    RS_ROLE_EXCESS, /* set by the agent: the sum of the threads past its limit */
    RS_ROLE_COUNT,
};

struct rs_cpu_mask {
    uint64_t words[RS_MAX_CPUS / 64];
};

enum rs_phase { RS_PHASE_COMPUTE, RS_PHASE_MPI, RS_PHASE_OPENMP_WAIT, RS_PHASE_COUNT };

/* The ways in which a program's marks can fail to pair up. */
enum rs_marker_error {
    RS_MARKER_ERROR_NOT_OPEN,     /* an end with no begin */
    RS_MARKER_ERROR_OUT_OF_ORDER, /* an end while a later region is open */
    RS_MARKER_ERROR_LEFT_OPEN,    /* a begin with no end */
    RS_MARKER_ERROR_TOO_DEEP, /* a begin within RS_MAX_NESTING other regions, which is not timed */
    RS_MARKER_ERROR_COUNT,
};
#endif
