/* A claim is a symbolic link, which is made atomically on any file system. WORK.RUN points to the
 * launch that measures that run, WORK.RUN.of to the plan's length, and launch-LAUNCH to its run.
 * While a launch goes on it locks byte RUN of WORK.going, and steps-JOB points to the run in
 * which two of a job's launches met. job-JOB is as old as a job's first launch. */
#include "agent/claim.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/procfs.h"
#include "base/clock.h"
#include "base/memory.h"
#include "record/record.h"

#define SETTLED_SUFFIX ".of"
#define SKIPPED "skipped"

/* For the agent of a killed launch to learn of that, and to release its lock. */
#define LATEST_RELEASE_NS (250 * RS_NS_PER_MS)
enum { RELEASE_POLL_MS = 10 };

/* A holder is "JOB LAUNCH PID BIRTH", with two hashes of 16 digits and its first process. */
enum { JOB_END = 17, LAUNCH_END = 34, TARGET_SIZE = 64 };

static char *run_path(const char *directory, const struct rs_claimant *claimant, uint32_t run)
{
    return rs_format("%s" RS_CLAIMS "/%016" PRIx64 ".%" PRIu32, directory, claimant->work, run);
}

static char *launch_path(const char *directory, const struct rs_claimant *claimant)
{
    return rs_format("%s" RS_CLAIMS "/launch-%016" PRIx64, directory, claimant->launch);
}

