/* link.h - the socket to the agent, for what has to carry descriptors. Each message has a
 * connection of its own, so the program is left holding none. The caller turns cancellation off and
 * keeps errno. All but rs_link_locate is safe in the child of a fork. */
#ifndef RS_PROBE_LINK_H
#define RS_PROBE_LINK_H
#include "wire/passing.h"
#include "wire/protocol.h"

/* Works out which agent this process belongs to. Call it first. */
void rs_link_locate(const char *launch);
/* Whether a process of this node has waited for the agent in vain, and it has not answered since.
 */
bool rs_link_is_stalled(void);
/* The one by which another network namespace reaches the agent. */
bool rs_link_sees_socket_file(void);

/* Starts the agent if there is none. Gives 0, with the node's page as `page_fd` if the process is
 * accepted; ETIMEDOUT if the agent has yet to read the message; or another errno value. */
int rs_link_hello(struct rs_message *hello, int segment_fd, bool waits,
                  struct rs_hello_reply *reply, int *page_fd);
/* Does not wait for the agent to read it. */
void rs_link_send(struct rs_message *message);
/* Sends `given` and receives `taken`, either of which may be NULL. False if no answer came. */
bool rs_link_exchange(struct rs_message *message, const struct rs_passed *given,
                      struct rs_passed *taken);
#endif
