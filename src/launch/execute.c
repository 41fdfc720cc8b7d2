#include "launch/execute.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "launch/environment.h"
#include "util/memory.h"

/* What the command is to inherit in place of this process's own arrangements. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    int input;
};

int rs_exec_failure_status(int code)
{
    return code == ENOENT ? 127 : 126;
}

static int take_signals(struct inheritance *before)
{
    static const int taken[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE };
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < RS_COUNT(taken); i++)
        sigaddset(&signals, taken[i]);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &before->on_child);
    sigprocmask(SIG_BLOCK, &signals, &before->mask);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void give_signals_back(const struct inheritance *before)
{
    sigaction(SIGCHLD, &before->on_child, NULL);
    sigprocmask(SIG_SETMASK, &before->mask, NULL);
}

static _Noreturn void become_command(char *const *argv, const struct inheritance *inheritance,
                                     int errors)
{
    if (inheritance->input >= 0)
        dup2(inheritance->input, STDIN_FILENO);
    give_signals_back(inheritance);
    execvp(argv[0], argv);
    const int code = errno;
    _exit(write(errors, &code, sizeof code) > 0 ? rs_exec_failure_status(code) : 1);
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* `child` is 0 once it is gone. */
static void pass_on_signals(int signals, pid_t child, struct rs_execution *execution)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) > 0) {
        const int signal = (int)info.ssi_signo;
        if (signal == SIGCHLD || signal == SIGPIPE)
            continue;
        /* The terminal signals the whole group, and a second Ctrl-C makes mpirun skip its clean-up.
         */
        if (child > 0 && info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != child)
            kill(child, signal);
        if (signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGALRM && !is_ignored(signal))
            execution->stop_signal = signal;
    }
}

static int32_t await_command(pid_t child, int signals, struct rs_replay *replay,
                             struct rs_execution *execution)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        struct pollfd awaited[] = { { .fd = signals, .events = POLLIN },
                                    rs_replay_awaited(replay) };
        poll(awaited, RS_COUNT(awaited), -1);
        pass_on_signals(signals, child, execution);
        if (awaited[1].revents)
            rs_replay_pump(replay);
    }
    pass_on_signals(signals, 0, execution);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool rs_execute(char *const *argv, const char *directory, uint32_t run, struct rs_replay *replay,
                struct rs_execution *out, struct rs_error *err)
{
    struct inheritance inheritance;
    int errors[2] = { -1, -1 };
    if (!rs_replay_begin_run(replay, &inheritance.input, err))
        return false;
    const int signals = take_signals(&inheritance);
    const uint64_t start_ns = rs_now_ns();
    const pid_t child = signals >= 0 && pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        rs_environment_prepare(directory, run);
        become_command(argv, &inheritance, errors[1]);
    }
    if (child < 0)
        rs_error_set(err, false, errno, "cannot start %s", argv[0]);
    rs_perf_close((const int[]){ errors[1], inheritance.input }, 2);
    if (child > 0) {
        *out = (struct rs_execution){ 0 };
        if (read(errors[0], &out->exec_error, sizeof out->exec_error) <= 0)
            out->exec_error = 0;
        out->outcome.exit_status = await_command(child, signals, replay, out);
        out->outcome.wall_ns = rs_now_ns() - start_ns;
    }
    rs_replay_end_run(replay);
    rs_perf_close((const int[]){ errors[0], signals }, 2);
    give_signals_back(&inheritance);
    return child > 0;
}
