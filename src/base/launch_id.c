#include "base/launch_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input_hash.h"
#include "base/proc_entry.h"
#include "base/text.h"

#define FLUX_LAUNCH "flux-"

/* What a launcher's variables say of the calling process. */
enum membership {
    ABSENT,
    MEMBER,
    BYSTANDER, /* they are there, but are those of an interactive shell or a batch script */
};

const char *rs_launch_variable(const char *name)
{
    char copy[128] = RS_ENV_HOST_PREFIX;
    const char *value = getenv(name);
    return value ? value : getenv(strncat(copy, name, sizeof copy - sizeof RS_ENV_HOST_PREFIX));
}

static const char *variable(const char *name)
{
    const char *value = rs_launch_variable(name);
    return value ? value : "";
}

static int32_t number(const char *name)
{
    const char *text = variable(name);
    char *end;
    const long long value = strtoll(text, &end, 10);
    return *text && !*end && value >= 0 && value < INT32_MAX ? (int32_t)value : RS_NO_RANK;
}

static uint64_t hash_number(uint64_t hash, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return rs_hash(hash, text);
}

/* Empty unless a launcher of this kind made it. */
static const char *mark_of(enum rs_launcher_kind kind)
{
    const char *mark = variable(RS_ENV_MARK);
    return *mark == (char)kind ? mark : "";
}

enum mark_field { MARK_START = 1, MARK_PROGRAMS, MARK_INPUT };

/* 0 if there is no mark. */
static uint64_t mark_field(enum rs_launcher_kind kind, enum mark_field field)
{
    const char *dash = mark_of(kind);
    for (int i = 0; dash && *dash && i < (int)field; i++)
        dash = strchr(dash + 1, '-');
    return dash && *dash ? strtoull(dash + 1, NULL, 16) : 0;
}

/* A mark's other hashes stay out of the launch's name, which anyone may read. */
static uint64_t hash_mark(uint64_t hash, enum rs_launcher_kind kind)
{
    return hash_number(hash, mark_field(kind, MARK_START));
}

static bool read_rank(struct rs_identity *identity, const char *rank, const char *size)
{
    *identity = (struct rs_identity){ number(rank), size ? number(size) : RS_NO_RANK, "" };
    return identity->rank != RS_NO_RANK;
}

static void set_name(struct rs_identity *identity, const char *prefix, uint64_t hash)
{
    snprintf(identity->launch, RS_LAUNCH_SIZE, "%s%016" PRIx64, prefix, hash);
}

static void mark_as_spawned(struct rs_identity *identity, uint64_t world)
{
    /* A program with no launcher starts one to spawn, which knows nothing of its name. */
    if (getenv(RS_ENV_SINGLETON))
        snprintf(identity->launch, RS_LAUNCH_SIZE, "%.64s", variable(RS_ENV_SINGLETON));
    const size_t used = strlen(identity->launch);
    snprintf(identity->launch + used, RS_LAUNCH_SIZE - used, "/%" PRIu64, world);
}

static bool find_ancestor(pid_t pid, const char *names, struct rs_proc_entry *ancestor)
{
    for (bool found = rs_proc_entry_read(pid, ancestor); found && rs_proc_entry_ascend(ancestor);)
        if (rs_is_one_of(ancestor->name, names))
            return true;
    return false;
}

/* A namespace is its mpirun's, and a serial from 1: "prterun-HOST-PID@SERIAL", or in Open MPI 4 a
 * number with 16 bits of each. Pids are reused, so 4's random key or the mark is added. */
static void name_pmix_launch(struct rs_identity *identity)
{
    const char *key = variable("OMPI_MCA_orte_precondition_transports");
    const bool spawned = rs_launch_variable("OMPI_PARENT_PORT");
    char base[256], *end, *at;
    snprintf(base, sizeof base, "%s", variable("PMIX_NAMESPACE"));
    if (!*base && !*key)
        return;
    const uint64_t job = strtoull(base, &end, 10);
    uint64_t serial = 1;
    if (*base && !*end) {
        serial = job & 0xffff;
        snprintf(base, sizeof base, "%" PRIu64, job >> 16);
    } else if ((at = strrchr(base, '@'))) {
        serial = strtoull(at + 1, NULL, 10);
        *at = '\0';
    }
    const uint64_t hash = hash_number(rs_hash(RS_HASH_START, base), spawned ? 1 : serial);
    set_name(identity, "pmix-", *key ? rs_hash(hash, key) : hash_mark(hash, RS_BY_MPI));
    if (spawned)
        mark_as_spawned(identity, serial);
}

