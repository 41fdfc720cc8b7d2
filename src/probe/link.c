#include "probe/link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/kernel.h"
#include "probe/mailbox.h"
#include "probe/spawn.h"
#include "probe/timeout.h"
#include "wire/address.h"

/* An agent that was just leaving hangs up, and so does one that cannot run here. */
enum { MOST_STARTS = 2, RETRY_US = 500 };

static struct rs_address address;
static bool is_of_other_host; /* than its agent's */

void rs_link_locate(const char *launch)
{
    address = rs_agent_address(launch);
}

static struct rs_address with_suffix(const char *suffix)
{
    struct rs_address longer = address;
    const size_t length = strnlen(suffix, sizeof longer.name - longer.size);
    memcpy((char *)&longer.name + longer.size, suffix, length);
    longer.size += (socklen_t)length;
    return longer;
}

/* For a process that the node's agent cannot see. False if it has that address already. */
static bool move_to_own_namespace(void)
{
    struct stat space = { 0 };
    char suffix[32];
    rs_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &space, 0);
    snprintf(suffix, sizeof suffix, "-ns%lx", (unsigned long)space.st_ino);
    if (strstr(address.name.sun_path + 1, suffix))
        return false;
    address = with_suffix(suffix);
    return true;
}

/* A socket of this name marks a stall. It is sent to the agent, and so lasts until that reads it.
 */
static struct rs_address stall_mark(void)
{
    return with_suffix("-stalled");
}

bool rs_link_is_stalled(void)
{
    const struct rs_address mark = stall_mark();
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool marked = fd >= 0 && connect(fd, (const struct sockaddr *)&mark.name, mark.size) == 0;
    rs_perf_close(&fd, 1);
    return marked;
}

static void mark_stall(int connection)
{
    const struct rs_address mark = stall_mark();
    const struct rs_passed passed = { { socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) }, 1 };
    if (bind(passed.fds[0], (const struct sockaddr *)&mark.name, mark.size) == 0)
        rs_send_with_fds(connection, "", 1, &passed);
    rs_perf_close(passed.fds, 1);
    rs_note_agent_stalled();
}

static int close_failed(int fd, int code)
{
    close(fd);
    return -code;
}

static bool pause_before_retry(struct rs_timeout *timeout)
{
    if (rs_timeout_expired(timeout))
        return false;
    rs_sleep_us(RETRY_US);
    return true;
}

/* The open connection, or minus an errno value. */
static int deliver_to(const struct rs_address *to, struct rs_message *message,
                      const struct rs_passed *passed, struct rs_timeout *timeout)
{
    message->protocol = RS_PROTOCOL;
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    /* EAGAIN: the backlog is full. */
    while (connect(fd, (const struct sockaddr *)&to->name, to->size) != 0)
        if (errno != EAGAIN || !pause_before_retry(timeout))
            return close_failed(fd, errno);
    /* Anyone can take an abstract name. */
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return close_failed(fd, EPERM);
    /* Descriptors in flight count against `ulimit -n` until the agent has taken them. */
    while (rs_send_with_fds(fd, message, sizeof *message, passed) < 0)
        if (errno != ETOOMANYREFS || !pause_before_retry(timeout))
            return close_failed(fd, errno);
    return fd;
}

static struct rs_address agents_address(void)
{
    return is_of_other_host ? rs_address_for_any_host(&address) : address;
}

static int deliver(struct rs_message *message, const struct rs_passed *passed,
                   struct rs_timeout *timeout)
{
    const struct rs_address to = agents_address();
    message->is_of_other_host = is_of_other_host;
    message->is_in_other_network = false;
    const int fd = deliver_to(&to, message, passed, timeout);
    if (fd != -ECONNREFUSED)
        return fd;
    const struct rs_address file = rs_address_as_file(&to);
    message->is_in_other_network = true;
    const int by_file = deliver_to(&file, message, passed, timeout);
    return by_file >= 0 ? by_file : fd;
}

