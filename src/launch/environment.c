#include "launch/environment.h"

#include <errno.h>
#include <inttypes.h>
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

static const char *const needed_by_ranks[] = { RS_ENV_OUTPUT, RS_ENV_RUN, RS_ENV_OUTER_STEP,
                                               "RANKSTAT_SYSROOT", "RANKSTAT_CONFIG_DIR" };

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

void rs_environment_prepare(const char *directory, uint32_t run)
{
    char *program = rs_program_path();
    char *token = rs_format("%" PRIu32 ":%" PRIx64, run, rs_clock_ns(CLOCK_REALTIME));
    const char *own_step = getenv("SLURM_STEP_ID");
    setenv(RS_ENV_OUTPUT, directory, 1);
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
    copy_variables(FORWARDED_PREFIX, "");
    prepend("LD_PRELOAD", rs_probe_path(), ":");
}
