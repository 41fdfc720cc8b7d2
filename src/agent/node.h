/* node.h - the measurement of one run on one node: set-up, sensors and checkpoints. */
#ifndef RS_NODE_H
#define RS_NODE_H
#include "agent/census.h"
#include "agent/destination.h"
#include "agent/sensing.h"
#include "agent/tracing.h"

struct rs_node {
    struct rs_destination destination;
    struct rs_record record;
    struct rs_counting counting;
    struct rs_census census;
    struct rs_uncore uncore;
    struct rs_sensing sensing;
    struct rs_tracing tracing;
    bool set_up, measuring;
    bool had_ranks, was_final, write_failed, hurried;
    uint64_t written_ns, checkpoint_due_ns, rest_until_ns;
    uint64_t idle_start_ns, idle_end_ns;
    uint64_t last_serial;        /* up to which processes have had the idling taken off their age */
    char notice[RS_NOTICE_SIZE]; /* lines that the user has yet to see */
};

void rs_node_start(struct rs_node *node);
/* When the first process arrives. If it fails, the node is not `measuring`, and `notice` says why.
 */
void rs_node_set_up(struct rs_node *node, pid_t first, const char *launch);
/* After each change to the census. Writes the record if that made it final, or no longer final. */
void rs_node_follow_census(struct rs_node *node);
/* Samples and writes what is due. Gives the time at which more will be. */
uint64_t rs_node_tick(struct rs_node *node);
/* The job is being ended, and the agent may be next: from now on it writes every second. */
void rs_node_hurry(struct rs_node *node);
void rs_node_free(struct rs_node *node);
#endif
