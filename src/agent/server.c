#include "agent/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/node.h"
#include "agent/procfs.h"
#include "agent/symbols.h"
#include "counters/clock.h"
#include "util/memory.h"

#define FIRST_HELLO_WAIT_NS (30 * RS_NS_PER_S)
#define LIVENESS_POLL_NS (100 * RS_NS_PER_MS) /* where the kernel has no pidfd */

enum { MAX_BATCH = 64 }; /* connections taken at a time, so that samples are never starved */

struct connection {
    int fd;
    pid_t pid;
};

struct server {
    int listener, signals;
    struct connection *waiting; /* accepted, in order, with their message yet to come */
    size_t waiting_count;
    int *settling; /* connections that wait until every death so far is recorded */
    size_t settling_count;
    struct rs_node node;
};

struct packet {
    struct rs_message message;
    struct rs_passed passed;
};

/* False if there is none for now. */
static bool accept_one(struct server *server)
{
    const int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (fd < 0)
        return false;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
        *RS_PUSH(server->waiting, server->waiting_count) = (struct connection){ fd, peer.pid };
    else
        close(fd);
    return true;
}

/* False if nothing has come yet. What is not a message has kind 0. */
static bool receive(int fd, struct packet *packet)
{
    struct rs_message *message = &packet->message;
    const ssize_t size = rs_receive_with_fds(fd, message, sizeof *message, &packet->passed);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != (ssize_t)sizeof *message || message->protocol != RS_PROTOCOL)
        *message = (struct rs_message){ 0 };
    message->launch[sizeof message->launch - 1] = '\0';
    message->program[sizeof message->program - 1] = '\0';
    message->library[sizeof message->library - 1] = '\0';
    return true;
}

static void welcome(struct rs_node *node, struct connection from, const struct rs_message *hello)
{
    struct rs_welcome *answer = &node->counting.welcome;
    if (!node->set_up)
        rs_node_set_up(node, from.pid, hello->launch);
    answer->accepted = rs_census_hello(&node->census, from.pid, hello) && node->measuring;
    rs_node_follow_census(node);
    /* Every node has the same to say, so only the one with rank 0 does. */
    answer->notice[0] = '\0';
    if (hello->rank <= 0) {
        memcpy(answer->notice, node->notice, sizeof answer->notice);
        node->notice[0] = '\0';
    }
    send(from.fd, answer, sizeof *answer, MSG_NOSIGNAL);
}

static void see_off(struct rs_node *node, struct connection from, struct rs_process *process,
                    const struct rs_message *goodbye)
{
    node->notice[0] = '\0';
    rs_census_exit(&node->census, process, goodbye);
    rs_node_follow_census(node);
    send(from.fd, node->notice, strlen(node->notice), MSG_NOSIGNAL);
}

static void lend_counters(struct connection from, const struct rs_process *process, pid_t tid)
{
    struct rs_passed counters = { .count = 0 };
    for (size_t i = 0; i < process->watch_count; i++)
        if (rs_watch_id(process->watches[i]).tid == tid)
            rs_watch_counters(process->watches[i], &counters);
    rs_send_with_fds(from.fd, "", 1, &counters);
}

static void handle(struct rs_node *node, struct connection from, const struct packet *packet)
{
    const struct rs_message *message = &packet->message;
    struct rs_process *process = rs_census_find(&node->census, from.pid);
    if (process && message->kind == RS_MESSAGE_THREAD) {
        rs_census_thread(&node->census, process, packet->passed.fds, packet->passed.count);
        return;
    }
    rs_perf_close(packet->passed.fds, packet->passed.count);
    if (message->kind == RS_MESSAGE_HELLO) {
        welcome(node, from, message);
    } else if (process && message->kind == RS_MESSAGE_BORROW) {
        lend_counters(from, process, message->tid);
    } else if (process && message->kind == RS_MESSAGE_MPI_STARTED) {
        rs_census_mpi_started(&node->census, process, message);
        rs_node_follow_census(node);
    } else if (process && message->kind == RS_MESSAGE_EXIT) {
        see_off(node, from, process, message);
    } else if (message->kind == RS_MESSAGE_EXEC && node->measuring) {
        rs_census_exec(&node->census, from.pid, message);
    } else if (process && message->kind == RS_MESSAGE_EXEC_FAILED) {
        rs_census_exec_failed(process);
    } else if (message->kind == RS_MESSAGE_LAUNCHER) {
        if (rs_census_launcher(&node->census, from.pid, message->relative) && node->measuring)
            rs_launches_write(node->destination.directory, node->record.run, node->census.launches);
    }
}

