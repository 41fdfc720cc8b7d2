#include "launch/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/install.h"
#include "base/launch_id.h"
#include "base/memory.h"
#include "launch/slurm.h"

static const char *const forwarded_prefixes[] = { RS_OPEN_MPI_PREFIX, RS_SLURM_PREFIX };

/* The names of a sweep's variables, which must reach the ranks too. */
#define SWEPT_NAMES "RANKSTAT_SWEPT"

static const char *const needed_by_ranks[] = { RS_ENV_OUTPUT,
                                               RS_ENV_RUN,
                                               RS_ENV_OUTER_STEP,
                                               "RANKSTAT_SYSROOT",
                                               "RANKSTAT_CONFIG_DIR",
                                               RS_ENV_IDLE,
                                               RS_ENV_SAFE_FILTERS,
                                               "RANKSTAT_INTERVAL",
                                               "RANKSTAT_ENERGY_SOURCES",
                                               RS_ENV_TIME_EVERY_POLL,
                                               RS_ENV_PROFILE,
                                               RS_ENV_STACKS,
                                               RS_ENV_SAMPLE_HZ,
                                               SWEPT_NAMES };

static const char *const exec_hooks[] = { RS_EXEC_HOOKS };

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

static void copy_variable(const char *from_prefix, const char *to_prefix, const char *name,
                          bool replace)
{
    char *from = rs_format("%s%s", from_prefix, name), *to = rs_format("%s%s", to_prefix, name);
    const char *value = getenv(from);
    if (value)
        setenv(to, value, replace);
    free(to);
    free(from);
}

static void copy_variables(const char *from_prefix, const char *to_prefix)
{
    for (size_t i = 0; i < RS_COUNT(needed_by_ranks); i++)
        copy_variable(from_prefix, to_prefix, needed_by_ranks[i], *to_prefix != 0);
    /* Under a name of ours: to its launcher, SLURM_X or OMPI_X may mean something else. */
    char *from = rs_format(*from_prefix ? "%s" SWEPT_NAMES "_" : "%s", from_prefix);
    char *to = rs_format(*to_prefix ? "%s" SWEPT_NAMES "_" : "%s", to_prefix);
    struct rs_strings swept = { 0 };
    const char *list = getenv(SWEPT_NAMES);
    rs_strings_split(&swept, list ? list : "", ",");
    for (size_t i = 0; i < swept.count; i++)
        copy_variable(from, to, swept.items[i], true); /* also what a remote shell has set */
    rs_strings_free(&swept);
    free(to);
    free(from);
}

static void set_seconds(const char *name, double seconds)
{
    char text[32];
    snprintf(text, sizeof text, "%.6f", seconds);
    if (seconds > 0)
        setenv(name, text, 1);
}

static void apply_study_settings(const struct rs_study_settings *study, bool takes_baseline)
{
    if (study->settings[RS_IDLE_S] > 0)
        unsetenv(RS_ENV_IDLE);
    if (takes_baseline)
        set_seconds(RS_ENV_IDLE, study->settings[RS_IDLE_S]);
    set_seconds("RANKSTAT_INTERVAL", study->settings[RS_INTERVAL_S]);
    for (size_t i = 0; i < study->variables.count; i++)
        setenv(study->variables.items[i], study->values.items[i], 1);
    char *names = rs_strings_join(&study->variables, ",");
    if (*names)
        setenv(SWEPT_NAMES, names, 1);
    free(names);
}

void rs_environment_prepare(const struct rs_run_setup *setup)
{
    apply_study_settings(setup->study, setup->takes_baseline);
    char *program = rs_program_path();
    char outer[RS_OUTER_LAUNCHES_SIZE];
    rs_launch_list_outer(outer);
    unsetenv(RS_ENV_DISABLE);
    setenv(RS_ENV_OUTPUT, setup->directory, 1);
    setenv(RS_ENV_RUN, setup->attempt, 1);
    if (*outer)
        setenv(RS_ENV_OUTER_STEP, outer, 1);
    make_absolute("RANKSTAT_SYSROOT");
    make_absolute("RANKSTAT_CONFIG_DIR");
    for (size_t i = 0; i < RS_COUNT(forwarded_prefixes); i++)
        copy_variables("", forwarded_prefixes[i]);
    rs_slurm_set_hooks();
    prepend("LD_PRELOAD", rs_probe_path(), ":");
    for (size_t i = 0; i < RS_COUNT(exec_hooks); i++)
        prepend(exec_hooks[i], rs_format("%s " RS_EXEC_COMMAND, program), " ");
    free(program);
}

void rs_environment_restore(const char *prefix)
{
    /* A rank that inherited them keeps what its script has made of them. */
    const bool has_inherited = getenv(RS_ENV_RUN);
    if (!has_inherited)
        copy_variables(prefix, "");
    /* A centre's prolog or a remote shell's profile may have set these. */
    if (!has_inherited && getenv(RS_ENV_RUN)) {
        copy_variable(prefix, "", RS_ENV_OUTPUT, true);
        unsetenv(RS_ENV_DISABLE);
    }
    if (getenv(RS_ENV_RUN))
        prepend("LD_PRELOAD", rs_probe_path(), ":");
}
