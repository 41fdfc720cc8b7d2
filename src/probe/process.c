#include "probe/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/activation.h"
#include "probe/children.h"
#include "probe/descriptor_guard.h"
#include "probe/files/streams.h"
#include "probe/filter_count.h"
#include "probe/identity.h"
#include "probe/kernel.h"
#include "probe/link.h"
#include "probe/linking/objects.h"
#include "probe/mailbox.h"
#include "probe/notice.h"
#include "probe/papi_sets.h"
#include "probe/sandbox.h"
#include "probe/spawn.h"
#include "probe/thread.h"

static struct rs_identity identity = { RS_NO_RANK, RS_NO_RANK, "" };
static struct rs_hello_reply reply;
static bool waits_for_rank;  /* preloaded, but not known to be a rank */
static bool attaches_at_mpi; /* for that reason, or since the agent was stalled at its start */
static _Atomic bool has_tried_to_attach;
static void *_Atomic next_exit;
static int untold_failure; /* an errno value */
static char own_path[RS_REGION_TEXT_SIZE];

struct rs_message rs_message_of(enum rs_message_kind kind)
{
    struct rs_message message = { .kind = kind,
                                  .rank = identity.rank,
                                  .world_size = identity.world_size };
    memcpy(message.launch, identity.launch, sizeof message.launch);
    return message;
}

const char *rs_process_path(void)
{
    return own_path;
}

static void tell_failure(void)
{
    char text[RS_NOTICE_SIZE];
    if (untold_failure == 0 || identity.rank > 0)
        return;
    if (untold_failure == EFBIG)
        snprintf(text, sizeof text, "rankstat: not measuring: 'ulimit -f' is too low\n");
    else
        snprintf(text, sizeof text, "rankstat: not measuring: no answer from the agent %s: %s\n",
                 rs_spawn_program(), strerror(untold_failure));
    rs_notice_print(text);
    untold_failure = 0;
}

/* The standard error of a rank's later programs may be data that a script reads. */
static bool is_first_of_rank(void)
{
    char path[64], text[2048];
    snprintf(path, sizeof path, "/proc/%ld/comm", rs_syscall(SYS_getppid));
    rs_read_file(path, text, sizeof text);
    text[strcspn(text, "\n")] = '\0';
    if (rs_stays_inert_in(text))
        return true;
    snprintf(path, sizeof path, "/proc/%ld/maps", rs_syscall(SYS_getppid));
    FILE *maps = fopen(path, "re");
    bool has_probe = false;
    while (maps && !has_probe && fgets(text, sizeof text, maps))
        has_probe = strstr(text, "/librankstat.so") != NULL;
    if (maps)
        fclose(maps);
    return !has_probe;
}

/* Gives 0 or an errno value. If no answer comes in time, the process goes on to measure what it can
 * by itself, and the agent finds that in the segment later. */
static int say_hello(enum rs_arrival arrival, bool waits)
{
    struct rs_message hello = rs_message_of(RS_MESSAGE_HELLO);
    hello.arrival = arrival;
    hello.tid = (int32_t)rs_syscall(SYS_getpid);
    hello.sent_ns = rs_now_ns();
    hello.children = rs_usage_of(RUSAGE_CHILDREN);
    snprintf(hello.program, sizeof hello.program, "%s", program_invocation_short_name);
    const int segment_fd = rs_segment_create();
    if (segment_fd < 0)
        return -segment_fd;
    int page_fd;
    const int code = rs_link_hello(&hello, segment_fd, waits, &reply, &page_fd);
    close(segment_fd);
    if (code != 0)
        reply =
            (struct rs_hello_reply){ .accepted = code == ETIMEDOUT, .counters.is_unknown = true };
    rs_note_agents_parent(reply.agents_parent);
    if (page_fd >= 0)
        rs_mailbox_connect(page_fd);
    if (!reply.accepted)
        rs_segment_forget();
    return code == ETIMEDOUT ? 0 : code;
}

static void attach(enum rs_arrival arrival)
{
    struct rs_descriptor_guard guard;
    has_tried_to_attach = true;
    if (!rs_descriptor_guard_take(&guard))
        return;
    /* Each message that waits for a stalled agent holds a descriptor, against a limit that the
     * program's own sockets share. So only programs that start MPI leave one. */
    const bool is_stalled = rs_agent_is_stalled() || rs_link_is_stalled();
    attaches_at_mpi = is_stalled && arrival != RS_ARRIVAL_LATE;
    reply.accepted = false;
    reply.notice[0] = '\0';
    const int code = attaches_at_mpi ? 0 : say_hello(arrival, !is_stalled);
    untold_failure = arrival == RS_ARRIVAL_FORK ? 0 : code;
    if (untold_failure != 0 && arrival == RS_ARRIVAL_START && identity.rank <= 0 &&
        is_first_of_rank())
        tell_failure();
    rs_descriptor_guard_release(&guard);
    rs_notice_print(reply.notice);
    if (!reply.accepted)
        return;
    if (!*own_path)
        rs_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own_path, sizeof own_path - 1);
    rs_threads_enable(&reply.counters);
    rs_probe_adopt_thread();
}

