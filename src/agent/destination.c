#include "agent/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/batch_job.h"
#include "agent/output_template.h"
#include "agent/procfs.h"
#include "agent/reused_job_id.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/input_hash.h"
#include "base/launch_id.h"
#include "base/memory.h"
#include "hardware/schedule/schedule.h"
#include "record/file_defs.h"
#include "record/job_input.h"
#include "record/secrets.h"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_on(const char *name)
{
    return setting(name) && strcmp(setting(name), "0") != 0;
}

/* These two hold under `run` too, so that a centre's choice does. An option comes first. */
static void take_profile_settings(struct rs_request *request)
{
    if (request->no_profile || request->stacks)
        return;
    request->no_profile = setting(RS_ENV_PROFILE) && !is_on(RS_ENV_PROFILE);
    request->stacks = !request->no_profile && is_on(RS_ENV_STACKS);
}

static char *link_of_process(pid_t pid, const char *name)
{
    char *link = rs_format("/proc/%d/%s", pid, name), target[PATH_MAX] = "";
    (void)!readlink(link, target, sizeof target - 1);
    free(link);
    return rs_strdup(target);
}

static void start_input_search(pid_t first, struct rs_input_search *search)
{
    search->working_directory = link_of_process(first, "cwd");
    rs_process_command(first, &search->words);
    /* The command does not name a program that was found by way of PATH. */
    *RS_PUSH(search->words.items, search->words.count) = link_of_process(first, "exe");
    search->start_unix_ns =
        rs_clock_ns(CLOCK_REALTIME) - rs_process_age_ns(rs_process_state(first).birth);
}

/* Each step of a script has a list of its own. What the script has written is no input. */
static void search_for_run(const char *run, const struct rs_strings *command,
                           struct rs_input_search *search)
{
    const char *attempt = strchr(run, ':');
    search->key = RS_HASH_START;
    for (size_t i = 0; i < search->words.count; i++)
        search->key = rs_hash(search->key, search->words.items[i]);
    for (size_t i = 0; i < command->count; i++)
        rs_strings_add(&search->words, command->items[i]);
    search->start_unix_ns = attempt ? strtoull(attempt + 1, NULL, 16) : 0;
}

static bool follow_run(const char *run, struct rs_destination *destination, struct rs_error *err)
{
    struct rs_manifest manifest;
    const char *directory = setting(RS_ENV_OUTPUT);
    const unsigned long number = strtoul(run, NULL, 10);
    if (!directory || number < 1 || number > RS_MAX_RUNS)
        return rs_fail(err, RS_ENV_RUN " is for 'rankstat run' to set");
    if (!rs_manifest_read(directory, &manifest, err))
        return rs_fail(err, "%s; every node must see the results directory", err->message);
    destination->directory = rs_strdup(directory);
    destination->run = (uint32_t)number;
    destination->request = manifest.request;
    take_profile_settings(&destination->request);
    search_for_run(run, &manifest.command, &destination->inputs);
    manifest.request = (struct rs_request){ 0 };
    rs_manifest_free(&manifest);
    return true;
}

static bool request_from_environment(struct rs_request *request, struct rs_error *err)
{
    const char *events = setting("RANKSTAT_EVENTS"), *groups = setting("RANKSTAT_GROUPS");

    request->vendor_dir = rs_strdup(setting("RANKSTAT_VENDOR_DIR"));
    request->multiplex = is_on("RANKSTAT_MULTIPLEX");
    request->split = is_on("RANKSTAT_SPLIT");
    take_profile_settings(request);
    if (groups)
        rs_strings_split(&request->groups, groups, ",");
    if (!events || rs_request_add_events(request, events, err))
        return true;
    rs_error_locate(err, "RANKSTAT_EVENTS");
    return false;
}

static char *name_job(const char *launch)
{
    return rs_batch_job_id() ? rs_strdup(rs_batch_job_id())
                             : rs_format("%08" PRIx32, (uint32_t)rs_launch_family(launch));
}

void rs_destination_settle(const struct rs_destination *destination, const struct rs_record *record)
{
    const struct rs_rank_record *first = NULL;
    bool all_well = true;
    int32_t ranks = 0;
    for (const struct rs_rank_record *rank = record->ranks;
         rank < record->ranks + record->rank_count; rank++) {
        if (rank->rank <= 0 && !(rank->launch && rs_launch_is_spawned(rank->launch)))
            first = rank;
        ranks += rank->rank >= 0;
        all_well = all_well && rank->ending == RS_EXITED && rank->exit_status == 0 &&
                   (rank->mpi_finalized || !rank->mpi_library);
    }
    if (!first || !all_well)
        return;
    rs_input_files_store(destination->directory, &destination->inputs,
                         rs_tables_find(&first->tables, &rs_file_table), ranks < first->world_size);
    if (destination->preloaded)
        rs_claim_settle(&destination->claim, record->planned_runs);
}

/* A launch that is preloaded bare, as it looks for a directory. */
struct applicant {
    struct rs_manifest manifest;
    struct rs_claimant claimant;
    uint64_t work; /* whatever its input files hold; the claimant's is for one directory */
    struct rs_input_files files;
    const char *launch;
    bool wants_jobs_own; /* the directory is named by the job */
};

