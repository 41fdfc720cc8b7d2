#include "probe/sandbox.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/variables.h"
#include "probe/activation.h"
#include "probe/files/slots.h"
#include "probe/filter_count.h"
#include "probe/kernel.h"
#include "probe/linking/objects.h"
#include "probe/probe.h"
#include "probe/seccomp_filter.h"

#define PRELOAD "LD_PRELOAD="

/* What a process that is being measured calls. */
static const uint16_t calls_while_measuring[] = {
    SYS_clock_gettime,
    SYS_faccessat,
    SYS_fstat,
    SYS_futex,
    SYS_getcpu,
    SYS_getpid,
    SYS_getrusage,
    SYS_gettid,
    SYS_mmap,
    SYS_mprotect,
    SYS_mremap,
    SYS_munmap,
    SYS_nanosleep,
    SYS_write,
    SYS_rt_sigprocmask,
    SYS_sched_getaffinity,
    SYS_rt_sigtimedwait,
};

/* What it takes to begin that, to start the agent, to hold counters and to name files. */
static const uint16_t calls_for_sockets[] = {
    SYS_bind,         SYS_close,           SYS_connect,    SYS_fcntl,   SYS_ftruncate,
    SYS_geteuid,      SYS_getppid,         SYS_getsockopt, SYS_ioctl,   SYS_listen,
    SYS_memfd_create, SYS_newfstatat,      SYS_openat,     SYS_prctl,   SYS_prlimit64,
    SYS_read,         SYS_readlinkat,      SYS_recvmsg,    SYS_sendmsg, SYS_socket,
    SYS_uname,        SYS_perf_event_open, SYS_clone,      SYS_dup3,    SYS_execve,
    SYS_setsid,       SYS_wait4,           SYS_getcwd,     SYS_lseek,   SYS_waitid,
    SYS_getpgid,
#ifdef SYS_poll
    SYS_poll,         SYS_readlink,
#else
    SYS_ppoll,
#endif
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static _Atomic bool sockets_forbidden;
static _Atomic bool leaves_programs;

bool rs_sandbox_allows_sockets(void)
{
    return !sockets_forbidden;
}

static bool names_probe(const char *variable)
{
    return rs_has_prefix(variable, PRELOAD) && strstr(variable, "librankstat.so");
}

static void remove_probe(char *variable)
{
    char *end = variable + strlen(PRELOAD);
    for (const char *word = end; *word;) {
        size_t length = strcspn(word, ": ");
        length += word[length] != '\0';
        if (!memmem(word, length, "librankstat.so", strlen("librankstat.so")))
            end = (char *)memmove(end, word, length) + length;
        word += length;
    }
    *end = '\0';
}

/* Programs that start under the filter could be ended for merely finding out about it. */
static void leave_ld_preload(void)
{
    if (atomic_exchange(&leaves_programs, true))
        return;
    /* For system and popen. In place, since Perl frees what it finds in its environment. */
    for (char **variable = environ; variable && *variable; variable++)
        if (names_probe(*variable))
            remove_probe(*variable);
}

static bool is_filter_setting(const char *variable)
{
    return rs_has_prefix(variable, RS_ENV_SAFE_FILTERS "=");
}

size_t rs_sandbox_environment_size(char *const *environment)
{
    const char *setting = rs_safe_filters_setting();
    bool has_setting = !setting;
    size_t count = 0, preloads_size = 0;
    if (!environment || (!setting && !leaves_programs))
        return 0;
    for (; environment[count]; count++) {
        if (names_probe(environment[count]))
            preloads_size += strlen(environment[count]) + 1;
        has_setting = has_setting || strcmp(environment[count], setting) == 0;
    }
    return preloads_size > 0 && (leaves_programs || !has_setting)
               ? (count + 2) * sizeof(char *) + preloads_size
               : 0;
}

char *const *rs_sandbox_environment(char *const *environment, void *room, size_t size)
{
    char *setting = leaves_programs ? NULL : rs_safe_filters_setting();
    char **copy = room, *texts = (char *)room + size;
    if (size == 0)
        return environment;
    for (char *const *variable = environment; *variable; variable++) {
        const size_t text_size = !setting && names_probe(*variable) ? strlen(*variable) + 1 : 0;
        /* Another thread may have added to it. */
        if ((size_t)(texts - (char *)copy) < 3 * sizeof *copy + text_size)
            break;
        texts -= text_size;
        if (text_size > 0)
            remove_probe(*copy++ = memcpy(texts, *variable, text_size));
        else if (!setting || !is_filter_setting(*variable))
            *copy++ = *variable;
    }
    copy[0] = setting;
    copy[1] = NULL;
    return room;
}

static bool harms_any(const struct sock_fprog *filter, const uint16_t *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (rs_filter_may_harm(filter, calls[i]))
            return true;
    return false;
}

/* After the kernel has accepted it, since libseccomp tries bad pointers to learn what works. NULL
 * stands for the strict mode. */
static void note_filter(const struct sock_fprog *filter)
{
    if (!filter || harms_any(filter, calls_while_measuring, COUNT(calls_while_measuring)))
        rs_syscalls_forbidden = true;
    if (rs_syscalls_forbidden)
        rs_forget_all_descriptors();
    if (rs_syscalls_forbidden || harms_any(filter, calls_for_sockets, COUNT(calls_for_sockets))) {
        sockets_forbidden = true;
        leave_ld_preload();
    }
    if (!sockets_forbidden && rs_probe_is_active())
        rs_vouch_for_newest_filter();
}

static void note_prctl(long option, long mode, long filter)
{
    if (option == PR_SET_SECCOMP)
        note_filter(mode == SECCOMP_MODE_FILTER ? rs_pointer((uintptr_t)filter) : NULL);
    else if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
        note_filter(NULL); /* the probe reads that clock, as does the vDSO */
}

enum { MOST_ARGUMENTS = 6 };

static void read_arguments(va_list list, long *arguments)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        arguments[i] = va_arg(list, long);
}

