#include "agent/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/container_listeners.h"
#include "agent/heartbeat.h"
#include "agent/mailbox_reader.h"
#include "agent/node_page.h"
#include "agent/process_arrival.h"
#include "agent/process_threads.h"
#include "agent/procfs.h"
#include "base/clock.h"
#include "base/memory.h"

#define FIRST_HELLO_WAIT_NS (30 * RS_NS_PER_S)
/* For processes with no pidfd, or that cannot wake the agent; and to show progress to those that
 * wait for a record. */
#define POLL_NS (50 * RS_NS_PER_MS)

#define CHURN_BATCH_NS (5 * RS_NS_PER_MS) /* between looks at a stream of short threads */

enum { MAX_BATCH = 64 }; /* connections taken at a time, so that samples are never starved */

struct connection {
    int fd;
    pid_t pid; /* for the agent's system calls; 0 if it is outside the agent's PID namespace */
};

struct server {
    int listener, signals, events, page_fd;
    struct connection *waiting; /* accepted, in order, with their message yet to come */
    size_t waiting_count;
    int *settling; /* connections that wait until every death so far is recorded */
    size_t settling_count;
    struct rs_held_slots held;
    uint64_t held_due_ns;
    bool looks_soon;
    bool has_callers;  /* by the last poll; an accept in vain makes and frees a socket */
    uint64_t asked_ns; /* when /proc was last asked whether processes with no pidfd are alive */
    struct rs_node node;
};

struct packet {
    struct rs_message message;
    struct rs_passed passed;
};

static void add_connection(struct server *server, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
        *RS_PUSH(server->waiting, server->waiting_count) = (struct connection){ fd, peer.pid };
    else
        close(fd);
}

/* False if there is none for now. */
static bool accept_one(struct server *server)
{
    int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    for (int i = 0; fd < 0 && i < RS_CONTAINER_LISTENERS; i++)
        if (rs_container_listener(i) >= 0)
            fd = accept4(rs_container_listener(i), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0)
        add_connection(server, fd);
    return fd >= 0;
}

/* False if nothing has come yet. What is not a message has kind 0. */
static bool receive(int fd, struct packet *packet)
{
    struct rs_message *message = &packet->message;
    ssize_t size = rs_receive_with_fds(fd, message, sizeof *message, &packet->passed);
    /* A sender that left a heartbeat unread is reported first, and its message after that. */
    if (size < 0 && errno == ECONNRESET)
        size = rs_receive_with_fds(fd, message, sizeof *message, &packet->passed);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != (ssize_t)sizeof *message || message->protocol != RS_PROTOCOL)
        *message = (struct rs_message){ 0 };
    rs_message_terminate(message);
    return true;
}

static void set_up(struct server *server, struct connection first, const struct rs_message *hello)
{
    struct rs_heartbeat heartbeat = { server->listener, &server->node.is_idling, .fds = NULL };
    for (size_t i = 0; i < server->waiting_count; i++)
        *RS_PUSH(heartbeat.fds, heartbeat.fd_count) = server->waiting[i].fd;
    *RS_PUSH(heartbeat.fds, heartbeat.fd_count) = first.fd;
    const size_t known = heartbeat.fd_count;
    rs_heartbeat_start(&heartbeat);
    rs_node_set_up(&server->node, rs_pid_in_proc(first.pid), hello->launch, server->events);
    rs_heartbeat_stop(&heartbeat);
    for (size_t i = known; i < heartbeat.fd_count; i++)
        add_connection(server, heartbeat.fds[i]);
    free(heartbeat.fds);
    rs_listen_for_other_hosts();
}

static bool has_hung_up(int fd)
{
    struct pollfd connection = { .fd = fd };
    return poll(&connection, 1, 0) > 0;
}

/* Takes over `segment`. */
static void handle_hello(struct server *server, struct connection from,
                         const struct rs_message *hello, struct rs_segment_map *segment)
{
    struct rs_node *node = &server->node;
    struct rs_hello_reply answer = { .agents_parent = getppid() };
    if (hello->is_of_other_host && !rs_process_table_has_rank_of(&node->process_table, hello))
        from.pid = 0;
    if (!node->set_up && from.pid > 0)
        set_up(server, from, hello);
    const bool waits = !has_hung_up(from.fd);
    answer.is_for_other_agent = from.pid == 0;
    answer.accepted = from.pid > 0 && segment &&
                      rs_process_table_hello(&node->process_table, from.pid, hello,
                                             node->measuring ? segment : NULL, waits) &&
                      node->measuring;
    if (!answer.accepted && segment) {
        segment->mailbox->closed = !answer.is_for_other_agent;
        rs_segment_map_close(segment);
    }
    rs_node_follow_process_table(node);
    if (!waits && !hello->is_of_other_host)
        rs_node_note_stall(node, hello->sent_ns);
    /* Every node has the same to say, so only the one with rank 0 does. */
    if (hello->rank <= 0 && from.pid > 0) {
        memcpy(answer.notice, node->notice, sizeof answer.notice);
        node->notice[0] = '\0';
    }
    const struct rs_passed page = { { server->page_fd }, answer.accepted };
    answer.counters = node->counter_setup.wanted;
    rs_send_with_fds(from.fd, &answer, sizeof answer, &page);
}

