/* teardown.h - the time that large processes take to die after their last reading. The kernel then
 * frees their memory, and charges that to their parents' children, where it would pass for unseen
 * work. */
#ifndef RS_AGENT_TEARDOWN_H
#define RS_AGENT_TEARDOWN_H
#include <stdint.h>

struct rs_process_table;
struct rs_process;

struct rs_teardown {
    int pidfd; /* wakes the agent at the process's death; or -1 */
    uint64_t rank_serial, start_ns, most_ns;
};

/* At the process's exit. Takes its pidfd, if it is large enough to matter. */
void rs_teardown_watch(struct rs_process_table *table, struct rs_process *process);
/* Adds those that are over to their ranks. */
void rs_teardowns_collect(struct rs_process_table *table);
void rs_teardowns_free(struct rs_process_table *table);
#endif
