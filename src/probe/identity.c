#include "probe/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters/clock.h"

#define SINGLETON_VARIABLE "RANKSTAT_SINGLETON"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static int32_t number(const char *name)
{
    const char *text = variable(name);
    char *end;
    const long long value = strtoll(text, &end, 10);
    return *text && !*end && value >= 0 && value < INT32_MAX ? (int32_t)value : RS_NO_RANK;
}

/* Up to the first dot, as in mpirun.openmpi. */
static bool is_named(const char *program, const char *name)
{
    return strcspn(program, ".") == strlen(name) && strncmp(program, name, strlen(name)) == 0;
}

static bool is_launcher(const char *program)
{
    static const char *const names[] = {
        "mpirun", "mpiexec", "orterun",    "orted",           "prterun",
        "prte",   "prted",   "prun",       "hydra_pmi_proxy", "hydra_bstrap_proxy",
        "srun",   "salloc",  "slurmstepd",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is_named(program, names[i]))
            return true;
    return false;
}

bool rs_is_launcher(void)
{
    return is_launcher(program_invocation_short_name);
}

bool rs_stays_inert_in(const char *program)
{
    return is_launcher(program) || is_named(program, "rankstat");
}

bool rs_launcher_starts_ranks(void)
{
    static const char *const names[] = {
        "mpirun", "mpiexec", "orterun", "prterun", "prun", "srun"
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is_named(program_invocation_short_name, names[i]))
            return true;
    return false;
}

bool rs_probe_is_wanted(void)
{
    return strstr(variable("LD_PRELOAD"), "librankstat.so") &&
           !is_named(program_invocation_short_name, "rankstat");
}

static size_t read_proc(long pid, const char *file, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

bool rs_launcher_has_work(void)
{
    char text[1024];
    const char *end = text + read_proc(getpid(), "cmdline", text, sizeof text);
    /* Options alone, such as --version, name no program, and nor does what follows --help. */
    for (const char *word = text + strlen(text) + 1; word < end; word += strlen(word) + 1) {
        if (*word != '-')
            return true;
        if (strcmp(word, "--help") == 0)
            return false;
    }
    return end == text + sizeof text - 1;
}

/* Hydra gives ranks no job id, but all its proxies name the same port of mpiexec. */
static bool find_hydra_launch(char *launch)
{
    enum { MAX_ANCESTORS = 16 };
    char text[1024];
    long pid = getppid();
    for (int i = 0; i < MAX_ANCESTORS && pid > 1 && read_proc(pid, "stat", text, sizeof text);
         i++) {
        if (strstr(text, "(hydra_pmi_proxy)")) {
            const char *end = text + read_proc(pid, "cmdline", text, sizeof text);
            for (const char *word = text, *next; (next = word + strlen(word) + 1) < end;
                 word = next)
                if (strcmp(word, "--control-port") == 0 || strcmp(word, "--upstream-port") == 0)
                    return snprintf(launch, RS_LAUNCH_SIZE, "hydra-%s", next) > 0;
            return false;
        }
        const char *after_name = strrchr(text, ')');
        pid = after_name ? strtol(after_name + strlen(") S "), NULL, 10) : 0;
    }
    return false;
}

/* Batch scripts, interactive shells and the step that `rankstat run` itself is in all have a
 * SLURM_PROCID too, and are no ranks. */
static bool find_slurm_launch(char *launch)
{
    const char *step = variable("SLURM_STEP_ID");
    if (number("SLURM_STEP_ID") == RS_NO_RANK || getenv("SLURM_PTY_PORT") ||
        strcmp(step, variable(RS_ENV_OUTER_STEP)) == 0)
        return false;
    return snprintf(launch, RS_LAUNCH_SIZE, "slurm-%s.%s", variable("SLURM_JOB_ID"), step) > 0;
}

void rs_identify(struct rs_identity *identity)
{
    char *launch = identity->launch;
    const int32_t open_mpi = number("OMPI_COMM_WORLD_RANK"), pmi = number("PMI_RANK");
    *identity = (struct rs_identity){ RS_NO_RANK, RS_NO_RANK, "" };
    if (getenv(SINGLETON_VARIABLE) && open_mpi == RS_NO_RANK && pmi == RS_NO_RANK) {
        *identity = (struct rs_identity){ 0, 1, "" };
        snprintf(launch, RS_LAUNCH_SIZE, "%s", variable(SINGLETON_VARIABLE));
    } else if (open_mpi != RS_NO_RANK || number("PMIX_RANK") != RS_NO_RANK) {
        identity->rank = open_mpi != RS_NO_RANK ? open_mpi : number("PMIX_RANK");
        identity->world_size =
            number(open_mpi != RS_NO_RANK ? "OMPI_COMM_WORLD_SIZE" : "SLURM_STEP_NUM_TASKS");
        /* Open MPI 4's namespace has 16 bits of mpirun's pid; its transport key is random. */
        snprintf(launch, RS_LAUNCH_SIZE, "%s%.16s", variable("PMIX_NAMESPACE"),
                 variable("OMPI_MCA_orte_precondition_transports"));
    } else if (pmi != RS_NO_RANK) {
        *identity = (struct rs_identity){ pmi, number("PMI_SIZE"), "" };
        if (!find_hydra_launch(launch))
            find_slurm_launch(launch);
    } else if (find_slurm_launch(launch)) {
        identity->rank = number("SLURM_PROCID");
        identity->world_size = number("SLURM_STEP_NUM_TASKS");
    }
}

void rs_identify_singleton(struct rs_identity *identity)
{
    *identity = (struct rs_identity){ 0, 1, "" };
    snprintf(identity->launch, RS_LAUNCH_SIZE, RS_SINGLETON_LAUNCH "%d-%" PRIu64, getpid(),
             rs_clock_ns(CLOCK_REALTIME));
    setenv(SINGLETON_VARIABLE, identity->launch, 1);
}