/* Answers a thread that borrows its counters, or passes them. Takes over those. */
static void exchange_counters(struct server *server, struct connection from, struct packet *packet)
{
    const uint32_t answer = 0;
    struct rs_process *process =
        rs_process_table_find(&server->node.process_table, rs_pid_in_proc(from.pid));
    struct rs_thread_monitor *monitor =
        process ? rs_process_monitor(process, packet->message.tid) : NULL;
    if (monitor && packet->message.kind == RS_MESSAGE_BORROW) {
        rs_monitor_lend_counters(monitor, from.fd, &answer, sizeof answer);
        return;
    }
    if (monitor) {
        rs_process_take_counters(&server->node.process_table, process, monitor, &packet->passed);
        packet->passed.count = 0;
    }
    send(from.fd, &answer, sizeof answer, MSG_NOSIGNAL);
}

static void handle(struct server *server, struct connection from, struct packet *packet)
{
    struct rs_node *node = &server->node;
    const struct rs_message *message = &packet->message;
    rs_mailboxes_read(node, &server->held); /* what was posted earlier comes first */
    if (message->kind == RS_MESSAGE_HELLO && packet->passed.count == 1) {
        packet->passed.count = 0;
        handle_hello(server, from, message, rs_segment_map_open(packet->passed.fds[0]));
    } else if (message->kind == RS_MESSAGE_BORROW || message->kind == RS_MESSAGE_COUNTERS) {
        exchange_counters(server, from, packet);
    } else if (message->kind == RS_MESSAGE_LAUNCHER &&
               rs_process_table_launcher(&node->process_table, rs_pid_in_proc(from.pid),
                                         rs_pid_in_proc(message->relative)) &&
               node->measuring) {
        rs_record_writer_add_launches(node->writer, node->process_table.launches);
    }
    rs_perf_close(packet->passed.fds, packet->passed.count);
    if (message->kind == RS_MESSAGE_SETTLE)
        *RS_PUSH(server->settling, server->settling_count) = from.fd;
    else
        close(from.fd);
    rs_note_progress();
}

static void handle_waiting(struct server *server)
{
    for (size_t i = 0; i < server->waiting_count;) {
        const struct connection from = server->waiting[i];
        struct packet packet;
        if (!receive(from.fd, &packet)) {
            i++;
            continue;
        }
        memmove(&server->waiting[i], &server->waiting[i + 1],
                (--server->waiting_count - i) * sizeof from);
        handle(server, from, &packet);
    }
}

/* True if more connections may be queued. Taken all at once, they could use up the descriptors. */
static bool handle_batch(struct server *server)
{
    bool more = true;
    for (int i = 0; more && i < MAX_BATCH; i++) {
        more = server->has_callers && accept_one(server);
        handle_waiting(server);
    }
    /* Taken back before each look, so that no news can come between the look and that. */
    rs_node_page_promise_look(false);
    server->looks_soon = rs_mailboxes_read(&server->node, &server->held);
    rs_node_page_promise_look(server->looks_soon);
    return more;
}

static bool has_died(const struct rs_process *process)
{
    if (process->pidfd >= 0)
        return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
    return process->birth == 0 || rs_process_state(process->pid).birth != process->birth;
}

static bool must_be_polled(const struct rs_process *process)
{
    return process->pidfd < 0 || (process->segment && !process->segment->mailbox->wakes_agent);
}

