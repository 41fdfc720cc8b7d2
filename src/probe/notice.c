#include "probe/notice.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/kernel.h"
#include "probe/linking/libc.h"
#include "wire/protocol.h"

static __typeof__(fstat) *libc_fstat;
static bool had_stream;
static dev_t device;
static ino_t inode;

/* libc's makes the same system call as the loader, which any seccomp filter must allow. Which that
 * is differs between builds. Before glibc 2.33 there is no such function. */
static bool stat_stream(struct stat *status)
{
    if (!libc_fstat || rs_syscalls_forbidden)
        return rs_syscall(SYS_fstat, STDERR_FILENO, status) == 0;
    const int error = errno;
    const bool is_open = libc_fstat(STDERR_FILENO, status) == 0;
    errno = error;
    return is_open;
}

void rs_notice_start(void)
{
    struct stat status = { 0 };
    libc_fstat = __extension__(__typeof__(fstat) *) rs_libc_function("fstat");
    had_stream = stat_stream(&status);
    device = status.st_dev;
    inode = status.st_ino;
}

static uint64_t bit_of(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* A closed pipe, a file at its limit or a background terminal must not end or stop a job that never
 * wrote to it. */
void rs_notice_print(const char *text)
{
    struct stat status = { 0 };
    if (!*text || !had_stream || !stat_stream(&status) || status.st_dev != device ||
        status.st_ino != inode)
        return;
    const uint64_t blocked = bit_of(SIGPIPE) | bit_of(SIGXFSZ) | bit_of(SIGTTOU);
    uint64_t before;
    rs_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof before);
    const long result = rs_syscall(SYS_write, STDERR_FILENO, text, strnlen(text, RS_NOTICE_SIZE));
    const uint64_t raised = bit_of(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    if (result == -EPIPE || result == -EFBIG)
        rs_syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){ 0 }, sizeof raised);
    rs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}
