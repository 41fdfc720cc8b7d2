#include "probe/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/input_hash.h"
#include "base/proc_entry.h"

#define RANK_STARTERS RS_MPI_LAUNCHERS " srun flux"
#define FLUX_DAEMONS "flux-broker flux-shell"

enum { MAX_VARIABLES = 8192 };

static bool is_launcher(const char *program)
{
    return rs_is_one_of(program,
                        RANK_STARTERS " " RS_MPI_DAEMONS " " FLUX_DAEMONS " salloc slurmstepd");
}

static bool is_program(const char *names)
{
    return rs_is_one_of(program_invocation_short_name, names);
}

bool rs_is_launcher(void)
{
    /* `flux broker` starts flux-broker under the name "broker". */
    const int error = errno;
    const char *file = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    errno = error;
    return is_launcher(program_invocation_short_name) ||
           (file && rs_is_one_of(basename(file), FLUX_DAEMONS));
}

bool rs_stays_inert_in(const char *program)
{
    return is_launcher(program) || rs_is_one_of(program, "rankstat");
}

bool rs_launcher_starts_ranks(void)
{
    return is_program(RANK_STARTERS);
}

static bool is_preloaded(void)
{
    const char *preload = getenv("LD_PRELOAD");
    return preload && strstr(preload, "librankstat.so") && !is_program("rankstat");
}

static bool is_disabled(void)
{
    const char *setting = getenv(RS_ENV_DISABLE);
    return setting && *setting && strcmp(setting, "0") != 0;
}

/* Slurm runs a task's prolog and epilog with the task's variables. Newer versions leave the
 * prolog's mark in the task, which during the prolog has yet to start its program. */
static bool is_in_slurm_hook(void)
{
    const char *context = getenv("SLURM_SCRIPT_CONTEXT"), *pid = getenv("SLURM_TASK_PID");
    if (!context || !pid || strcmp(context, "prolog_task") != 0)
        return context && strcmp(context, "epilog_task") == 0;
    const int error = errno;
    struct rs_proc_entry task;
    const bool is_prolog = rs_proc_entry_read((pid_t)strtol(pid, NULL, 10), &task) &&
                           rs_is_one_of(task.name, "slurmstepd");
    errno = error;
    return is_prolog;
}

bool rs_probe_is_wanted(void)
{
    return is_preloaded() && !is_disabled() && !is_in_slurm_hook();
}

static bool has_work(const struct rs_proc_words *words)
{
    /* Options alone, such as --version, name no program, and nor does what follows --help. */
    for (const char *word = words->text; (word = rs_proc_words_next(words, word));) {
        if (*word != '-')
            return !is_program("flux") || rs_is_one_of(word, "run submit");
        if (strcmp(word, "--help") == 0)
            return false;
    }
    return words->length == sizeof words->text - 1;
}

bool rs_launcher_has_work(void)
{
    const int error = errno;
    struct rs_proc_words words;
    rs_proc_words_read(getpid(), &words);
    errno = error;
    return has_work(&words);
}

void rs_put_variable(char *setting)
{
    static char *extended[MAX_VARIABLES + 2];
    const size_t name_size = strcspn(setting, "=") + 1;
    size_t count = 0;
    for (char **old = environ; old && *old; old++)
        if (old == environ + MAX_VARIABLES)
            return;
    for (char **old = environ; old && *old; old++)
        if (strncmp(*old, setting, name_size) != 0)
            extended[count++] = *old;
    if (setting[name_size])
        extended[count++] = setting;
    extended[count] = NULL;
    environ = extended;
}

/* mpirun has srun start its daemons, and the ranks must have mpirun's mark. */
static bool starts_daemons(const struct rs_proc_words *words)
{
    for (const char *word = words->text; (word = rs_proc_words_next(words, word));)
        if (rs_is_one_of(basename(word), RS_MPI_DAEMONS))
            return true;
    return false;
}

/* Hydra's local ranks would then inherit the mark, and the others lack it. */
static bool withholds_variables(const struct rs_proc_words *words)
{
    const char *setting = getenv("HYDRA_ENV");
    for (const char *word = words->text; (word = rs_proc_words_next(words, word));)
        if (*word == '-' &&
            rs_is_one_of(word + strspn(word, "-"), "genvnone genvlist envnone envlist"))
            return true;
    return setting && strcmp(setting, "all") != 0;
}