static bool is_of_same_job(const struct rs_manifest *theirs, const struct rs_manifest *mine)
{
    return theirs->job_key &&
           (rs_batch_attempt_is_unknown() ? rs_batch_is_attempt_of(theirs->job_key, mine->job_key)
                                          : strcmp(theirs->job_key, mine->job_key) == 0);
}

/* A job that is submitted again stays whole, though its steps give each other new input. */
static void find_work(const char *directory, bool same_job, struct applicant *applicant)
{
    struct rs_claimant *claimant = &applicant->claimant;
    claimant->work = rs_input_files_key(&applicant->files, directory, applicant->work, UINT64_MAX);
    if (claimant->work != applicant->work && !same_job && !rs_claim_has_work(directory, claimant))
        claimant->work = rs_input_files_key(&applicant->files, directory, applicant->work,
                                            rs_claim_job_start_ns(directory, claimant));
}

/* A directory takes the job that made it. Unless it is named by the job, it also takes that job's
 * work when its user submits it again. */
static bool admits(const char *directory, struct applicant *applicant)
{
    const struct rs_manifest *mine = &applicant->manifest;
    struct rs_manifest theirs;
    struct rs_error unreadable;
    if (!rs_manifest_read(directory, &theirs, &unreadable))
        return false;
    const bool same_user = theirs.user && strcmp(theirs.user, mine->user) == 0;
    const bool same_job = is_of_same_job(&theirs, mine);
    const bool same_request =
        theirs.fingerprint && strstr(theirs.fingerprint, strchr(mine->fingerprint, '-'));
    const struct rs_claimant *claimant = &applicant->claimant;
    if (same_user)
        find_work(directory, same_job, applicant);
    const bool admitted =
        theirs.origin == RS_FROM_PRELOAD && same_user &&
        ((same_job && same_request) || rs_claim_has_launch(directory, claimant) ||
         (!applicant->wants_jobs_own && rs_claim_has_work(directory, claimant))) &&
        !rs_job_id_is_reused(directory, claimant, applicant->launch, same_job);
    rs_manifest_free(&theirs);
    return admitted;
}

/* Another user has made it, and its manifest is hidden or still to come. What root has made and
 * left open to view is more likely a wrong RANKSTAT_OUTPUT, which is worth the error. */
static bool is_anothers(const char *directory)
{
    struct stat status;
    return stat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid != geteuid() &&
           (status.st_uid != 0 || access(directory, R_OK | X_OK) != 0 ||
            rs_manifest_exists(directory));
}

static char *sibling_of(const char *wanted, int sibling)
{
    int length = (int)strlen(wanted);
    while (length > 1 && wanted[length - 1] == '/')
        length--;
    return sibling ? rs_format("%.*s.%d", length, wanted, sibling) : rs_strdup(wanted);
}

/* A step that does not know its attempt belongs to the job's latest, so it passes the others by. */
static int first_sibling(const char *wanted, const struct rs_manifest *mine)
{
    int first = 0;
    char *latest_key = NULL;
    bool exists = rs_batch_attempt_is_unknown();
    for (int sibling = 0; exists && sibling <= RS_MAX_SIBLINGS; sibling++) {
        char *directory = sibling_of(wanted, sibling);
        struct rs_manifest theirs;
        struct rs_error unreadable;
        exists = access(directory, F_OK) == 0;
        if (exists && rs_manifest_read(directory, &theirs, &unreadable)) {
            if (is_of_same_job(&theirs, mine) &&
                (!latest_key || strverscmp(theirs.job_key, latest_key) > 0)) {
                free(latest_key);
                latest_key = rs_strdup(theirs.job_key);
                first = strcmp(latest_key, mine->job_key) == 0 ? 0 : sibling;
            }
            rs_manifest_free(&theirs);
        }
        free(directory);
    }
    free(latest_key);
    return first;
}

/* Another job's results are left alone: this one's go to NAME.1, NAME.2 and so on. */
static bool enter_directory(const char *wanted, struct applicant *applicant,
                            struct rs_destination *destination, struct rs_error *err)
{
    bool ok = true;
    for (int sibling = first_sibling(wanted, &applicant->manifest); ok && !destination->directory;
         sibling++) {
        char *directory = sibling_of(wanted, sibling);
        destination->chosen = destination->chosen || sibling > 0;
        bool may_enter = true;
        if (sibling > RS_MAX_SIBLINGS)
            ok = rs_fail(err, "%s holds other results", wanted);
        else if (destination->is_in_shared_tree)
            ok = rs_make_own_folder(directory, &may_enter, err);
        if (ok && may_enter && !rs_manifest_exists(directory))
            ok = rs_manifest_write(directory, &applicant->manifest, err) || is_anothers(directory);
        if (ok && may_enter && admits(directory, applicant))
            destination->directory = realpath(directory, NULL);
        free(directory);
    }
    return ok;
}

/* Where the folder is taken and nothing can be made beside it, the results go inside it, or else
 * where they would with no RANKSTAT_OUTPUT. */
