/* calls.c - the wrappers of the C library's functions for files. All of those take and give only
 * integers and pointers, so one signature serves. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "probe/files/streams.h"
#include "probe/files/timing.h"
#include "probe/kernel.h"
#include "probe/linking/wrappers.h"

/* By the wrapper's first six arguments. */
/* clang-format off */
#define FILE_CALLS(X) \
    X(read, ON(READ, 3)) X(__read_chk, ON(READ, 4)) X(readv, ON(READ, 3)) \
    X(pread, ON(READ, 4)) X(pread64, ON(READ, 4)) \
    X(__pread_chk, ON(READ, 5)) X(__pread64_chk, ON(READ, 5)) \
    X(preadv, ON(READ, 4)) X(preadv64, ON(READ, 4)) \
    X(preadv2, ON(READ, 5)) X(preadv64v2, ON(READ, 5)) \
    X(write, ON(WRITE, 3)) X(writev, ON(WRITE, 3)) \
    X(pwrite, ON(WRITE, 4)) X(pwrite64, ON(WRITE, 4)) \
    X(pwritev, ON(WRITE, 4)) X(pwritev64, ON(WRITE, 4)) \
    X(pwritev2, ON(WRITE, 5)) X(pwritev64v2, ON(WRITE, 5)) \
    X(sendfile, COPY(b, a)) X(sendfile64, COPY(b, a)) X(copy_file_range, COPY(a, c)) \
    X(splice, COPY(a, c)) \
    \
    X(fsync, SYNC(a)) X(fdatasync, SYNC(a)) X(sync_file_range, SYNC(a)) X(syncfs, SYNC(a)) \
    X(sync, sync_all(CALL)) X(msync, c & MS_SYNC ? sync_all(CALL) : make(CALL)) \
    \
    X(open, OPEN(AT_FDCWD, a, b)) X(open64, OPEN(AT_FDCWD, a, b)) \
    X(__open_2, OPEN(AT_FDCWD, a, b)) X(__open64_2, OPEN(AT_FDCWD, a, b)) \
    X(openat, OPEN(a, b, c)) X(openat64, OPEN(a, b, c)) \
    X(__openat_2, OPEN(a, b, c)) X(__openat64_2, OPEN(a, b, c)) \
    X(creat, OPEN(AT_FDCWD, a, 0)) X(creat64, OPEN(AT_FDCWD, a, 0)) \
    X(mkstemp, OPEN(AT_FDCWD, a, 0)) X(mkstemp64, OPEN(AT_FDCWD, a, 0)) \
    X(mkstemps, OPEN(AT_FDCWD, a, 0)) X(mkstemps64, OPEN(AT_FDCWD, a, 0)) \
    X(mkostemp, OPEN(AT_FDCWD, a, b)) X(mkostemp64, OPEN(AT_FDCWD, a, b)) \
    X(mkostemps, OPEN(AT_FDCWD, a, c)) X(mkostemps64, OPEN(AT_FDCWD, a, c)) \
    X(shm_open, OPEN(AT_FDCWD, 0, b)) \
    X(fopen, STREAM(a)) X(fopen64, STREAM(a)) X(freopen, STREAM(a)) X(freopen64, STREAM(a)) \
    X(tmpfile, STREAM(0)) X(tmpfile64, STREAM(0)) \
    X(opendir, open_file(CALL, AT_FDCWD, a, 0, descriptor_of_folder)) \
    \
    X(close, close_file(CALL, (int)a)) \
    X(closedir, close_file(CALL, descriptor_of_folder(a))) \
    X(close_range, close_many(CALL)) X(closefrom, close_many(CALL)) X(pclose, close_many(CALL)) \
    \
    X(fstat, ASK(a)) X(fstat64, ASK(a)) X(__fxstat, ASK(b)) X(__fxstat64, ASK(b)) \
    X(ftruncate, ASK(a)) X(ftruncate64, ASK(a)) X(fallocate, ASK(a)) X(fallocate64, ASK(a)) \
    X(posix_fallocate, ASK(a)) X(posix_fallocate64, ASK(a)) \
    X(fchmod, ASK(a)) X(futimens, ASK(a)) X(flock, ASK(a)) X(lockf, ASK(a)) X(lockf64, ASK(a)) \
    X(readdir, ASK(descriptor_of_folder(a))) X(readdir64, ASK(descriptor_of_folder(a))) \
    X(scandir, PATH(AT_FDCWD, a)) X(scandir64, PATH(AT_FDCWD, a)) \
    X(readlink, PATH(AT_FDCWD, a)) X(readlinkat, PATH(a, b)) \
    X(link, PATH(AT_FDCWD, a)) X(linkat, PATH(a, b)) \
    X(symlink, PATH(AT_FDCWD, b)) X(symlinkat, PATH(b, c)) \
    X(chmod, PATH(AT_FDCWD, a)) X(fchmodat, PATH(a, b)) X(utimensat, PATH(a, b)) \
    X(statfs, PATH(AT_FDCWD, a)) X(statfs64, PATH(AT_FDCWD, a)) \
    X(statvfs, PATH(AT_FDCWD, a)) X(statvfs64, PATH(AT_FDCWD, a)) \
    X(stat, PATH(AT_FDCWD, a)) X(stat64, PATH(AT_FDCWD, a)) \
    X(lstat, PATH(AT_FDCWD, a)) X(lstat64, PATH(AT_FDCWD, a)) \
    X(__xstat, PATH(AT_FDCWD, b)) X(__xstat64, PATH(AT_FDCWD, b)) \
    X(__lxstat, PATH(AT_FDCWD, b)) X(__lxstat64, PATH(AT_FDCWD, b)) \
    X(fstatat, PATH(a, b)) X(fstatat64, PATH(a, b)) X(statx, PATH(a, b)) \
    X(__fxstatat, PATH(b, c)) X(__fxstatat64, PATH(b, c)) \
    X(access, PATH(AT_FDCWD, a)) X(faccessat, PATH(a, b)) \
    X(truncate, PATH(AT_FDCWD, a)) X(truncate64, PATH(AT_FDCWD, a)) \
    X(unlink, PATH(AT_FDCWD, a)) X(unlinkat, PATH(a, b)) X(remove, PATH(AT_FDCWD, a)) \
    X(rename, PATH(AT_FDCWD, a)) X(renameat, PATH(a, b)) X(renameat2, PATH(a, b)) \
    X(mkdir, PATH(AT_FDCWD, a)) X(mkdirat, PATH(a, b)) X(rmdir, PATH(AT_FDCWD, a)) \
    \
    X(longjmp, jump(CALL)) X(_longjmp, jump(CALL)) X(siglongjmp, jump(CALL)) \
    X(__longjmp_chk, jump(CALL))
