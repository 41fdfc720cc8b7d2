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
    long followers;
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

/* With X86_PMU_HYBRID, CPU 0 is a P-core and CPU 1 an E-core. */
static int cpu_for(unsigned pmu, int cpu)
{
    return getenv("X86_PMU_HYBRID") && pmu < FIRST_UNCORE ? pmu == ATOM : cpu;
}

/* X86_PMU_COUNTERS=N refuses a larger group of core events. X86_PMU_HELD=K takes K of those away as
 * the NMI watchdog does: a group that needs them opens, and never runs. */
static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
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
    const long size = leader >= 0 && leader < MAX_FDS ? opened[leader].followers + 2 : 1;
    const long spare = pmu < FIRST_UNCORE ? setting("X86_PMU_COUNTERS", MAX_FDS) - size : MAX_FDS;
    if (leader >= MAX_FDS || spare < 0 || !is_valid(attr, pid, leader)) {
        errno = EINVAL;
        return -1;
    }
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = pid == -1 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK,
        .read_format = attr->read_format,
        .disabled = attr->disabled || spare < setting("X86_PMU_HELD", 0),
        .exclude_kernel = true
    };
    const long fd = real(number, &clock, pid, cpu_for(pmu, (int)words[1]), leader, words[3]);
    if (fd >= 0 && fd < MAX_FDS)
        opened[fd] = (struct opened){ pmu, attr->type == CORE && attr->config == SLOTS, 0 };
    if (fd >= 0 && leader >= 0)
        opened[leader].followers++;
    return fd;
}