bool rs_link_sees_socket_file(void)
{
    const struct rs_address to = agents_address(), file = rs_address_as_file(&to);
    return rs_syscall(SYS_faccessat, AT_FDCWD, file.name.sun_path, F_OK) == 0;
}

/* Closes `fd`. Gives 0 or an errno value. */
static int await_answer(int fd, void *answer, size_t size, struct rs_passed *passed,
                        struct rs_timeout *timeout)
{
    for (;;) {
        const ssize_t received = rs_receive_with_fds(fd, answer, size, passed);
        if (received == (ssize_t)size)
            return -close_failed(fd, 0);
        if (received == 0 || (received < 0 && errno != EAGAIN))
            return -close_failed(fd, ECONNRESET);
        /* A shorter message says that the agent is still at work. */
        if (received > 0)
            rs_timeout_restart(timeout);
        if (rs_timeout_expired(timeout)) {
            mark_stall(fd);
            return -close_failed(fd, ETIMEDOUT);
        }
        poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, RS_WAIT_SLICE_MS);
    }
}

/* Whoever binds the name starts the agent, and hands it the socket. */
static int start_agent(void)
{
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return errno;
    /* The kernel lowers the backlog to its own limit; the headers' SOMAXCONN may be 128. */
    if (bind(listener, (const struct sockaddr *)&address.name, address.size) != 0 ||
        listen(listener, INT_MAX) != 0)
        return -close_failed(listener, errno);
    return -close_failed(listener, rs_spawn_agent(listener));
}

static int greet(struct rs_message *hello, int segment_fd, struct rs_hello_reply *reply,
                 int *page_fd, struct rs_timeout *timeout)
{
    struct rs_passed page = { .count = 0 };
    const int fd = deliver(hello, &(struct rs_passed){ { segment_fd }, 1 }, timeout);
    const int code = fd < 0 ? -fd : await_answer(fd, reply, sizeof *reply, &page, timeout);
    *page_fd = page.count > 0 ? page.fds[0] : -1;
    return code;
}

int rs_link_hello(struct rs_message *hello, int segment_fd, bool waits,
                  struct rs_hello_reply *reply, int *page_fd)
{
    struct rs_timeout timeout = rs_timeout_start(waits ? RS_HELLO_TIMEOUT_MS : 0);
    is_of_other_host = false;
    for (int starts = 0, tries = 0;; tries++) {
        int code = greet(hello, segment_fd, reply, page_fd, &timeout);
        /* A second agent would count the work that the first sees in the kernel's totals. */
        if (code == ECONNREFUSED && tries == 0) {
            is_of_other_host = true;
            const int outer = greet(hello, segment_fd, reply, page_fd, &timeout);
            if (outer == ETIMEDOUT || (outer == 0 && !reply->is_for_other_agent))
                return outer;
            is_of_other_host = false;
        }
        if (code == 0 && reply->is_for_other_agent && move_to_own_namespace())
            continue;
        if ((code != ECONNREFUSED && code != ECONNRESET && code != EPIPE) || starts == MOST_STARTS)
            return code;
        code = start_agent();
        starts += code == 0;
        if (code != 0 && (code != EADDRINUSE || !pause_before_retry(&timeout)))
            return code;
    }
}

void rs_link_send(struct rs_message *message)
{
    struct rs_timeout timeout = rs_timeout_start(RS_WAIT_SLICE_MS);
    const int fd = deliver(message, NULL, &timeout);
    rs_perf_close(&fd, 1);
}

bool rs_link_exchange(struct rs_message *message, const struct rs_passed *given,
                      struct rs_passed *taken)
{
    struct rs_timeout timeout = rs_timeout_start(RS_ANSWER_TIMEOUT_MS);
    uint32_t answer;
    const int fd = rs_agent_is_stalled() ? -ETIMEDOUT : deliver(message, given, &timeout);
    return fd >= 0 && await_answer(fd, &answer, sizeof answer, taken, &timeout) == 0;
}