static bool enter_or_fall_back(const char *wanted, const char *own_name,
                               struct applicant *applicant, struct rs_destination *destination,
                               struct rs_error *err)
{
    if (enter_directory(wanted, applicant, destination, err))
        return true;
    if (!destination->chosen || destination->is_in_shared_tree)
        return false;
    struct rs_error later;
    char *inside = rs_format("%s/user-%s", wanted, applicant->manifest.user);
    const bool found = enter_directory(inside, applicant, destination, &later) ||
                       enter_directory(own_name, applicant, destination, &later);
    free(inside);
    return found;
}

static bool find_directory(const char *program, struct applicant *applicant,
                           struct rs_destination *destination, struct rs_error *err)
{
    const char *template = setting(RS_ENV_OUTPUT), *job = applicant->manifest.job;
    char *own_name = rs_format("rankstat-%s-%s", program, job);
    struct rs_output_folder wanted = { 0 };
    rs_make_file_name(own_name);
    bool found = !template || rs_output_folder_find(template, job, program, &wanted, err);
    applicant->wants_jobs_own = !template || wanted.is_named_by_job;
    destination->chosen = !template;
    destination->is_in_shared_tree = wanted.is_in_shared_tree;
    found =
        found && (template ? enter_or_fall_back(wanted.path, own_name, applicant, destination, err)
                           : enter_directory(own_name, applicant, destination, err));
    free(wanted.path);
    free(own_name);
    return found;
}

static void describe_launch(pid_t first, const char *launch, const char *working_directory,
                            struct applicant *applicant)
{
    struct rs_manifest *mine = &applicant->manifest;
    rs_process_command(first, &mine->command);
    const struct rs_job_input input =
        rs_job_input_make(working_directory, rs_launch_input(launch, first), &mine->command);
    rs_mask_command(&mine->command);
    mine->fingerprint = rs_fingerprint(&mine->command, &mine->request);
    mine->job = name_job(launch);
    mine->user = rs_format("%u", geteuid());
    mine->job_key = rs_batch_job_id() ? rs_batch_attempt_key() : rs_strdup(mine->job);
    const uint64_t own = rs_hash(rs_launch_family(launch), mine->job_key);
    const uint64_t job = rs_batch_job_id() ? rs_hash(RS_HASH_START, mine->job_key) : own;
    /* Input that cannot be seen may be any, so such a launch repeats no other. */
    const uint64_t data = input.data == RS_UNKNOWN_INPUT ? own : input.data;
    const uint64_t programs = rs_launch_programs(launch);
    char *work = programs ? rs_format("%s %" PRIx64 " %" PRIx64, strchr(mine->fingerprint, '-'),
                                      programs, data)
                          : rs_format("%s %" PRIx64 " %" PRIx64 " %" PRIx64, mine->fingerprint,
                                      input.directory, input.secrets, data);
    applicant->work = rs_hash(RS_HASH_START, work);
    applicant->claimant = (struct rs_claimant){ applicant->work, own, job, first,
                                                programs || rs_job_input_is_private(&input) };
    free(work);
}

static bool choose_alone(pid_t first, const char *launch, struct rs_destination *destination,
                         struct rs_error *err)
{
    if (!request_from_environment(&destination->request, err))
        return false;
    struct applicant applicant = { .manifest = { .origin = RS_FROM_PRELOAD,
                                                 .request = destination->request },
                                   .files.has_other_nodes = rs_launch_has_other_nodes(),
                                   .launch = launch };
    describe_launch(first, launch, destination->inputs.working_directory, &applicant);
    const struct rs_process_state state = rs_process_state(first);
    char *program = rs_process_name(first, &state);
    destination->preloaded = true;
    bool ok = find_directory(program, &applicant, destination, err);
    /* From the two hashes, the contents of an edited file could be guessed. */
    applicant.claimant.is_private |= applicant.claimant.work != applicant.work;
    ok = ok && rs_claim_run(destination->directory, &applicant.claimant, &destination->claim, err);
    if (ok)
        rs_job_id_note_step(destination->directory, &applicant.claimant, launch);
    destination->run = destination->claim.run;
    /* Outside a batch job, no later launch enters a directory that is named by this one. */
    if (!applicant.wants_jobs_own || rs_batch_job_id())
        destination->inputs.key = applicant.claimant.work;
    free(program);
    rs_input_files_free(&applicant.files);
    applicant.manifest.request = (struct rs_request){ 0 };
    rs_manifest_free(&applicant.manifest);
    return ok;
}

bool rs_destination_find(pid_t first, const char *launch, struct rs_destination *out,
                         struct rs_error *err)
{
    struct rs_destination destination = { 0 };
    const char *run = getenv(RS_ENV_RUN);
    start_input_search(first, &destination.inputs);
    const bool found =
        run ? follow_run(run, &destination, err) : choose_alone(first, launch, &destination, err);
    if (found)
        *out = destination;
    else
        rs_destination_free(&destination);
    return found;
}

void rs_destination_free(struct rs_destination *destination)
{
    free(destination->directory);
    rs_input_search_free(&destination->inputs);
    rs_claim_free(&destination->claim);
    rs_request_free(&destination->request);
}