/* For rs_launch_programs. */
static uint64_t hash_programs(const struct rs_proc_words *words)
{
    char directory[PATH_MAX] = "";
    uint64_t hash = rs_hash(RS_HASH_START, getcwd(directory, sizeof directory) ? directory : "");
    bool has_several = false;
    for (const char *word = words->text; (word = rs_proc_words_next(words, word));) {
        has_several = has_several || rs_is_one_of(word, ": --multi-prog --app -app -configfile");
        hash = rs_hash(hash, word);
    }
    return has_several ? hash : 0;
}

/* Only the launcher can tell all nodes that this is a new start, and what its input is. */
static void mark_launch(void)
{
    static char setting[sizeof RS_ENV_MARK + 64] = RS_ENV_MARK "=";
    struct rs_proc_words words;
    char host[HOST_NAME_MAX + 1] = "";
    rs_proc_words_read(getpid(), &words);
    if (!has_work(&words) || (is_program("srun") && starts_daemons(&words)))
        return;
    gethostname(host, sizeof host);
    const enum rs_launcher_kind kind = is_program("srun")   ? RS_BY_SLURM
                                       : is_program("flux") ? RS_BY_FLUX
                                                            : RS_BY_MPI;
    const uint64_t start =
        rs_hash(RS_HASH_START, host) + ((uint64_t)getpid() << 40) + rs_clock_ns(CLOCK_REALTIME);
    if (kind != RS_BY_MPI || !withholds_variables(&words))
        snprintf(setting, sizeof setting, RS_ENV_MARK "=%c-%" PRIx64 "-%" PRIx64 "-%" PRIx64, kind,
                 start, hash_programs(&words),
                 getenv(RS_ENV_RUN) ? RS_NO_INPUT : rs_input_hash(getpid()));
    rs_put_variable(setting);
}

/* As `run` does, so that the end of a step does not kill the agent before its last record. The
 * hook lies beside the library, and calls the user's own. */
static void set_slurm_epilog(void)
{
    static char setting[PATH_MAX], kept[PATH_MAX];
    const char *preload = getenv("LD_PRELOAD"), *users = getenv("SLURM_TASK_EPILOG");
    const char *name = preload ? strstr(preload, "librankstat.so") : NULL, *folder = name;
    while (name && folder > preload && !strchr(": ", folder[-1]))
        folder--;
    if (!name || *folder != '/' || (users && strstr(users, RS_TASK_EPILOG)))
        return;
    snprintf(setting, sizeof setting, "SLURM_TASK_EPILOG=%.*srankstat/" RS_TASK_EPILOG,
             (int)(name - folder), folder);
    if (access(setting + strlen("SLURM_TASK_EPILOG="), X_OK) != 0 ||
        snprintf(kept, sizeof kept, RS_ENV_USERS_EPILOG "=%s", users ? users : "") >= PATH_MAX)
        return;
    rs_put_variable(kept);
    rs_put_variable(setting);
}

/* For a centre's prolog, since --export=NONE passes on only Slurm's own variables. */
static void pass_on_choices(void)
{
    static char opted_out[] = "SLURM_" RS_ENV_DISABLE "=1", output[PATH_MAX];
    const char *chosen = getenv(RS_ENV_OUTPUT);
    if (is_disabled())
        rs_put_variable(opted_out);
    else if (chosen &&
             snprintf(output, sizeof output, "SLURM_" RS_ENV_OUTPUT "=%s", chosen) < PATH_MAX)
        rs_put_variable(output);
}

__attribute__((constructor)) static void start_launcher(void)
{
    const int error = errno;
    if (rs_launcher_starts_ranks() && rs_probe_is_wanted())
        mark_launch();
    if (is_program("srun") && is_preloaded() && !getenv(RS_ENV_RUN)) {
        pass_on_choices();
        if (!is_disabled())
            set_slurm_epilog();
    }
    errno = error;
}

void rs_identify(struct rs_identity *identity)
{
    const int error = errno;
    rs_launch_identify(identity);
    errno = error;
}

void rs_identify_singleton(struct rs_identity *identity)
{
    const int error = errno;
    *identity = (struct rs_identity){ 0, 1, "" };
    snprintf(identity->launch, RS_LAUNCH_SIZE, RS_SINGLETON_LAUNCH "%d-%" PRIu64, getpid(),
             rs_clock_ns(CLOCK_REALTIME));
    setenv(RS_ENV_SINGLETON, identity->launch, true);
    errno = error;
}
