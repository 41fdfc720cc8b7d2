#include "probe/spawn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/protocol.h"

enum { STACK_SIZE = 128 * 1024, MAX_VARIABLES = 8192 };

static char program[PATH_MAX];

void rs_spawn_locate(void)
{
    Dl_info library;
    if (!dladdr(program, &library) || !realpath(library.dli_fname, program))
        return;
    char *name = strrchr(program, '/');
    snprintf(name, sizeof program - (size_t)(name - program), "/%s/rankstat", RS_LIB_TO_BIN);
}

const char *rs_spawn_program(void)
{
    return program;
}

/* What the intermediate process needs, its stack included. */
struct errand {
    int listener;
    int result;
    char *environment[MAX_VARIABLES + 1];
    _Alignas(16) char stack[STACK_SIZE];
};

/* exec turns any exit signal back into SIGCHLD, so the agent cannot be the application's child. It
 * is the orphan of this short-lived process, which ends with no signal. */
static int intermediate(void *argument)
{
    struct errand *errand = argument;
    char command[] = RS_AGENT_COMMAND;
    char *const arguments[] = { program, command, NULL };
    setsid();
    dup2(errand->listener, RS_AGENT_LISTENER_FD);
    fcntl(RS_AGENT_LISTENER_FD, F_SETFD, 0);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
        open("/dev/null", O_RDWR);
    }
    errand->result = posix_spawn(NULL, program, NULL, NULL, arguments, errand->environment);
    return 0;
}

int rs_spawn_agent(int listener)
{
    struct errand *errand =
        mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (errand == MAP_FAILED)
        return errno;
    errand->listener = listener;
    /* The job's other preloaded tools have no business in the agent. */
    for (size_t from = 0, to = 0; environ && environ[from] && to < MAX_VARIABLES; from++)
        if (strncmp(environ[from], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            errand->environment[to++] = environ[from];

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid =
        clone(intermediate, errand->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, errand);
    const int result = pid < 0 ? errno : errand->result;
    if (pid > 0)
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(errand, sizeof *errand);
    return result;
}
