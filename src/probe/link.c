#include "probe/link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "counters/address.h"
#include "probe/spawn.h"

/* The agent's first answer and its last follow writes to a file system that a whole job shares. */
enum { ANSWER_WAIT_MS = 60000, SLICE_MS = 5, SEND_WAIT_MS = 2000, HELLO_ATTEMPTS = 8 };

static struct rs_address address;
static uint64_t idle_ms;

void rs_link_locate(const char *launch)
{
    address = rs_agent_address(launch);
    const char *idle_s = getenv(RS_ENV_IDLE);
    idle_ms = idle_s ? UINT64_C(1000) * (uint32_t)strtoul(idle_s, NULL, 10) : 0;
    rs_spawn_locate();
}

static int close_failed(int fd, int code)
{
    close(fd);
    return -code;
}

/* A descriptor, or minus an errno value. */
static int connect_to_agent(void)
{
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    const struct timeval patience = { .tv_sec = SEND_WAIT_MS / 1000 };
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&address.name, address.size)) != 0)
        return close_failed(fd, errno);
    /* Anyone can take an abstract name. */
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return close_failed(fd, EPERM);
    return fd;
}

/* The open connection, or minus an errno value. */
static int deliver(struct rs_message *message, const struct rs_passed *passed)
{
    message->protocol = RS_PROTOCOL;
    const int fd = connect_to_agent();
    if (fd < 0)
        return fd;
    /* Descriptors in flight count against `ulimit -n` until the agent has taken them. */
    for (int waited_ms = 0; rs_send_with_fds(fd, message, sizeof *message, passed) < 0;
         waited_ms++) {
        if (errno != ETOOMANYREFS || waited_ms == SEND_WAIT_MS)
            return close_failed(fd, errno);
        poll(NULL, 0, 1);
    }
    return fd;
}

/* The answer's size, or minus an errno value. */
static ssize_t ask(struct rs_message *message, void *answer, size_t size, struct rs_passed *passed)
{
    struct pollfd agent = { .fd = deliver(message, NULL), .events = POLLIN };
    if (agent.fd < 0)
        return agent.fd;
    /* Slices are counted, not the clock, which jumps when a job is suspended or a machine emulated.
     */
    const uint64_t wait_ms = ANSWER_WAIT_MS + (message->kind == RS_MESSAGE_HELLO ? idle_ms : 0);
    for (uint64_t waited_ms = 0; waited_ms < wait_ms; waited_ms += SLICE_MS) {
        if (poll(&agent, 1, SLICE_MS) <= 0)
            continue;
        const ssize_t received = rs_receive_with_fds(agent.fd, answer, size, passed);
        if (received < 0)
            return close_failed(agent.fd, errno);
        close(agent.fd);
        return received;
    }
    return close_failed(agent.fd, ETIMEDOUT);
}

/* Whoever binds the name starts the agent, and hands it the socket. */
static int start_agent(void)
{
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return errno;
    if (bind(listener, (const struct sockaddr *)&address.name, address.size) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        const int code = -close_failed(listener, errno);
        return code == EADDRINUSE ? 0 : code;
    }
    const int code = rs_spawn_agent(listener);
    close(listener);
    return code;
}

int rs_link_hello(struct rs_message *hello, struct rs_welcome *welcome)
{
    /* An agent that was just leaving hangs up; the next attempt starts another. */
    for (int attempt = 0; attempt < HELLO_ATTEMPTS; attempt++) {
        const ssize_t size = ask(hello, welcome, sizeof *welcome, NULL);
        if (size == (ssize_t)sizeof *welcome)
            return 0;
        if (size < 0 && size != -ECONNREFUSED && size != -ECONNRESET && size != -EPIPE)
            return (int)-size;
        poll(NULL, 0, attempt * attempt);
        const int code = start_agent();
        if (code != 0)
            return code;
    }
    return ECONNRESET;
}

int rs_link_send(struct rs_message *message, const struct rs_passed *passed)
{
    const int fd = deliver(message, passed);
    if (fd < 0)
        return -fd;
    close(fd);
    return 0;
}

void rs_link_borrow(pid_t tid, struct rs_passed *counters)
{
    char answer;
    if (ask(&(struct rs_message){ .kind = RS_MESSAGE_BORROW, .tid = tid }, &answer, sizeof answer,
            counters) < 0)
        counters->count = 0;
}

void rs_link_goodbye(struct rs_message *message, char notice[RS_NOTICE_SIZE])
{
    const ssize_t size = ask(message, notice, RS_NOTICE_SIZE - 1, NULL);
    notice[size > 0 ? size : 0] = '\0';
}
