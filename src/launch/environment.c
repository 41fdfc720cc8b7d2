#include "launch/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters/clock.h"
#include "probe/protocol.h"
#include "util/install.h"
#include "util/memory.h"

/* Open MPI forwards these to other nodes. Its own way to name more, mca_base_env_list, makes
 * version 4 abort when the user's command has a -x. */
#define FORWARDED_PREFIX "OMPI_"

/* The names of a sweep's variables, and the prefix under which each one's value travels. */
#define SWEPT_NAMES FORWARDED_PREFIX "RANKSTAT_SWEPT"
#define SWEPT_PREFIX SWEPT_NAMES "_"

static const char *const needed_by_ranks[] = { RS_ENV_OUTPUT,         RS_ENV_RUN,
                                               RS_ENV_OUTER_STEP,     "RANKSTAT_SYSROOT",
                                               "RANKSTAT_CONFIG_DIR", RS_ENV_IDLE,
                                               "RANKSTAT_INTERVAL",   "RANKSTAT_ENERGY_SOURCES" };

/* What Open MPI 4 and 5 put before each rank's command. */
static const char *const exec_hooks[] = { "OMPI_MCA_orte_fork_agent",
                                          "PRTE_MCA_odls_base_exec_agent" };

bool rs_environment_check(struct rs_error *err)
{
    char *probe = rs_probe_path();
    bool usable =
        access(probe, R_OK) == 0 || rs_fail_errno(err, errno, "the installation lacks %s", probe);
    if (usable && strpbrk(probe, " :"))
        usable = rs_fail(
            err, "LD_PRELOAD cannot name %s; install rankstat under a path with no space or colon",
            probe);
    free(probe);
    return usable;
}

/* Keeps what the user has in the variable. Takes over `first`. */
static void prepend(const char *name, char *first, const char *separator)
{
    const char *old = getenv(name);
    char *value = old && *old ? rs_format("%s%s%s", first, separator, old) : rs_strdup(first);
    if (!old || !strstr(old, first))
        setenv(name, value, 1);
    free(value);
    free(first);
}

static void make_absolute(const char *name)
{
    char *path = getenv(name) ? realpath(getenv(name), NULL) : NULL;
    if (path)
        setenv(name, path, 1);
    free(path);
}

static void copy_variables(const char *from_prefix, const char *to_prefix)
{
    for (size_t i = 0; i < RS_COUNT(needed_by_ranks); i++) {
        char *from = rs_format("%s%s", from_prefix, needed_by_ranks[i]);
        char *to = rs_format("%s%s", to_prefix, needed_by_ranks[i]);
        const char *value = getenv(from);
        if (value && (*to_prefix || !getenv(to)))
            setenv(to, value, 1);
        free(to);
        free(from);
    }
}

static void set_seconds(const char *name, double seconds)
{
    char text[32];
    snprintf(text, sizeof text, "%.6f", seconds);
    if (seconds > 0)
        setenv(name, text, 1);
}

static void apply_design(const struct rs_design *design, bool takes_baseline)
{
    if (design->settings[RS_IDLE_S] > 0)
        unsetenv(RS_ENV_IDLE);
    if (takes_baseline)
        set_seconds(RS_ENV_IDLE, design->settings[RS_IDLE_S]);
    set_seconds("RANKSTAT_INTERVAL", design->settings[RS_INTERVAL_S]);
    for (size_t i = 0; i < design->variables.count; i++) {
        char *forwarded = rs_format(SWEPT_PREFIX "%s", design->variables.items[i]);
        setenv(design->variables.items[i], design->values.items[i], 1);
        setenv(forwarded, design->values.items[i], 1);
        free(forwarded);
    }
    char *names = rs_strings_join(&design->variables, ",");
    if (*names)
        setenv(SWEPT_NAMES, names, 1);
    free(names);
}

/* They replace what a remote shell's start-up files have set. */
static void restore_swept_variables(void)
{
    struct rs_strings names = { 0 };
    const char *list = getenv(SWEPT_NAMES);
    rs_strings_split(&names, list ? list : "", ",");
    for (size_t i = 0; i < names.count; i++) {
        char *forwarded = rs_format(SWEPT_PREFIX "%s", names.items[i]);
        const char *value = getenv(forwarded);
        if (value)
            setenv(names.items[i], value, 1);
        free(forwarded);
    }
    rs_strings_free(&names);
}

void rs_environment_prepare(const struct rs_run_setup *setup)
{
    apply_design(setup->design, setup->takes_baseline);
    char *program = rs_program_path();
    char *token = rs_format("%" PRIu32 ":%" PRIx64, setup->run, rs_clock_ns(CLOCK_REALTIME));
    const char *own_step = getenv("SLURM_STEP_ID");
    setenv(RS_ENV_OUTPUT, setup->directory, 1);
    setenv(RS_ENV_RUN, token, 1);
    if (own_step)
        setenv(RS_ENV_OUTER_STEP, own_step, 1);
    make_absolute("RANKSTAT_SYSROOT");
    make_absolute("RANKSTAT_CONFIG_DIR");
    copy_variables("", FORWARDED_PREFIX);
    prepend("LD_PRELOAD", rs_probe_path(), ":");
    for (size_t i = 0; i < RS_COUNT(exec_hooks); i++)
        prepend(exec_hooks[i], rs_format("%s " RS_EXEC_COMMAND, program), " ");
    free(token);
    free(program);
}

void rs_environment_restore(void)
{
    const bool is_remote = !getenv(RS_ENV_RUN);
    if (is_remote)
        restore_swept_variables();
    copy_variables(FORWARDED_PREFIX, "");
    prepend("LD_PRELOAD", rs_probe_path(), ":");
}
