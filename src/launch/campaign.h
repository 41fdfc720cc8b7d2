/* campaign.h - repeats the command until the nodes' plans are complete. */
#ifndef RS_CAMPAIGN_H
#define RS_CAMPAIGN_H
#include "launch/workspace.h"

struct rs_campaign {
    char *const *argv;
    const struct rs_request *request;
    const struct rs_workspace *workspace;
    bool resume;
    uint32_t only_run; /* or 0 for all */
};

struct rs_campaign_end {
    int exit_status; /* of the last run, which is the first that failed */
    bool has_results;
};

/* Tells the user of its progress on stderr. Fails if rankstat, and not the job, is at fault; `end`
 * is set all the same. */
bool rs_campaign_run(const struct rs_campaign *campaign, struct rs_campaign_end *end,
                     struct rs_error *err);
#endif
