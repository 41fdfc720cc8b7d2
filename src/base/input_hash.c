#include "base/input_hash.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/proc_entry.h"

/* The wait is enough for `cat` or `echo`, which start together with the command. */
enum { WRITER_WAIT_MS = 20 };

/* A file is read from its start, and its position left alone. */
static uint64_t hash_contents(int fd, bool is_file)
{
    char chunk[4096];
    uint64_t hash = RS_HASH_START;
    off_t done = 0;
    ssize_t size;
    while (done <= RS_LONGEST_HASHED_FILE && (size = is_file ? pread(fd, chunk, sizeof chunk, done)
                                                             : read(fd, chunk, sizeof chunk)) > 0) {
        hash = rs_hash_bytes(hash, chunk, (size_t)size);
        done += size;
    }
    return done > 0 ? hash : RS_NO_INPUT;
}

uint64_t rs_file_hash(int fd, const struct stat *status)
{
    if (status->st_size <= RS_LONGEST_HASHED_FILE)
        return hash_contents(fd, true);
    char facts[64];
    snprintf(facts, sizeof facts, "%ld %ld.%ld", status->st_size, status->st_mtim.tv_sec,
             status->st_mtim.tv_nsec);
    return rs_hash(RS_HASH_START, facts);
}

/* The probe must load on old systems, whose glibc has no function for this. */
static bool describe(int fd, const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, fd, path, status, AT_EMPTY_PATH) == 0;
}

static bool describe_input(pid_t pid, char path[32], struct stat *status)
{
    snprintf(path, 32, "/proc/%d/fd/0", pid);
    return describe(AT_FDCWD, path, status);
}

/* Whether a shell made the pipe, as for `cat input | mpirun`. ssh, srun and CI systems give every
 * command one, which stays open and silent. */
static bool is_pipeline(pid_t pid, const struct stat *pipe)
{
    struct rs_proc_entry process;
    struct stat status;
    char path[32];
    for (bool found = rs_proc_entry_read(pid, &process); found && rs_proc_entry_ascend(&process);)
        if (!describe_input(process.pid, path, &status) || status.st_ino != pipe->st_ino)
            return rs_proc_is_shell(&process);
    return false;
}

static int unread_bytes(int fd)
{
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 ? count : 0;
}

static uint64_t hash_pipe(pid_t pid, int fd, const struct stat *status)
{
    const bool ended = poll(&(struct pollfd){ .fd = fd }, 1, WRITER_WAIT_MS) > 0;
    const int size = unread_bytes(fd);
    /* Another process has been running, and may have read it all. */
    if (size == 0)
        return (!ended || pid != getpid()) && is_pipeline(pid, status) ? RS_UNKNOWN_INPUT
                                                                       : RS_NO_INPUT;
    int copy[2];
    if (!ended || pipe2(copy, O_CLOEXEC | O_NONBLOCK) != 0)
        return RS_UNKNOWN_INPUT;
    fcntl(copy[1], F_SETPIPE_SZ, fcntl(fd, F_GETPIPE_SZ));
    const uint64_t hash = tee(fd, copy[1], (size_t)size, SPLICE_F_NONBLOCK) == size
                              ? hash_contents(copy[0], false)
                              : RS_UNKNOWN_INPUT;
    close(copy[0]);
    close(copy[1]);
    return hash;
}

uint64_t rs_input_hash(pid_t pid)
{
    struct stat status;
    char path[32];
    const bool own = pid == getpid();
    const bool found =
        own ? describe(STDIN_FILENO, "", &status) : describe_input(pid, path, &status);
    if (!found || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
        return RS_NO_INPUT;
    const int fd = own ? STDIN_FILENO : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return RS_UNKNOWN_INPUT;
    const uint64_t hash =
        S_ISREG(status.st_mode) ? rs_file_hash(fd, &status) : hash_pipe(pid, fd, &status);
    if (!own)
        close(fd);
    return hash;
}
