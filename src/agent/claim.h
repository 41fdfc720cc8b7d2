/* claim.h - how launches that are preloaded bare share out the runs of a results directory. The
 * agents of all nodes come to the same answer, each by itself. */
#ifndef RS_AGENT_CLAIM_H
#define RS_AGENT_CLAIM_H
#include <sys/types.h>

#include "agent/run_lock.h"
#include "base/error.h"

#define RS_CLAIMS "/claims"

struct rs_claimant {
    uint64_t work;   /* a hash that is equal for launches that repeat one another */
    uint64_t launch; /* one that is equal for a launch's nodes, and for what it spawns */
    uint64_t job;    /* one of the batch job's key; outside a batch job, `launch` */
    pid_t first;     /* its first process on this node */
    bool is_private; /* other users must not see `work` */
};

/* A launch's hold on its run. Empty when zeroed. */
struct rs_run_claim {
    uint32_t run;
    char *path;
    struct rs_run_lock *lock; /* or NULL; held, and to be released as the launch ends */
};

/* Whether this launch has a run there; and whether any with the same work has. */
bool rs_claim_has_launch(const char *directory, const struct rs_claimant *claimant);
bool rs_claim_has_work(const char *directory, const struct rs_claimant *claimant);
/* When its batch job first launched there, by the file system's clock; or UINT64_MAX. */
uint64_t rs_claim_job_start_ns(const char *directory, const struct rs_claimant *claimant);
/* A launch takes the next run that the plan lacks, or else a repeat. But while one with the same
 * work goes on in the same job, the two are steps of one run, as are all the job's later ones. */
bool rs_claim_run(const char *directory, const struct rs_claimant *claimant,
                  struct rs_run_claim *out, struct rs_error *err);
/* Notes that the run ended well, so that the next launch takes another of the plan. */
void rs_claim_settle(const struct rs_run_claim *claim, uint32_t planned_runs);
void rs_claim_free(struct rs_run_claim *claim);
#endif