/* Sleeps until `due_ns` or an event. Gives a process that has died unannounced, or 0. */
static pid_t wait_for_event(struct server *server, uint64_t due_ns)
{
    struct rs_process_table *process_table = &server->node.process_table;
    const uint64_t now = rs_now_ns();
    struct pollfd *fds = rs_alloc(process_table->process_count + process_table->teardown_count +
                                      server->waiting_count + RS_CONTAINER_LISTENERS + 4,
                                  sizeof *fds);
    size_t count = 0;
    bool polls = server->held.count > 0, has_dead = false;
    for (size_t i = 0; i < process_table->process_count; i++) {
        fds[count++].fd = process_table->processes[i]->pidfd;
        polls = polls || must_be_polled(process_table->processes[i]);
        has_dead = has_dead || process_table->processes[i]->birth == 0;
    }
    for (size_t i = 0; i < server->waiting_count; i++)
        fds[count++].fd = server->waiting[i].fd;
    for (size_t i = 0; i < process_table->teardown_count; i++)
        fds[count++].fd = process_table->teardowns[i].pidfd;
    const size_t listeners = count;
    fds[count++].fd = server->listener;
    for (int i = 0; i < RS_CONTAINER_LISTENERS; i++)
        fds[count++].fd = rs_container_listener(i);
    fds[count++].fd = server->signals;
    fds[count++].fd = rs_sampling_fd(process_table->sampling);
    fds[count++].fd = server->events;
    for (size_t i = 0; i < count; i++)
        fds[i].events = POLLIN;
    const uint64_t longest_ns = has_dead                            ? 0
                                : server->looks_soon                ? CHURN_BATCH_NS
                                : polls                             ? POLL_NS
                                : process_table->process_count == 0 ? RS_NS_PER_S
                                                                    : FIRST_HELLO_WAIT_NS;
    const uint64_t wait_ns = rs_clamp_ns(due_ns > now ? due_ns - now : 0, 0, longest_ns);
    eventfd_t raised;
    server->has_callers = poll(fds, count, (int)((wait_ns + RS_NS_PER_MS - 1) / RS_NS_PER_MS)) < 0;
    for (size_t i = listeners; i <= listeners + RS_CONTAINER_LISTENERS; i++)
        server->has_callers = server->has_callers || fds[i].revents;
    rs_teardowns_collect(process_table);
    if (fds[count - 1].revents)
        eventfd_read(server->events, &raised);
    if (fds[count - 2].revents)
        rs_sampling_read(process_table->sampling);
    /* Asking /proc about each process at every wake-up would cost too much. */
    const bool asks =
        has_dead || server->settling_count > 0 || rs_now_ns() >= server->asked_ns + POLL_NS;
    server->asked_ns = asks ? rs_now_ns() : server->asked_ns;
    pid_t dead = 0;
    for (size_t i = 0; i < process_table->process_count && !dead; i++)
        if ((fds[i].revents || (fds[i].fd < 0 && asks)) && has_died(process_table->processes[i]))
            dead = process_table->processes[i]->pid;
    server->asked_ns = dead ? 0 : server->asked_ns;
    free(fds);
    return dead;
}

static void reap(struct server *server, pid_t pid)
{
    server->has_callers = true;
    while (handle_batch(server)) /* its last messages come first */
        continue;
    struct rs_process *process = rs_process_table_find(&server->node.process_table, pid);
    if (process && has_died(process)) {
        rs_process_table_reap(&server->node.process_table, process);
        rs_node_follow_process_table(&server->node);
    }
}

/* A batch system signals every process of a job. The agent stays for as long as the ranks do. */
static int block_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool is_needed(struct server *server, uint64_t give_up_ns)
{
    struct rs_node *node = &server->node;
    if (!node->set_up)
        return rs_now_ns() < give_up_ns;
    return node->process_table.process_count > 0 || server->held.count > 0 ||
           server->settling_count > 0 || rs_process_table_has_daemons(&node->process_table);
}

static void serve_once(struct server *server)
{
    struct rs_node *node = &server->node;
    struct signalfd_siginfo signal;
    const uint64_t due_ns = rs_clamp_ns(rs_node_tick(node), 0, server->held_due_ns);
    const bool settles = server->settling_count > 0 && !rs_node_is_writing(node);
    const pid_t dead = wait_for_event(server, settles ? 0 : due_ns);
    rs_note_progress();
    if (read(server->signals, &signal, sizeof signal) > 0)
        rs_node_hurry(node);
    if (settles && !dead) {
        rs_perf_close(server->settling, server->settling_count);
        server->settling_count = 0;
    }
    if (dead)
        reap(server, dead);
    else
        handle_batch(server);
    server->held_due_ns = rs_mailboxes_answer_held(node, &server->held);
}

void rs_serve(int listener)
{
    struct server *server = rs_alloc(1, sizeof *server);
    const uint64_t give_up_ns = rs_now_ns() + FIRST_HELLO_WAIT_NS;
    server->listener = listener;
    server->held_due_ns = UINT64_MAX;
    server->signals = block_signals();
    server->events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    server->page_fd = rs_node_page_open(server->events);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    rs_node_start(&server->node);
    while (server->page_fd >= 0 && is_needed(server, give_up_ns))
        serve_once(server);
    /* Whoever has connected meanwhile starts another agent, and must not wait for the last write.
     */
    rs_container_listeners_close();
    close(listener);
    for (size_t i = 0; i < server->waiting_count; i++)
        close(server->waiting[i].fd);
    rs_node_free(&server->node);
    free(server->held.items);
    free(server->waiting);
    free(server->settling);
    free(server);
}
