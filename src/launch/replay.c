#include "launch/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 65536 };
/* An endless source must not fill the memory. */
#define MOST_RECORDED ((off_t)1 << 30)

bool rs_replay_open(struct rs_replay *replay, bool may_repeat, struct rs_error *err)
{
    struct stat input;
    *replay = (struct rs_replay){ .file_start = -1, .spool = -1, .to_command = -1 };
    if (fstat(STDIN_FILENO, &input) != 0)
        return true;
    if (S_ISREG(input.st_mode))
        replay->file_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (!may_repeat || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        return true;
    replay->spool = memfd_create("input", MFD_CLOEXEC);
    return replay->spool >= 0 || rs_fail_errno(err, errno, "cannot record the standard input");
}

void rs_replay_close(struct rs_replay *replay)
{
    if (replay->spool >= 0)
        close(replay->spool);
}

bool rs_replay_begin_run(struct rs_replay *replay, int *input, struct rs_error *err)
{
    int ends[2];
    *input = -1;
    if (replay->file_start >= 0)
        lseek(STDIN_FILENO, replay->file_start, SEEK_SET);
    if (replay->spool < 0)
        return true;
    if (replay->lost)
        return rs_fail(err, "over 1 GiB of piped input cannot be replayed; redirect it from a "
                            "file, and use --resume");
    if (pipe2(ends, O_CLOEXEC) != 0)
        return rs_fail_errno(err, errno, "cannot replay the standard input");
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    *input = ends[0];
    replay->to_command = ends[1];
    replay->sent = 0;
    if (replay->source_ended && replay->recorded == 0)
        rs_replay_end_run(replay);
    return true;
}

struct pollfd rs_replay_awaited(const struct rs_replay *replay)
{
    if (replay->to_command < 0 || replay->sent < replay->recorded)
        return (struct pollfd){ .fd = replay->to_command, .events = POLLOUT };
    return (struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN };
}

static void record_more(struct rs_replay *replay, char *chunk)
{
    if (replay->recorded >= MOST_RECORDED) {
        replay->lost = true;
        replay->recorded = replay->sent = 0;
    }
    const ssize_t size = read(STDIN_FILENO, chunk, CHUNK);
    if (size > 0 && pwrite(replay->spool, chunk, (size_t)size, replay->recorded) == size)
        replay->recorded += size;
    else if (size >= 0 || errno != EAGAIN)
        replay->source_ended = true;
}

void rs_replay_pump(struct rs_replay *replay)
{
    static char chunk[CHUNK];
    bool command_listens = true;
    if (replay->sent < replay->recorded) {
        const off_t left = replay->recorded - replay->sent;
        const ssize_t size =
            pread(replay->spool, chunk, left < CHUNK ? (size_t)left : CHUNK, replay->sent);
        const ssize_t written = size > 0 ? write(replay->to_command, chunk, (size_t)size) : -1;
        command_listens = written >= 0 || errno == EAGAIN;
        replay->sent += written > 0 ? written : 0;
    } else {
        record_more(replay, chunk);
    }
    if (!command_listens || (replay->source_ended && replay->sent == replay->recorded))
        rs_replay_end_run(replay);
}

void rs_replay_end_run(struct rs_replay *replay)
{
    if (replay->to_command >= 0)
        close(replay->to_command);
    replay->to_command = -1;
}
