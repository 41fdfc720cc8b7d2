#include "probe/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/identity.h"
#include "probe/link.h"
#include "probe/spawn.h"
#include "probe/thread.h"

static struct rs_identity identity;
static struct rs_welcome welcome;
static bool waits_for_mpi;         /* preloaded, but not known to be a rank */
static _Atomic pid_t measured_pid; /* a vfork child shares this memory, but not this pid */

void *rs_next_function(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/* A closed pipe on stderr must not end a job that never wrote to it. */
static void say(const char *text)
{
    sigset_t broken_pipe, before;
    if (!*text)
        return;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (write(STDERR_FILENO, text, strnlen(text, RS_NOTICE_SIZE)) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){ 0 });
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct rs_message rs_message_of(enum rs_message_kind kind)
{
    struct rs_message message = { .kind = kind,
                                  .rank = identity.rank,
                                  .world_size = identity.world_size };
    memcpy(message.launch, identity.launch, sizeof message.launch);
    return message;
}

static void explain_failure(int code)
{
    char text[RS_NOTICE_SIZE];
    if (code == EFBIG)
        snprintf(text, sizeof text, "rankstat: not measuring: 'ulimit -f' is too low\n");
    else
        snprintf(text, sizeof text, "rankstat: not measuring: no answer from the agent %s: %s\n",
                 rs_spawn_program(), strerror(code));
    say(text);
}

static void attach(enum rs_arrival arrival)
{
    struct rs_message hello = rs_message_of(RS_MESSAGE_HELLO);
    int cancel_state;
    hello.arrival = arrival;
    hello.children = rs_usage_of(RUSAGE_CHILDREN);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int code = rs_link_hello(&hello, &welcome);
    if (code == 0)
        say(welcome.notice);
    if (code == 0 && welcome.accepted) {
        measured_pid = getpid();
        code = rs_threads_enable(&welcome);
    }
    if (code != 0 && identity.rank <= 0 && arrival != RS_ARRIVAL_FORK)
        explain_failure(code);
    pthread_setcancelstate(cancel_state, NULL);
    if (!rs_threads_enabled())
        return;
    if (arrival == RS_ARRIVAL_LATE)
        rs_threads_adopt_others();
    rs_thread_begin(syscall(SYS_gettid) == getpid() ? RS_ROLE_MAIN : RS_ROLE_PTHREAD,
                    rs_thread_serial());
}

static void in_fork_child(void)
{
    const int error = errno;
    /* What MPI itself forks is its daemon, which outlives the rank. */
    const bool follow = rs_threads_enabled() && !(rs_row && rs_row->mpi.current != 0);
    rs_threads_in_child();
    if (follow)
        attach(RS_ARRIVAL_FORK);
    errno = error;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    pid_t self = getpid();
    if (!atomic_compare_exchange_strong(&measured_pid, &self, 0))
        return;
    const int error = errno;
    struct rs_message goodbye = rs_message_of(RS_MESSAGE_EXIT);
    char notice[RS_NOTICE_SIZE];
    goodbye.exit_status = status & 0xff;
    goodbye.tid = (int32_t)syscall(SYS_gettid);
    goodbye.lost_threads = rs_threads_lost();
    goodbye.own = rs_usage_of(RUSAGE_SELF);
    goodbye.children = rs_usage_of(RUSAGE_CHILDREN);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    rs_threads_at_exit();
    rs_link_goodbye(&goodbye, notice);
    say(notice);
    errno = error;
}

static void *_Atomic next_exit;

/* Shells and the children of fork leave this way, past all exit handlers. */
RS_EXPORT void _exit(int status)
{
    void (*leave)(int) = rs_next_function(&next_exit, "_exit");
    at_exit(status, NULL);
    leave(status);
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
                                       .relative = rs_launcher_starts_ranks() ? getppid() : 0 },
                 NULL);
}

__attribute__((constructor)) void rs_process_start(void)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&started))
        return;
    const int error = errno;
    rs_next_function(&next_exit, "_exit"); /* now, since a signal handler may be the caller */
    if (rs_probe_is_wanted() && rs_is_launcher()) {
        announce_launcher();
    } else if (rs_probe_is_wanted()) {
        /* Registered before the loader's own handler, it runs after every library's destructor. */
        on_exit(at_exit, NULL);
        pthread_atfork(rs_threads_before_fork, rs_threads_in_parent, in_fork_child);
        rs_identify(&identity);
        waits_for_mpi = identity.rank == RS_NO_RANK;
        if (!waits_for_mpi || getenv(RS_ENV_RUN)) {
            rs_link_locate(identity.launch);
            attach(RS_ARRIVAL_START);
        }
    }
    errno = error;
}

void rs_probe_mpi_starting(void)
{
    rs_process_start();
    if (!waits_for_mpi)
        return;
    const int error = errno;
    waits_for_mpi = false;
    rs_identify_singleton(&identity);
    if (!getenv(RS_ENV_RUN)) {
        rs_link_locate(identity.launch);
        attach(RS_ARRIVAL_LATE);
    }
    errno = error;
}

void rs_probe_mpi_started(int rank, int size, const char *library)
{
    if (measured_pid != getpid())
        return;
    const int error = errno;
    if (rank != RS_NO_RANK) {
        identity.rank = rank;
        identity.world_size = size;
    }
    struct rs_message message = rs_message_of(RS_MESSAGE_MPI_STARTED);
    snprintf(message.library, sizeof message.library, "%s", library ? library : "");
    rs_link_send(&message, NULL);
    errno = error;
}

/* AddressSanitizer ends a program in which another library is loaded before it, unless told. */
const char *__asan_default_options(void);
RS_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