/* clang-format on */

#define CALL (&(const struct call){ real, { a, b, c, d, e, f } })
/* Passing on only `count` arguments leaves registers free, so that fewer are saved. */
#define ON(use, count)                                                                            \
    transfer(&(const struct call){ real, { a, b, c, (count) > 3 ? d : 0, (count) > 4 ? e : 0 } }, \
             RS_FILE_##use)
#define SYNC(fd) use_descriptor(CALL, (int)(fd), RS_FILE_SYNC)
#define ASK(fd) use_descriptor(CALL, (int)(fd), RS_FILE_METADATA)
#define COPY(from, to) copy(CALL, (int)(from), (int)(to))
#define PATH(folder, path) use_path(CALL, (int)(folder), path)
#define OPEN(folder, path, flags) open_file(CALL, (int)(folder), path, (int)(flags), as_descriptor)
#define STREAM(path) open_file(CALL, AT_FDCWD, path, 0, descriptor_of_new_stream)

struct call {
    long (*function)(long, ...);
    long arguments[6];
};

RS_FILE_INLINE long make(const struct call *call)
{
    const long *given = call->arguments;
    return call->function(given[0], given[1], given[2], given[3], given[4], given[5]);
}

__attribute__((noinline)) static long transfer_on_any(long a, long b, long c, long d, long e,
                                                      long (*real)(long, ...), enum rs_file_use use)
{
    const struct rs_file_call timed = rs_file_call_on((int)a, use);
    const long result = real(a, b, c, d, e);
    rs_file_call_end(timed, use, result);
    return result;
}

/* A file that is known takes a path with no jumps, and few registers to save. */
RS_FILE_INLINE long transfer(const struct call *call, enum rs_file_use use)
{
    const long *given = call->arguments;
    struct rs_thread_row *row = rs_row;
    if (__builtin_expect(row && row->mpi.current == 0, 1)) {
        const uint64_t slot = rs_cached_slot(row, (int)given[0]);
        if (__builtin_expect(slot > RS_OTHER_FILES && slot < RS_FILE_SLOTS, 1)) {
            const struct rs_file_call timed = rs_file_call_begin(row, (uint32_t)slot, use);
            const long result = call->function(given[0], given[1], given[2], given[3], given[4]);
            rs_file_call_end(timed, use, result);
            return result;
        }
    }
    return transfer_on_any(given[0], given[1], given[2], given[3], given[4], call->function, use);
}

static long use_descriptor(const struct call *call, int fd, enum rs_file_use use)
{
    const struct rs_file_call timed = rs_file_call_on(fd, use);
    const long result = make(call);
    rs_file_call_end(timed, use, 0);
    return result;
}

/* Two files have half of the time each. */
static long copy(const struct call *call, int from, int to)
{
    struct rs_file_call reading = rs_file_call_on(from, RS_FILE_READ),
                        writing = rs_file_call_on(to, RS_FILE_WRITE);
    const long result = make(call);
    if (reading.slot < RS_FILE_SLOTS && writing.slot < RS_FILE_SLOTS)
        reading.entered_at = writing.entered_at += (rs_ticks() - writing.entered_at) / 2;
    rs_file_call_end(reading, RS_FILE_READ, result);
    rs_file_call_end(writing, RS_FILE_WRITE, result);
    return result;
}

/* Until it has ended, it is not known whether a call's path can be read. */
static struct rs_file_call begin_on_any_file(enum rs_file_use use)
{
    struct rs_thread_row *row = rs_row;
    return rs_file_call_begin(row,
                              !rs_is_programs_call(row) || rs_syscalls_forbidden ? RS_NOT_A_FILE
                              : row->files.section                               ? RS_OTHER_FILES
                                                   : rs_slot_of_other_files(&row->files),
                              use);
}

static long sync_all(const struct call *call)
{
    const struct rs_file_call timed = begin_on_any_file(RS_FILE_SYNC);
    const long result = make(call);
    rs_file_call_end(timed, RS_FILE_SYNC, 0);
    return result;
}

/* After a call that has failed. */
static bool path_was_read(void)
{
    return errno == ENOENT || errno == EEXIST || errno == ENOTDIR || errno == EISDIR ||
           errno == ENOTEMPTY || errno == EACCES;
}

static uint32_t slot_of_path(struct rs_thread_row *row, int folder, const char *path)
{
    return path && *path ? rs_slot_of_path(row, folder, path) : rs_slot_of_descriptor(row, folder);
}

static long use_path(const struct call *call, int folder, long path)
{
    const struct rs_file_call timed = begin_on_any_file(RS_FILE_METADATA);
    const long result = make(call);
    if (timed.slot >= RS_FILE_SLOTS)
        return result;
    const uint64_t ticks = rs_file_call_stop(timed);
    const uint32_t slot = (int)result >= 0 || path_was_read()
                              ? slot_of_path(timed.row, folder, rs_pointer((uintptr_t)path))
                              : RS_OTHER_FILES;
    if (slot < RS_FILE_SLOTS)
        rs_file_count(rs_sums_of_slot(timed.row, slot), RS_FILE_METADATA, ticks, 0);
    return result;
}

static int as_descriptor(long result)
{
    return (int)result;
}

static int descriptor_of_new_stream(long stream)
{
    const FILE *opened = rs_pointer((uintptr_t)stream);
    if (opened)
        rs_note_stream_opened(opened);
    return opened ? opened->_fileno : -1;
}

static int descriptor_of_folder(long folder)
{
    return folder ? dirfd(rs_pointer((uintptr_t)folder)) : -1;
}

static long open_file(const struct call *call, int folder, long path, int flags,
                      int (*descriptor_of)(long result))
{
    const struct rs_file_call timed = begin_on_any_file(RS_FILE_METADATA);
    const long result = make(call);
    const int fd = descriptor_of(result);
    if (fd >= 0)
        rs_forget_descriptor(fd);
    if (timed.slot >= RS_FILE_SLOTS)
        return result;
    const uint64_t ticks = rs_file_call_stop(timed);
    const uint32_t slot = fd >= 0 ? rs_slot_of_new_descriptor(timed.row, fd)
                          : path_was_read()
                              ? slot_of_path(timed.row, folder, rs_pointer((uintptr_t)path))
                              : RS_OTHER_FILES;
    if (slot >= RS_FILE_SLOTS)
        return result;
    struct rs_file_sums *sums = rs_sums_of_slot(timed.row, slot);
    rs_file_count(sums, RS_FILE_METADATA, ticks, 0);
    sums->opens += fd >= 0;
    sums->sync_opens += fd >= 0 && flags & O_DSYNC;
    return result;
}

static long close_file(const struct call *call, int fd)
{
    const struct rs_file_call timed = rs_file_closing(fd);
    const long result = make(call);
    rs_file_closed(timed, fd);
    return result;
}

static long close_many(const struct call *call)
{
    const long result = make(call);
    rs_forget_all_descriptors();
    return result;
}

/* A signal handler may leave a call, or the search for its slot, for good. */
static long jump(const struct call *call)
{
    if (rs_row) {
        rs_row->files.entered_at = 0;
        rs_row->files.is_changing = false;
    }
    return make(call);
}

/* On Zen 3 a wrapper costs a quarter more at about the same place in its page as libc's function.
 * With this alignment it moves less often, but may still come to lie there. */
#define DEFINITION(name, body)                                                                    \
    __attribute__((aligned(256))) static long wrap_##name(long a, long b, long c, long d, long e, \
                                                          long f);                                \
    RS_FILE_WRAPPER(wrapper_##name, name, wrap_##name);                                           \
    static long wrap_##name(long a, long b, long c, long d, long e, long f)                       \
    {                                                                                             \
        (void)f;                                                                                  \
        long (*real)(long, ...) = __extension__(long (*)(long, ...)) rs_target(&wrapper_##name);  \
        return body;                                                                              \
    }
FILE_CALLS(DEFINITION)