static void locate_and_attach(enum rs_arrival arrival)
{
    rs_sandbox_check_inherited();
    if (!rs_sandbox_allows_sockets())
        return;
    rs_link_locate(identity.launch);
    attach(arrival);
}

/* What MPI itself forks is its daemon, which outlives the rank. */
static bool follows_fork(void)
{
    return rs_threads_enabled() && !(rs_row && rs_row->mpi.current != 0);
}

/* In the parent, which may have ended by the time that the child runs. */
static void before_fork(void)
{
    const int error = errno;
    (void)RS_NEXT(&next_exit, _exit); /* or each child would search for it */
    if (follows_fork())
        rs_announce_network();
    errno = error;
}

static void in_fork_child(void)
{
    rs_descriptor_guard_reset_in_child();
    if (!has_tried_to_attach) /* each page that is touched costs the child a fault */
        return;
    const int error = errno;
    const bool follow = follows_fork();
    rs_threads_reset_in_child();
    rs_mailbox_disconnect();
    rs_segment_forget();
    if (follow)
        attach(RS_ARRIVAL_FORK);
    errno = error;
}

static void announce_exit(int status, bool flushes_streams)
{
    if (!rs_threads_enabled())
        return;
    /* With no system call, a process cannot tell whether it is the child of a vfork. */
    if (rs_syscalls_forbidden)
        rs_mailbox->likely_exit_status = 1 + (status & 0xff);
    if (!rs_segment_is_own() || atomic_exchange(&rs_mailbox->is_exiting, true))
        return;
    const int error = errno;
    if (flushes_streams)
        rs_count_buffered_output();
    struct rs_message exit_message = rs_message_of(RS_MESSAGE_EXIT);
    exit_message.exit_status = status & 0xff;
    exit_message.tid = (int32_t)rs_syscall(SYS_gettid);
    exit_message.own = rs_usage_of(RUSAGE_SELF);
    exit_message.children = rs_usage_of(RUSAGE_CHILDREN);
    exit_message.sent_ns = rs_now_ns();
    rs_papi_read_all();
    if (rs_post_and_wait(&exit_message))
        rs_notice_print(rs_mailbox->notice);
    errno = error;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    announce_exit(status, true);
}

/* Shells and the children of fork leave this way, past all exit handlers. */
RS_EXPORT void _exit(int status)
{
    if (has_tried_to_attach)
        announce_exit(status, false);
    RS_NEXT(&next_exit, _exit)(status);
    __builtin_unreachable();
}

RS_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* Lets the agent of a script tell ranks that it could not see from a job that has none. */
static void announce_launcher(void)
{
    if (!getenv(RS_ENV_RUN) || !rs_launcher_has_work())
        return;
    rs_link_locate("");
    rs_link_send(&(struct rs_message){ .kind = RS_MESSAGE_LAUNCHER,
                                       .relative = rs_launcher_starts_ranks() ? getppid() : 0 });
}

__attribute__((constructor)) void rs_process_start(void)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;
    if (!rs_probe_is_active() || atomic_flag_test_and_set(&started))
        return;
    const int error = errno;
    if (rs_is_launcher()) {
        announce_launcher();
    } else {
        /* Registered before the loader's own handler, it runs after every library's destructor. */
        on_exit(at_exit, NULL);
        __register_atfork(before_fork, NULL, in_fork_child, NULL);
        rs_notice_start();
        if (rs_launch_has_variables())
            rs_sandbox_check_inherited();
        if (rs_sandbox_allows_sockets())
            rs_identify(&identity);
        waits_for_rank = identity.rank == RS_NO_RANK;
        attaches_at_mpi = waits_for_rank && !getenv(RS_ENV_RUN);
        if (!attaches_at_mpi)
            locate_and_attach(RS_ARRIVAL_START);
    }
    errno = error;
}

void rs_probe_mpi_starting(void)
{
    rs_process_start();
    const int error = errno;
    rs_sandbox_check_inherited();
    if (waits_for_rank && rs_sandbox_allows_sockets())
        rs_identify_singleton(&identity);
    if (attaches_at_mpi)
        locate_and_attach(RS_ARRIVAL_LATE);
    else if (waits_for_rank) /* its step begins now, and not when MPI_Init is over */
        rs_probe_mpi_started(RS_NO_RANK, RS_NO_RANK, "unknown");
    waits_for_rank = false;
    tell_failure();
    errno = error;
}

void rs_probe_mpi_started(int rank, int size, const char *library)
{
    if (rank == 0)
        rs_tell_of_filters();
    if (!rs_threads_enabled())
        return;
    const int error = errno;
    if (rank != RS_NO_RANK) {
        identity.rank = rank;
        identity.world_size = size;
    }
    struct rs_message message = rs_message_of(RS_MESSAGE_MPI_STARTED);
    snprintf(message.library, sizeof message.library, "%s", library ? library : "");
    rs_post(&message);
    errno = error;
}

void rs_probe_mpi_aborting(void)
{
    const struct rs_message message = rs_message_of(RS_MESSAGE_MPI_ABORT);
    if (rs_threads_enabled())
        rs_post_and_wait(&message);
}