RS_EXPORT int prctl(int option, ...)
{
    static void *_Atomic next;
    long a[MOST_ARGUMENTS];
    va_list list;
    va_start(list, option);
    read_arguments(list, a);
    va_end(list);
    const int result = RS_NEXT(&next, prctl)(option, a[0], a[1], a[2], a[3]);
    if (result == 0)
        note_prctl(option, a[0], a[1]);
    return result;
}

__attribute__((noinline)) static long install_filter(long (*call)(long, ...), long number, long a,
                                                     long b, long c)
{
    const long result = call(number, a, b, c, 0L, 0L, 0L);
    if (result >= 0 && number == SYS_prctl)
        note_prctl((int)a, b, c);
    else if (result >= 0)
        note_filter((int)a == SECCOMP_SET_MODE_FILTER ? rs_pointer((uintptr_t)c) : NULL);
    return result;
}

/* Not variadic, which passes the same way, so that the call can be a jump: some system calls, such
 * as clone, do not return on the stack on which they began. */
RS_EXPORT long rs_wrap_syscall(long number, long a, long b, long c, long d, long e,
                               long f) __asm__("syscall");
long rs_wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    static void *_Atomic next;
    long (*call)(long, ...) = RS_NEXT(&next, syscall);
    if (((int)number == SYS_prctl && ((int)a == PR_SET_SECCOMP || (int)a == PR_SET_TSC)) ||
        ((int)number == SYS_seccomp && (unsigned)a <= SECCOMP_SET_MODE_FILTER))
        return install_filter(call, (int)number, a, b, c);
    if ((int)number == SYS_close)
        rs_forget_descriptor((int)a);
    return call(number, a, b, c, d, e, f);
}

/* Each fails for its arguments, or does nothing that matters. */
static void try_calls(const uint16_t *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (calls[i] == SYS_socket)
            rs_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
        else if (calls[i] == SYS_perf_event_open) /* another tool may wrap it, and read this */
            rs_syscall(SYS_perf_event_open, &(struct perf_event_attr){ 0 }, -1, -1, -1, -1);
        else
            rs_syscall(calls[i], -1, -1, -1, -1, -1, -1);
    }
}

static bool child_survives_calls(void)
{
    const uint64_t all_signals = UINT64_MAX;
    uint64_t before;
    int status = -1;
    /* A blocked SIGSYS kills, whatever handler the program has. The child has no exit signal. */
    rs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &before, sizeof before);
    const long child = rs_syscall(SYS_clone, 0);
    if (child == 0) {
        rs_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
        try_calls(calls_while_measuring, COUNT(calls_while_measuring));
        try_calls(calls_for_sockets, COUNT(calls_for_sockets));
        rs_syscall(SYS_exit_group, 0);
    }
    if (child > 0)
        rs_syscall(SYS_wait4, child, &status, __WCLONE, NULL);
    rs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    return status == 0;
}

static bool passes_trial(void)
{
    /* Valgrind would report each call, and runs only under a filter that allows much. */
    const char *preload = getenv("LD_PRELOAD");
    if (preload && strstr(preload, "/vgpreload_core"))
        return true;
    return rs_may_start_process() && child_survives_calls();
}

void rs_sandbox_check_inherited(void)
{
    static atomic_flag checked = ATOMIC_FLAG_INIT;
    if (sockets_forbidden || atomic_flag_test_and_set(&checked))
        return;
    sockets_forbidden = !rs_inherited_filters_are_safe(passes_trial);
}