static enum membership ask_open_mpi(struct rs_identity *identity)
{
    if (!read_rank(identity, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
        return ABSENT;
    name_pmix_launch(identity);
    return MEMBER;
}

static enum membership ask_pmix(struct rs_identity *identity)
{
    if (rs_starts_with(variable("PMIX_NAMESPACE"), "slurm.pmix.") ||
        !read_rank(identity, "PMIX_RANK", NULL))
        return ABSENT;
    name_pmix_launch(identity);
    return MEMBER;
}

static const char *option_value(const struct rs_proc_words *words, const char *names)
{
    for (const char *word = words->text, *next; (next = rs_proc_words_next(words, word));
         word = next)
        if (rs_is_one_of(word, names))
            return next;
    return "";
}

/* Negative if no MPI launcher says. */
static int32_t ranks_on_other_nodes(void)
{
    const bool open_mpi = rs_launch_variable("OMPI_COMM_WORLD_SIZE");
    const int32_t size = number(open_mpi ? "OMPI_COMM_WORLD_SIZE" : "PMI_SIZE"),
                  local = number(open_mpi ? "OMPI_COMM_WORLD_LOCAL_SIZE" : "MPI_LOCALNRANKS");
    return size > 0 && local > 0 ? size - local : -1;
}

static bool all_ranks_are_local(void)
{
    return ranks_on_other_nodes() == 0;
}

bool rs_launch_has_other_nodes(void)
{
    const int32_t elsewhere = ranks_on_other_nodes();
    return elsewhere >= 0 ? elsewhere > 0
                          : number("SLURM_STEP_NUM_NODES") > 1 || number("FLUX_JOB_NNODES") > 1;
}

/* MPICH gives ranks no job id. With no mark there is only mpiexec's port, which all its proxies
 * name and a later mpiexec may get again, and on its own node the process itself. */
static void name_by_proxy(struct rs_identity *identity, struct rs_proc_entry proxy,
                          const struct rs_proc_words *words)
{
    const char *port = option_value(words, "--control-port --upstream-port");
    uint64_t hash = rs_hash(RS_HASH_START, port);
    if (all_ranks_are_local() && rs_proc_entry_ascend(&proxy))
        hash = hash_number(hash_number(hash, (uint64_t)proxy.pid), proxy.start_ticks);
    if (*port)
        set_name(identity, "hydra-", hash);
}

static enum membership ask_hydra(struct rs_identity *identity)
{
    /* With -pmi-port it sets PMI_ID alone, and any PMI_RANK is an outer launcher's. */
    if (!rs_launch_variable("MPI_LOCALRANKID") ||
        !((rs_launch_variable("PMI_PORT") && read_rank(identity, "PMI_ID", NULL)) ||
          read_rank(identity, "PMI_RANK", "PMI_SIZE")))
        return ABSENT;
    const char *uuid = variable("I_MPI_HYDRA_UUID");
    const bool spawned = number("PMI_SPAWNED") > 0;
    struct rs_proc_entry proxy = { 0 };
    struct rs_proc_words words = { "", 0 };
    if ((spawned || !(*uuid || *mark_of(RS_BY_MPI))) &&
        find_ancestor(getpid(), "hydra_pmi_proxy", &proxy))
        rs_proc_words_read(proxy.pid, &words);
    if (*uuid)
        set_name(identity, "hydra-", rs_hash(RS_HASH_START, uuid));
    else if (*mark_of(RS_BY_MPI))
        set_name(identity, "hydra-", hash_mark(RS_HASH_START, RS_BY_MPI));
    else
        name_by_proxy(identity, proxy, &words);
    /* In a container the proxy is not visible, but the step that it runs in has a name. */
    if (!*identity->launch && number("SLURM_STEP_ID") != RS_NO_RANK)
        set_name(
            identity, "hydra-",
            rs_hash(rs_hash(RS_HASH_START, variable("SLURM_JOB_ID")), variable("SLURM_STEP_ID")));
    const char *group = *uuid ? variable("HYDRA_BSTRAP_PGID") : option_value(&words, "--pgid");
    if (spawned && *identity->launch)
        mark_as_spawned(identity, strtoull(group, NULL, 10));
    return MEMBER;
}

static enum membership ask_by_id(struct rs_identity *identity, const char *prefix, const char *id,
                                 const char *rank, const char *size)
{
    if (!*variable(id) || !read_rank(identity, rank, size))
        return ABSENT;
    set_name(identity, prefix, rs_hash(RS_HASH_START, variable(id)));
    return MEMBER;
}

static enum membership ask_mpirun_rsh(struct rs_identity *identity)
{
    return ask_by_id(identity, "mvapich-", "MPIRUN_ID", "MV2_COMM_WORLD_RANK",
                     "MV2_COMM_WORLD_SIZE");
}

/* Slurm imitates PALS, with "JOB.STEP" for an id, and ALPS. */
static enum membership ask_pals(struct rs_identity *identity)
{
    return rs_launch_variable("SLURM_STEP_ID") && strchr(variable("PALS_APID"), '.')
               ? ABSENT
               : ask_by_id(identity, "pals-", "PALS_APID", "PALS_RANKID", NULL);
}

static enum membership ask_alps(struct rs_identity *identity)
{
    return rs_launch_variable("SLURM_STEP_ID")
               ? ABSENT
               : ask_by_id(identity, "alps-", "ALPS_APP_ID", "ALPS_APP_PE", NULL);
}

/* A job's id is a time since its instance began, and every batch job is an instance of its own. */
static enum membership ask_flux(struct rs_identity *identity)
{
    if (!rs_launch_variable("FLUX_JOB_ID") ||
        !read_rank(identity, "FLUX_TASK_RANK", "FLUX_JOB_SIZE"))
        return ABSENT;
    const uint64_t hash =
        rs_hash(rs_hash(RS_HASH_START, variable("FLUX_JOB_ID")), variable("FLUX_JOB_ID_PATH"));
    set_name(identity, FLUX_LAUNCH, hash_mark(hash, RS_BY_FLUX));
    return MEMBER;
}

static bool find_slurm_task(struct rs_proc_entry *task)
{
    return number("SLURM_TASK_PID") > 0 && rs_proc_entry_read(number("SLURM_TASK_PID"), task);
}

static bool has_operands(pid_t pid)
{
    struct rs_proc_words words;
    rs_proc_words_read(pid, &words);
    for (const char *word = words.text; (word = rs_proc_words_next(&words, word));)
        if (*word != '-')
            return true;
    return false;
}

/* SLURM_PTY_PORT does not tell, since every srun inside such a shell inherits it. Only the first
 * task of a step gets the terminal. */
static bool is_interactive_step(void)
{
    struct rs_proc_entry task = { 0 }, self = { 0 };
    if (!rs_launch_variable("SLURM_PTY_PORT"))
        return false;
    if (find_slurm_task(&task) && rs_proc_is_shell(&task) && !has_operands(task.pid))
        return true;
    rs_proc_entry_read(getpid(), &self);
    return number("SLURM_STEP_NUM_TASKS") <= 1 && (task.has_terminal || self.has_terminal);
}

/* A job that is submitted from within a step inherits that step's variables. */
static bool is_batch_script(void)
{
    struct rs_proc_entry task;
    struct rs_proc_words title;
    if (!find_slurm_task(&task))
        return false;
    rs_proc_words_read(task.parent, &title);
    return rs_starts_with(title.text, "slurmstepd: ") && strstr(title.text, ".batch");
}

static enum membership ask_slurm(struct rs_identity *identity)
{
    if (number("SLURM_STEP_ID") == RS_NO_RANK ||
        !read_rank(identity, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
        return ABSENT;
    /* A job that is requeued keeps its id. */
    const char *restarts = variable("SLURM_RESTART_COUNT");
    snprintf(identity->launch, RS_LAUNCH_SIZE, RS_SLURM_LAUNCH "%s.%s%s%s",
             variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"), *restarts ? "-" : "", restarts);
    return is_interactive_step() || is_batch_script() ? BYSTANDER : MEMBER;
}

static enum membership ask_singleton(struct rs_identity *identity)
{
    *identity = (struct rs_identity){ 0, 1, "" };
    snprintf(identity->launch, RS_LAUNCH_SIZE, "%s", variable(RS_ENV_SINGLETON));
    return *identity->launch ? MEMBER : ABSENT;
}

/* Those that usually run inside the others come first. */
static const struct launcher {
    enum membership (*ask)(struct rs_identity *identity);
    const char *parents; /* the programs whose children its ranks are */
} launchers[] = {
    { ask_hydra, "hydra_pmi_proxy" },
    { ask_open_mpi, "mpirun mpiexec orterun orted prterun prte prted" },
    { ask_mpirun_rsh, "mpispawn" },
    { ask_flux, "flux-shell" },
    { ask_pals, "palsd" },
    { ask_singleton, "" },
    { ask_pmix, "prterun prte prted" },
    { ask_slurm, "slurmstepd" },
    { ask_alps, "apinit" },
};
enum { LAUNCHER_COUNT = sizeof launchers / sizeof *launchers, ENTRY_SIZE = 18 };

static void format_entry(const struct rs_identity *identity, char entry[ENTRY_SIZE])
{
    snprintf(entry, ENTRY_SIZE, "%016" PRIx64 ",", rs_hash(RS_HASH_START, identity->launch));
}

void rs_launch_list_outer(char list[RS_OUTER_LAUNCHES_SIZE])
{
    _Static_assert(LAUNCHER_COUNT * ENTRY_SIZE <= RS_OUTER_LAUNCHES_SIZE, "all must fit");
    struct rs_identity identity;
    *list = '\0';
    for (size_t i = 0; i < LAUNCHER_COUNT; i++)
        if (launchers[i].ask(&identity) != ABSENT && *identity.launch)
            format_entry(&identity, list + strlen(list));
}

static bool is_outer(const struct rs_identity *identity)
{
    char entry[ENTRY_SIZE];
    format_entry(identity, entry);
    return strstr(variable(RS_ENV_OUTER_STEP), entry);
}

/* An inner launcher passes an outer one's variables on, so the nearest ancestor decides. */
static const struct rs_identity *innermost(const struct rs_identity *answers, const size_t *owners,
                                           size_t count)
{
    struct rs_proc_entry ancestor;
    for (bool found = count > 1 && rs_proc_entry_read(getpid(), &ancestor);
         found && rs_proc_entry_ascend(&ancestor);)
        for (size_t i = 0; i < count; i++)
            if (rs_is_one_of(ancestor.name, launchers[owners[i]].parents))
                return &answers[i];
    return &answers[0];
}

/* Of a launcher that is not known, or does not name its launches. */
static bool read_any_rank(struct rs_identity *identity)
{
    return read_rank(identity, "PMI_RANK", "PMI_SIZE") || read_rank(identity, "PMI_ID", NULL) ||
           read_rank(identity, "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE") ||
           read_rank(identity, "FLUX_TASK_RANK", "FLUX_JOB_SIZE") ||
           read_rank(identity, "PALS_RANKID", NULL) || read_rank(identity, "ALPS_APP_PE", NULL) ||
           read_rank(identity, "PMIX_RANK", NULL);
}

bool rs_launch_has_variables(void)
{
    static const char *const names[] = { RS_RANK_VARIABLES, RS_ENV_SINGLETON };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (rs_launch_variable(names[i]))
            return true;
    return false;
}

void rs_launch_identify(struct rs_identity *identity)
{
    struct rs_identity answers[LAUNCHER_COUNT];
    size_t owners[LAUNCHER_COUNT], count = 0;
    bool any_known = false;
    if (!rs_launch_has_variables()) {
        *identity = (struct rs_identity){ RS_NO_RANK, RS_NO_RANK, "" };
        return;
    }
    for (size_t i = 0; i < LAUNCHER_COUNT; i++) {
        const enum membership membership = launchers[i].ask(&answers[count]);
        any_known = any_known || membership != ABSENT;
        if (membership == MEMBER && !is_outer(&answers[count]))
            owners[count++] = i;
    }
    if (count > 0)
        *identity = *innermost(answers, owners, count);
    else if (any_known || !read_any_rank(identity))
        *identity = (struct rs_identity){ RS_NO_RANK, RS_NO_RANK, "" };
}

uint64_t rs_launch_family(const char *launch)
{
    char family[RS_LAUNCH_SIZE];
    snprintf(family, sizeof family, "%.*s", (int)strcspn(launch, "/"), launch);
    return rs_hash(RS_HASH_START, family);
}

bool rs_launch_is_spawned(const char *launch)
{
    return strchr(launch, '/');
}

bool rs_launch_fills_step(const char *launch)
{
    struct rs_proc_entry task;
    /* The kernel cuts the name of hydra_bstrap_proxy short. */
    return rs_starts_with(launch, RS_SLURM_LAUNCH) ||
           (rs_launch_variable("SLURM_STEP_ID") && find_slurm_task(&task) &&
            rs_is_one_of(task.name, RS_MPI_DAEMONS " hydra_bstrap_pr"));
}

static enum rs_launcher_kind kind_of(const char *launch)
{
    return rs_starts_with(launch, RS_SLURM_LAUNCH) ? RS_BY_SLURM
           : rs_starts_with(launch, FLUX_LAUNCH)   ? RS_BY_FLUX
                                                   : RS_BY_MPI;
}

uint64_t rs_launch_programs(const char *launch)
{
    return mark_field(kind_of(launch), MARK_PROGRAMS);
}

uint64_t rs_launch_input(const char *launch, pid_t member)
{
    const enum rs_launcher_kind kind = kind_of(launch);
    if (rs_starts_with(launch, RS_SINGLETON_LAUNCH))
        return rs_input_hash(member);
    if (*mark_of(kind))
        return mark_field(kind, MARK_INPUT);
    /* The probe is not in the launcher. Only its own node could see it, and all must agree. */
    struct rs_proc_entry launcher;
    return kind == RS_BY_MPI && all_ranks_are_local() &&
                   find_ancestor(member, RS_MPI_LAUNCHERS, &launcher)
               ? rs_input_hash(launcher.pid)
               : RS_NO_INPUT;
}
