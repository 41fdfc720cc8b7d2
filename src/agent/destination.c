#include "agent/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/procfs.h"
#include "record/stored.h"
#include "schedule/schedule.h"
#include "util/files.h"
#include "util/memory.h"

#define SETTLED_SUFFIX ".of"

enum { MAX_SIBLINGS = 1000 };

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_on(const char *name)
{
    return setting(name) && strcmp(setting(name), "0") != 0;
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
    if (groups)
        rs_strings_split(&request->groups, groups, ",");
    if (!events || rs_request_add_events(request, events, err))
        return true;
    rs_error_locate(err, "RANKSTAT_EVENTS");
    return false;
}

static char *name_job(const char *launch)
{
    static const char *const batch_systems[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };
    for (size_t i = 0; i < RS_COUNT(batch_systems); i++)
        if (setting(batch_systems[i]))
            return rs_strdup(setting(batch_systems[i]));
    return rs_format("%08" PRIx32, (uint32_t)rs_hash(RS_HASH_START, launch));
}

/* A claim is a symbolic link, which is made atomically on any file system, from a command and a
 * run's number to the launch that measures it. */
static char *claim_path(const char *directory, const struct rs_manifest *mine, uint32_t run)
{
    return rs_format("%s/claims/%s.%" PRIu32, directory, mine->fingerprint, run);
}

/* A directory takes the job that made it, and that job's commands when they come again. */
static bool admits(const char *directory, const struct rs_manifest *mine)
{
    struct rs_manifest theirs;
    struct rs_error unreadable;
    if (!rs_manifest_read(directory, &theirs, &unreadable))
        return false;
    char *first_claim = claim_path(directory, mine, 1), target[2];
    const bool same_job = theirs.job && strcmp(theirs.job, mine->job) == 0 && theirs.fingerprint &&
                          strstr(theirs.fingerprint, strchr(mine->fingerprint, '-'));
    const bool admitted = theirs.origin == RS_FROM_PRELOAD &&
                          (same_job || readlink(first_claim, target, sizeof target) >= 0);
    free(first_claim);
    rs_manifest_free(&theirs);
    return admitted;
}

/* Which runs of the plan earlier submissions have measured. Empty when zeroed. */
struct coverage {
    uint64_t planned, count;
    bool *measured;
};

static void note_if_settled(struct coverage *coverage, const char *claim, uint32_t run)
{
    char *mark = rs_format("%s" SETTLED_SUFFIX, claim), text[16] = "";
    uint64_t planned;
    if (readlink(mark, text, sizeof text - 1) > 0 && rs_parse_u64(text, 10, &planned) &&
        planned > 0 && planned <= RS_MAX_RUNS) {
        if (!coverage->measured)
            *coverage = (struct coverage){ planned, 0, rs_alloc(planned, sizeof(bool)) };
        bool *measured = &coverage->measured[(run - 1) % coverage->planned];
        coverage->count += !*measured;
        *measured = true;
    }
    free(mark);
}

/* A run's number says what it counts, so the way back to a run that failed is to skip numbers. */
static bool would_repeat_too_soon(const struct coverage *coverage, uint32_t run)
{
    return coverage->count < coverage->planned && coverage->measured[(run - 1) % coverage->planned];
}

static bool claim_run(const struct rs_manifest *mine, const char *launch,
                      struct rs_destination *destination, struct rs_error *err)
{
    char *name = rs_format("launch %s", launch);
    struct coverage coverage = { 0 };
    bool ok = true;
    for (uint32_t run = 1; ok && !destination->claim; run++) {
        char *path = claim_path(destination->directory, mine, run);
        char holder[2 * RS_LAUNCH_SIZE] = "";
        const char *claimant = would_repeat_too_soon(&coverage, run) ? "skipped" : name;
        if (run > RS_MAX_RUNS)
            ok = rs_fail(err, "%s is full", destination->directory);
        else if (run == 1 && !rs_make_parents(path, err))
            ok = false;
        else if ((symlink(claimant, path) != 0 && errno != EEXIST) ||
                 readlink(path, holder, sizeof holder - 1) < 0)
            ok = rs_fail_errno(err, errno, "cannot write %s", path);
        else if (strcmp(holder, name) == 0)
            destination->claim = rs_strdup(path);
        else
            note_if_settled(&coverage, path, run);
        destination->run = run;
        free(path);
    }
    free(coverage.measured);
    free(name);
    return ok;
}

void rs_destination_settle(const struct rs_destination *destination, const struct rs_record *record)
{
    bool has_rank_zero = false, all_well = true;
    for (const struct rs_rank_record *rank = record->ranks;
         rank < record->ranks + record->rank_count; rank++) {
        has_rank_zero = has_rank_zero || rank->rank == 0;
        all_well = all_well && rank->ending == RS_EXITED && rank->exit_status == 0 &&
                   (rank->mpi_finalized || !rank->mpi_library);
    }
    char *mark = rs_format("%s" SETTLED_SUFFIX, destination->claim);
    char *planned = rs_format("%" PRIu32, record->planned_runs);
    /* Without the mark, a run is at worst measured twice. */
    if (has_rank_zero && all_well)
        (void)!symlink(planned, mark);
    free(planned);
    free(mark);
}

/* Another job's results are left alone: this one's go to NAME.1, NAME.2 and so on. */
static bool enter_directory(const char *wanted, const struct rs_manifest *mine,
                            struct rs_destination *destination, struct rs_error *err)
{
    int length = (int)strlen(wanted);
    while (length > 1 && wanted[length - 1] == '/')
        length--;
    bool ok = true;
    for (int sibling = 0; ok && !destination->directory; sibling++) {
        char *directory =
            sibling ? rs_format("%.*s.%d", length, wanted, sibling) : rs_strdup(wanted);
        if (sibling > MAX_SIBLINGS)
            ok = rs_fail(err, "%s holds other results", wanted);
        else if (!rs_manifest_exists(directory))
            ok = rs_manifest_write(directory, mine, err);
        if (ok && admits(directory, mine))
            destination->directory = realpath(directory, NULL);
        destination->chosen = destination->chosen || sibling > 0;
        free(directory);
    }
    return ok;
}

static bool choose_alone(pid_t first, const char *launch, struct rs_destination *destination,
                         struct rs_error *err)
{
    if (!request_from_environment(&destination->request, err))
        return false;
    struct rs_manifest mine = { .origin = RS_FROM_PRELOAD,
                                .request = destination->request,
                                .job = name_job(launch) };
    rs_process_command(first, &mine.command);
    mine.fingerprint = rs_fingerprint(&mine.command, &mine.request);
    char *program = rs_process_name(first);
    char *name = rs_format("rankstat-%s-%s", program, mine.job);
    rs_make_file_name(name);
    destination->preloaded = true;
    destination->chosen = !setting(RS_ENV_OUTPUT);
    const bool ok = enter_directory(destination->chosen ? name : setting(RS_ENV_OUTPUT), &mine,
                                    destination, err) &&
                    claim_run(&mine, launch, destination, err);
    free(name);
    free(program);
    mine.request = (struct rs_request){ 0 };
    rs_manifest_free(&mine);
    return ok;
}

bool rs_destination_find(pid_t first, const char *launch, struct rs_destination *out,
                         struct rs_error *err)
{
    struct rs_destination destination = { 0 };
    const char *run = getenv(RS_ENV_RUN);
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
    free(destination->claim);
    rs_request_free(&destination->request);
}
