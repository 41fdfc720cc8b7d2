/* exec.c - tells the agent of each program that is about to start. The agent names those that it
 * then never hears from, since the probe is not in them. All of this may run in the child of a
 * vfork, so it allocates nothing. */
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "probe/identity.h"
#include "probe/kernel.h"
#include "probe/linking/objects.h"
#include "probe/mailbox.h"
#include "probe/process.h"
#include "probe/sandbox.h"
#include "probe/thread.h"

static void *_Atomic next_execve, *_Atomic next_execv, *_Atomic next_execvp, *_Atomic next_execvpe,
    *_Atomic next_fexecve, *_Atomic next_posix_spawn, *_Atomic next_posix_spawnp;
#define NEXT(name) RS_NEXT(&next_##name, name)

/* In the caller's frame. */
#define ENVIRONMENT_FOR_CHILD(envp)                            \
    __extension__({                                            \
        const size_t size = rs_sandbox_environment_size(envp); \
        rs_sandbox_environment(envp, alloca(size + 1), size);  \
    })

/* Gives whether it was worth telling: what MPI itself starts is no part of the rank. */
static bool announce(pid_t pid, const char *path)
{
    if (!rs_threads_enabled() || rs_syscalls_forbidden || (rs_row && rs_row->mpi.current != 0))
        return false;
    const char *name = basename(path);
    if (pid == 0)
        rs_announce_network();
    if (rs_stays_inert_in(name))
        return false;
    struct rs_message message = rs_message_of(RS_MESSAGE_EXEC);
    message.tid = (int32_t)rs_syscall(SYS_getpid);
    message.relative = pid;
    memcpy(message.program, name, strnlen(name, sizeof message.program - 1));
    rs_post(&message);
    return true;
}

/* The kernel looks first: a path that cannot be read is an error of exec's, and no crash. */
static bool announce_file(const char *path)
{
    return rs_threads_enabled() && rs_syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0 &&
           announce(0, path);
}

static int take_back(bool announced, int result)
{
    if (announced)
        rs_post(&(struct rs_message){ .kind = RS_MESSAGE_EXEC_FAILED,
                                      .tid = (int32_t)rs_syscall(SYS_getpid) });
    return result;
}

RS_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    const bool announced = announce_file(path);
    envp = ENVIRONMENT_FOR_CHILD(envp);
    return take_back(announced, NEXT(execve)(path, argv, envp));
}

RS_EXPORT int execv(const char *path, char *const argv[])
{
    if (rs_sandbox_environment_size(environ) > 0)
        return execve(path, argv, environ);
    const bool announced = announce_file(path);
    return take_back(announced, NEXT(execv)(path, argv));
}

RS_EXPORT int execvp(const char *file, char *const argv[])
{
    if (rs_sandbox_environment_size(environ) > 0)
        return execvpe(file, argv, environ);
    const bool announced = announce(0, file);
    return take_back(announced, NEXT(execvp)(file, argv));
}

RS_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    const bool announced = announce(0, file);
    envp = ENVIRONMENT_FOR_CHILD(envp);
    return take_back(announced, NEXT(execvpe)(file, argv, envp));
}

RS_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    char *const *volatile words = argv; /* declared never NULL, yet that has an errno */
    const bool announced = words && announce(0, words[0] ? words[0] : "");
    envp = ENVIRONMENT_FOR_CHILD(envp);
    return take_back(announced, NEXT(fexecve)(fd, argv, envp));
}

enum list_form { PLAIN, SEARCHED, WITH_ENVIRONMENT };

/* The C library's own list forms do not come by way of the functions above. */
static int exec_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char **words = alloca((count + 1) * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    if (form == WITH_ENVIRONMENT)
        return execve(path, words, va_arg(rest, char **));
    return form == SEARCHED ? execvp(path, words) : execv(path, words);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define EXEC_LIST(name, form, path)                            \
    RS_EXPORT int name(const char *path, const char *arg, ...) \
    {                                                          \
        va_list rest;                                          \
        va_start(rest, arg);                                   \
        const int result = exec_list(form, path, arg, rest);   \
        va_end(rest);                                          \
        return result;                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

EXEC_LIST(execl, PLAIN, path)
EXEC_LIST(execlp, SEARCHED, file)
EXEC_LIST(execle, WITH_ENVIRONMENT, path)

static int spawn(__typeof__(posix_spawn) *start, pid_t *pid, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const argv[], char *const envp[])
{
    /* The C library fills in `pid` before a handler of SIGCHLD can run, which may then clear it. */
    pid_t own;
    pid = pid ? pid : &own;
    envp = ENVIRONMENT_FOR_CHILD(envp);
    if (rs_threads_enabled())
        rs_announce_network();
    const int code = start(pid, path, actions, attributes, argv, envp);
    const pid_t child = code == 0 ? *pid : 0;
    if (child > 0)
        announce(child, path);
    return code;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define SPAWN(function, next)                                                                  \
    RS_EXPORT __typeof__(posix_spawn) function;                                                \
    int function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions, \
                 const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])       \
    {                                                                                          \
        return spawn(next, pid, path, file_actions, attrp, argv, envp);                        \
    }

#ifdef __x86_64__
/* Programs that were linked before glibc 2.15 have a version that gives a script to the shell. */
#define SPAWN_VERSIONS(name)                                         \
    SPAWN(rs_wrap_##name, NEXT(name))                                \
    SPAWN(rs_wrap_old_##name, rs_next_version(#name, "GLIBC_2.2.5")) \
    __asm__(".symver rs_wrap_" #name ", " #name "@@GLIBC_2.15\n"     \
            ".symver rs_wrap_old_" #name ", " #name "@GLIBC_2.2.5");
#else
#define SPAWN_VERSIONS(name) SPAWN(name, NEXT(name))
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

SPAWN_VERSIONS(posix_spawn)
SPAWN_VERSIONS(posix_spawnp)
