/* A preload that stands in for the kernel's x86 PMUs. It refuses what their drivers refuse, and
 * gives every other hardware event a software clock: each counts 1 per nanosecond. That shows how
 * events are grouped, opened and summed, and nothing about hardware. The types are those of
 * x86_pmu.py. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CORE = PERF_TYPE_RAW, ATOM = 40, FIRST_UNCORE = 50 };
enum { SLOTS = 0x400, MAX_FDS = 4096 };

static struct opened {
    unsigned pmu;
    bool is_slots;
} opened[MAX_FDS];

static unsigned pmu_of(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return attr->type;
    return attr->config >> 32 ? (unsigned)(attr->config >> 32) : CORE;
}

static bool is_valid(const struct perf_event_attr *attr, pid_t pid, int leader)
{
    const bool is_field = attr->type == CORE && (attr->config & 0x80ff) == 0x8000;
    if (leader >= 0 && opened[leader].pmu != pmu_of(attr))
        return false;
    if (pmu_of(attr) >= FIRST_UNCORE)
        return pid == -1 && !attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv;
    return !is_field || (leader >= 0 && opened[leader].is_slots && attr->config <= 0x8700 &&
                         !attr->config1 && !attr->config2);
}

/* With X86_PMU_HYBRID, CPU 0 is the job's P-core and CPU 1 its E-core. */
static int cpu_for(unsigned pmu, int cpu)
{
    const bool in_job = strncmp(program_invocation_short_name, "rankstat", 8) != 0;
    return in_job && getenv("X86_PMU_HYBRID") && pmu < FIRST_UNCORE ? pmu == ATOM : cpu;
}

long syscall(long number, ...)
{
    long (*const real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[5];
    va_list arguments;
    va_start(arguments, number);
    const struct perf_event_attr *attr = va_arg(arguments, void *);
    for (int i = 0; i < 5; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    const unsigned pmu = number == SYS_perf_event_open ? pmu_of(attr) : 0;
    if (pmu != CORE && pmu < ATOM)
        return real(number, attr, words[0], words[1], words[2], words[3], words[4]);

    const pid_t pid = (pid_t)words[0];
    const int leader = (int)words[2];
    if (leader >= MAX_FDS || !is_valid(attr, pid, leader)) {
        errno = EINVAL;
        return -1;
    }
    struct perf_event_attr clock = { .size = sizeof clock,
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = pid == -1 ? PERF_COUNT_SW_CPU_CLOCK
                                                         : PERF_COUNT_SW_TASK_CLOCK,
                                     .read_format = attr->read_format,
                                     .disabled = attr->disabled,
                                     .exclude_kernel = true };
    const long fd = real(number, &clock, pid, cpu_for(pmu, (int)words[1]), leader, words[3]);
    if (fd >= 0 && fd < MAX_FDS)
        opened[fd] = (struct opened){ pmu, attr->type == CORE && attr->config == SLOTS };
    return fd;
}
