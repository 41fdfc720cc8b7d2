/* destination.h - which directory, run and request an agent serves. */
#ifndef RS_AGENT_DESTINATION_H
#define RS_AGENT_DESTINATION_H
#include "agent/claim.h"
#include "record/directory.h"
#include "record/input_files.h"

struct rs_destination {
    char *directory; /* absolute */
    uint32_t run;
    struct rs_request request;
    struct rs_input_search inputs;
    struct rs_run_claim claim; /* preloaded bare */
    bool preloaded;            /* bare, with no `rankstat run` to talk to the user */
    bool chosen;               /* the user did not name this directory, and must be told of it */
    bool is_in_shared_tree;    /* a centre's, whose jobs are measured in silence */
};

/* Under `run`, from its variables and manifest. Preloaded bare, from the user's variables and the
 * job's first process: the agents of all nodes come to the same answer, each by itself. */
bool rs_destination_find(pid_t first, const char *launch, struct rs_destination *out,
                         struct rs_error *err);
/* If the run ended well, notes its input files, and that the next submission takes another run. */
void rs_destination_settle(const struct rs_destination *destination,
                           const struct rs_record *record);
void rs_destination_free(struct rs_destination *destination);
#endif