static bool read_target(const char *path, char target[TARGET_SIZE])
{
    const ssize_t length = readlink(path, target, TARGET_SIZE - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A run's number, or a number of runs; 0 if `path` points to none. */
static uint32_t read_number(const char *path)
{
    char text[TARGET_SIZE];
    uint64_t number;
    return read_target(path, text) && rs_parse_u64(text, 10, &number) && number <= RS_MAX_RUNS
               ? (uint32_t)number
               : 0;
}

static void link_number(const char *path, uint32_t number)
{
    char text[TARGET_SIZE];
    snprintf(text, sizeof text, "%" PRIu32, number);
    (void)!symlink(text, path);
}

/* Frees `path`. */
static bool is_link(char *path)
{
    char target[TARGET_SIZE];
    const bool exists = read_target(path, target);
    free(path);
    return exists;
}

bool rs_claim_has_launch(const char *directory, const struct rs_claimant *claimant)
{
    return is_link(launch_path(directory, claimant));
}

bool rs_claim_has_work(const char *directory, const struct rs_claimant *claimant)
{
    return is_link(run_path(directory, claimant, 1));
}

static char *job_path(const char *directory, const struct rs_claimant *claimant)
{
    return rs_format("%s" RS_CLAIMS "/job-%016" PRIx64, directory, claimant->job);
}

uint64_t rs_claim_job_start_ns(const char *directory, const struct rs_claimant *claimant)
{
    struct stat status;
    char *path = job_path(directory, claimant);
    const uint64_t start_ns = lstat(path, &status) == 0 ? rs_ns_of(status.st_mtim) : UINT64_MAX;
    free(path);
    return start_ns;
}

/* Which runs of the plan earlier launches have measured. Empty when zeroed. */
struct coverage {
    uint64_t planned, count;
    bool *measured;
};

static void note_if_settled(struct coverage *coverage, const char *claim, uint32_t run)
{
    char *mark = rs_format("%s" SETTLED_SUFFIX, claim);
    const uint32_t planned = read_number(mark);
    if (planned > 0) {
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

/* Gives the run's holder, which becomes `target` if it had none. The lock comes first, so that
 * whoever sees the link can see the lock. */
static bool offer(const struct rs_run_claim *claim, uint32_t run, const char *path,
                  const char *target, char holder[TARGET_SIZE])
{
    if (read_target(path, holder))
        return true;
    rs_run_lock_set(claim->lock, run, true);
    const bool held = (symlink(target, path) == 0 || errno == EEXIST) && read_target(path, holder);
    const int code = errno;
    if (!held || strcmp(holder, target) != 0 || strcmp(target, SKIPPED) == 0)
        rs_run_lock_set(claim->lock, run, false);
    errno = code;
    return held;
}

/* In a PID namespace of its own, it could have had the caller's number. */
static bool has_live_process(const char *holder, const char *name)
{
    if (strlen(holder) <= LAUNCH_END || strcmp(holder + LAUNCH_END, name + LAUNCH_END) == 0)
        return false;
    char *rest;
    const pid_t pid = (pid_t)strtoul(holder + LAUNCH_END, &rest, 16);
    const uint64_t birth = strtoull(rest, NULL, 16);
    return birth != 0 && rs_process_state(pid).birth == birth;
}

/* A killed launch has no exit to answer, so its lock outlasts it. Unless it can be seen to live,
 * only a lock that stays says that it goes on. */
static bool goes_on(const struct rs_run_claim *claim, uint32_t run, const char *holder,
                    const char *name)
{
    const uint64_t end_ns = rs_now_ns() + LATEST_RELEASE_NS;
    while (rs_run_lock_is_anothers(claim->lock, run)) {
        if (has_live_process(holder, name) || rs_now_ns() >= end_ns)
            return true;
        poll(NULL, 0, RELEASE_POLL_MS);
    }
    return false;
}

/* Which of a job's launches meet is chance once some do, so the rest all join that run. Gives it,
 * or 0 if there is none. `run`, unless 0, is one in which two have just met. */
static uint32_t run_of_steps(const char *directory, const struct rs_claimant *claimant,
                             uint32_t run)
{
    char *path = rs_format("%s" RS_CLAIMS "/steps-%016" PRIx64, directory, claimant->job);
    if (run)
        link_number(path, run);
    const uint32_t chosen = read_number(path);
    free(path);
    return chosen ? chosen : run;
}

/* 0 if it fails. */
static uint32_t take_run(const char *directory, const struct rs_claimant *claimant,
                         const struct rs_run_claim *claim, const char *name, struct rs_error *err)
{
    struct coverage coverage = { 0 };
    uint32_t taken = 0;
    bool ok = true;
    for (uint32_t run = 1; ok && !taken; run++) {
        char *path = run_path(directory, claimant, run), holder[TARGET_SIZE];
        const char *target = would_repeat_too_soon(&coverage, run) ? SKIPPED : name;
        if (run > RS_MAX_RUNS)
            ok = rs_fail(err, "%s is full", directory);
        else if (!offer(claim, run, path, target, holder))
            ok = rs_fail_errno(err, errno, "cannot write in %s" RS_CLAIMS, directory);
        else if (strncmp(holder, name, LAUNCH_END) == 0)
            taken = run;
        else if (strncmp(holder, name, JOB_END) == 0 && goes_on(claim, run, holder, name))
            taken = run_of_steps(directory, claimant, run);
        else
            note_if_settled(&coverage, path, run);
        free(path);
    }
    free(coverage.measured);
    return taken;
}

static bool make_folder(const char *directory, bool is_private, struct rs_error *err)
{
    char *folder = rs_format("%s" RS_CLAIMS, directory);
    const bool made = mkdir(folder, 0777) == 0 || errno == EEXIST ||
                      rs_fail_errno(err, errno, "cannot create %s", folder);
    if (made && is_private)
        chmod(folder, S_IRWXU);
    free(folder);
    return made;
}

static struct rs_run_lock *open_lock(const char *directory, const struct rs_claimant *claimant)
{
    char *path = rs_format("%s" RS_CLAIMS "/%016" PRIx64 ".going", directory, claimant->work);
    struct rs_run_lock *lock = rs_run_lock_open(path);
    free(path);
    return lock;
}

/* Gives the run that this node chose, or 0 if it fails. Another node may have been first. */
static uint32_t choose(const char *directory, const struct rs_claimant *claimant, const char *name,
                       struct rs_run_claim *claim, struct rs_error *err)
{
    const bool is_in_job = claimant->job != claimant->launch;
    const uint32_t run = is_in_job ? run_of_steps(directory, claimant, 0) : 0;
    if (run)
        return run;
    if (is_in_job) {
        char *path = job_path(directory, claimant);
        link_number(path, 0);
        free(path);
        claim->lock = open_lock(directory, claimant);
    }
    return take_run(directory, claimant, claim, name, err);
}

bool rs_claim_run(const char *directory, const struct rs_claimant *claimant,
                  struct rs_run_claim *out, struct rs_error *err)
{
    if (!make_folder(directory, claimant->is_private, err))
        return false;
    char *own = launch_path(directory, claimant), name[TARGET_SIZE];
    snprintf(name, sizeof name, "%016" PRIx64 " %016" PRIx64 " %x %" PRIx64, claimant->job,
             claimant->launch, (unsigned)claimant->first, rs_process_state(claimant->first).birth);
    /* The nodes of one launch may run different commands. The first to choose does so for all, and
     * the others need no lock. */
    struct rs_run_claim claim = { .run = read_number(own) };
    const uint32_t taken = claim.run ? 0 : choose(directory, claimant, name, &claim, err);
    if (taken) {
        link_number(own, taken);
        const uint32_t chosen = read_number(own);
        claim.run = chosen ? chosen : taken;
        if (claim.run != taken)
            rs_run_lock_set(claim.lock, taken, false);
        rs_run_lock_set(claim.lock, claim.run, true);
    }
    free(own);
    if (!claim.run) {
        rs_claim_free(&claim);
        return false;
    }
    claim.path = run_path(directory, claimant, claim.run);
    (void)!symlink(name, claim.path); /* if it only joined: next time, its work may be the first */
    *out = claim;
    return true;
}

void rs_claim_settle(const struct rs_run_claim *claim, uint32_t planned_runs)
{
    /* Without the mark, a run is at worst measured twice. */
    char *mark = rs_format("%s" SETTLED_SUFFIX, claim->path);
    link_number(mark, planned_runs);
    free(mark);
}

void rs_claim_free(struct rs_run_claim *claim)
{
    rs_run_lock_close(claim->lock);
    free(claim->path);
}
