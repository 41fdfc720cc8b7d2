/* rankstat-measure.h - counters, time and energy of a part of your own program, with no launcher.
 *
 * Build with `pkg-config --cflags --libs rankstat-measure`. Any thread may call any function, and
 * none ends the process. */
#ifndef RANKSTAT_MEASURE_H
#define RANKSTAT_MEASURE_H
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What the functions that return an int give. After any but RANKSTAT_OK, rankstat_measure_error
 * says why. */
enum rankstat_status {
    RANKSTAT_OK = 0,
    RANKSTAT_MISSING = -1,     /* the quantity exists, but was not measured */
    RANKSTAT_BAD_INPUT = -2,   /* an unknown name, a malformed option, a NULL */
    RANKSTAT_WRONG_STATE = -3, /* such as a stop with no start; nothing has changed */
    RANKSTAT_FAILED = -4,      /* the installation, the system or the output is at fault */
    RANKSTAT_NO_MEMORY = -5    /* the open handles with these options can now only be closed */
};

/* The cause of the calling thread's last failure. Never NULL. */
const char *rankstat_measure_error(void);

enum rankstat_measure_flag {
    RANKSTAT_MEASURE_NO_ENERGY = 1,    /* read no energy, temperature, frequency or voltage */
    RANKSTAT_MEASURE_NO_PRINT = 2,     /* rankstat_measure_print does nothing */
    RANKSTAT_MEASURE_MULTIPLEX = 4,    /* one run, whose events take turns and are estimates */
    RANKSTAT_MEASURE_THREAD_ONLY = 8,  /* no sensors, and none of the sockets' counters */
    RANKSTAT_MEASURE_MACHINE_ONLY = 16 /* none of the thread's counters, nor its CPU time */
};

/* Zero it, and set `size` to its sizeof: later versions add members, for which 0 is the default. */
struct rankstat_measure_options {
    size_t size;
    uint64_t flags;
    const char *events;     /* as for `rankstat run -e`, or NULL */
    const char *groups;     /* as for -g, or NULL */
    const char *vendor_dir; /* as for --vendor-dir, or NULL */
};

typedef struct rankstat_measure rankstat_measure;

/* `options` may be NULL. What this machine cannot count is no error: it reads as missing. On
 * failure *out is NULL. */
int rankstat_measure_open(const struct rankstat_measure_options *options, rankstat_measure **out);
/* Accepts NULL, and a handle that is running. No other call on it may be under way. */
void rankstat_measure_close(rankstat_measure *handle);

/* Counts the calling thread, which must be the one to stop. Intervals add up until a reset,
 * which also selects run 0. */
int rankstat_measure_start(rankstat_measure *handle);
#ifdef __has_attribute
#if __has_attribute(__noplt__)
__attribute__((__noplt__)) /* or the first interval would count the loader looking for it */
#endif
#endif
int rankstat_measure_stop(rankstat_measure *handle);
int rankstat_measure_reset(rankstat_measure *handle);

/* Events that do not fit the counters at once are packed into runs. Select each, from 0, and do the
 * same work in it; the values are then those of doing it once. Selecting opens the counters for the
 * calling thread, which otherwise falls to the start. */
size_t rankstat_measure_runs(const rankstat_measure *handle);
int rankstat_measure_select_run(rankstat_measure *handle, size_t run);

/* Adds the counts and CPU time of `from`, which ran beside `into` and has the same events and
 * groups. What belongs to the machine is never added: elapsed time, energy and the sockets' counts
 * are those of the handle that measured them for longer. Call it once, after from's last stop. */
int rankstat_measure_combine(rankstat_measure *into, rankstat_measure *from);

/* `name` is an event as the options spelt it, a metric, or one such as "wall_s", "tsc" and
 * "package_energy_j". On failure *value is NaN. `note` may be NULL; else *note becomes NULL, or why
 * the value is missing or an estimate, which is good until the handle next changes. */
int rankstat_measure_read(rankstat_measure *handle, const char *name, double *value,
                          const char **note);
/* The handle's quantities, from 0; NULL past the last. An event's unit is "events". */
const char *rankstat_measure_name(const rankstat_measure *handle, size_t index);
const char *rankstat_measure_unit(const rankstat_measure *handle, size_t index);
/* All of them as a table, with the notes. */
int rankstat_measure_print(rankstat_measure *handle, FILE *out);

/* A benchmark of two phases. Zero it, and set `size`. A callback returns 0 for success. */
struct rankstat_harness {
    size_t size;
    /* Optional. Each thread calls these once, one thread at a time. *data starts as `context`. */
    int (*init)(void **data, size_t thread, size_t threads);
    void (*cleanup)(void *data);
    /* All threads call one of these at once. */
    int (*normal)(void *data, uint64_t iterations);
    int (*extreme)(void *data, uint64_t iterations);
    void *context;
    uint64_t iterations; /* unless the command line says otherwise; 0 is 1 */
    const char *events;  /* the command line adds to these two */
    const char *groups;
};

/* Does what the command line says (see --help), and gives main's exit status: 0, 2 for bad input,
 * or 1. It uses getopt, and so is for one thread at a time. */
int rankstat_harness_main(int argc, char **argv, const struct rankstat_harness *benchmark);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
