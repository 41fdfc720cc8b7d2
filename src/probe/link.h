/* link.h - the probe's way to its agent. All but rs_link_locate is safe in the child of a fork. */
#ifndef RS_LINK_H
#define RS_LINK_H
#include "counters/passing.h"
#include "probe/protocol.h"

/* Works out which agent this process belongs to. Call once, first. */
void rs_link_locate(const char *launch);

/* Starts the agent if there is none. Gives 0 or an errno value. */
int rs_link_hello(struct rs_message *hello, struct rs_welcome *welcome);
/* Does not wait for the agent. Gives 0 or an errno value. */
int rs_link_send(struct rs_message *message, const struct rs_passed *passed);
/* Those of the thread's counters that opened, in order; or none. */
void rs_link_borrow(pid_t tid, struct rs_passed *counters);
/* Waits, bounded, until the agent is done with the process. `notice` gets what it has to say. */
void rs_link_goodbye(struct rs_message *message, char notice[RS_NOTICE_SIZE]);
#endif