static void handle_waiting(struct server *server)
{
    size_t kept = 0;
    for (size_t i = 0; i < server->waiting_count; i++) {
        const struct connection from = server->waiting[i];
        struct packet packet;
        if (receive(from.fd, &packet)) {
            handle(&server->node, from, &packet);
            if (packet.message.kind == RS_MESSAGE_SETTLE)
                *RS_PUSH(server->settling, server->settling_count) = from.fd;
            else
                close(from.fd);
        } else {
            server->waiting[kept++] = from;
        }
    }
    server->waiting_count = kept;
}

/* True if more connections may be queued. Taken all at once, they could use up the descriptors. */
static bool handle_batch(struct server *server)
{
    bool more = true;
    for (int i = 0; more && i < MAX_BATCH; i++) {
        more = accept_one(server);
        handle_waiting(server);
    }
    return more;
}

static bool has_died(const struct rs_process *process)
{
    uint64_t birth;
    if (process->pidfd >= 0)
        return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
    return !rs_process_birth(process->pid, &birth) || birth != process->birth;
}

/* Sleeps until `due_ns` or an event. Gives a process that has died unannounced, or 0. */
static pid_t wait_for_event(const struct server *server, uint64_t due_ns)
{
    const struct rs_census *census = &server->node.census;
    const uint64_t now = rs_now_ns();
    struct pollfd *fds = rs_alloc(census->process_count + server->waiting_count + 2, sizeof *fds);
    size_t count = 0;
    for (size_t i = 0; i < census->process_count; i++) {
        fds[count++].fd = census->processes[i]->pidfd;
        if (census->processes[i]->pidfd < 0 && due_ns > now + LIVENESS_POLL_NS)
            due_ns = now + LIVENESS_POLL_NS;
    }
    for (size_t i = 0; i < server->waiting_count; i++)
        fds[count++].fd = server->waiting[i].fd;
    fds[count++].fd = server->listener;
    fds[count++].fd = server->signals;
    for (size_t i = 0; i < count; i++)
        fds[i].events = POLLIN;
    const uint64_t wait_ns = rs_clamp_ns(due_ns > now ? due_ns - now : 0, 0, FIRST_HELLO_WAIT_NS);
    poll(fds, count, (int)((wait_ns + RS_NS_PER_MS - 1) / RS_NS_PER_MS));
    pid_t dead = 0;
    for (size_t i = 0; i < census->process_count && !dead; i++)
        if ((fds[i].revents || fds[i].fd < 0) && has_died(census->processes[i]))
            dead = census->processes[i]->pid;
    free(fds);
    return dead;
}

static void bury(struct server *server, pid_t pid)
{
    while (handle_batch(server)) /* its last messages come first */
        continue;
    struct rs_process *process = rs_census_find(&server->node.census, pid);
    if (process && has_died(process)) {
        rs_census_bury(&server->node.census, process);
        rs_node_follow_census(&server->node);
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

void rs_serve(int listener)
{
    struct server *server = rs_alloc(1, sizeof *server);
    struct rs_node *node = &server->node;
    const uint64_t give_up_ns = rs_now_ns() + FIRST_HELLO_WAIT_NS;
    server->listener = listener;
    server->signals = block_signals();
    fcntl(listener, F_SETFL, O_NONBLOCK);
    rs_node_start(node);
    while (node->set_up ? node->census.process_count > 0 : rs_now_ns() < give_up_ns) {
        struct signalfd_siginfo signal;
        const uint64_t due_ns = rs_node_tick(node);
        const pid_t dead = wait_for_event(server, server->settling_count > 0 ? 0 : due_ns);
        if (read(server->signals, &signal, sizeof signal) > 0)
            rs_node_hurry(node);
        if (dead) {
            bury(server, dead);
            continue;
        }
        rs_perf_close(server->settling, server->settling_count);
        server->settling_count = 0;
        handle_batch(server);
    }
    close(listener);
    rs_node_free(node);
    rs_forget_symbols();
    free(server->waiting);
    free(server->settling);
    free(server);
}
