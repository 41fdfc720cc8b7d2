#include "counters/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/perf_attr.h"

static int open_one(const struct rs_perf_event *event, pid_t tid, int cpu, int leader)
{
    /* No PERF_FORMAT_GROUP: the kernel dissolves a dead thread's group, and a read through the
     * leader would then lose the other members. */
    struct perf_event_attr attr = rs_perf_attr(
        event, leader < 0, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    const long fd = syscall(SYS_perf_event_open, &attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

void rs_perf_open(const struct rs_perf_event *events, size_t count, pid_t tid, int cpu, int *fds)
{
    int leader = -1;
    for (size_t i = 0; i < count; i++) {
        if (!events[i].joins_group)
            leader = -1;
        fds[i] = open_one(&events[i], tid, cpu, leader);
        if (leader < 0 && fds[i] >= 0)
            leader = fds[i];
    }
}

static void tell_leaders(const struct rs_perf_event *events, size_t count, const int *fds,
                         unsigned long request)
{
    bool told = false;
    for (size_t i = 0; i < count; i++) {
        told = told && events[i].joins_group;
        if (!told && fds[i] >= 0)
            told = ioctl(fds[i], request, 0) == 0;
    }
}

void rs_perf_start(const struct rs_perf_event *events, size_t count, const int *fds)
{
    tell_leaders(events, count, fds, PERF_EVENT_IOC_ENABLE);
}

void rs_perf_stop(const struct rs_perf_event *events, size_t count, const int *fds)
{
    tell_leaders(events, count, fds, PERF_EVENT_IOC_DISABLE);
}

bool rs_perf_read(int fd, struct rs_reading *reading)
{
    return read(fd, reading, sizeof *reading) == (ssize_t)sizeof *reading;
}

void rs_perf_close(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}
