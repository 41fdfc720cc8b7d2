#include "probe/filter_count.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/variables.h"
#include "probe/kernel.h"
#include "probe/notice.h"
#include "wire/protocol.h"

struct status {
    bool was_read;
    unsigned long parent, filters;
};

static char untold[RS_NOTICE_SIZE / 2];
static char setting[sizeof RS_ENV_SAFE_FILTERS + 24];

static void read_field(const char *lines, const char *key, unsigned long *value)
{
    const char *found = strstr(lines, key);
    if (found && strchr(found + 1, '\n'))
        *value = strtoul(found + strlen(key), NULL, 10);
}

/* In pieces that overlap by a short line, since the list of groups may have any length. */
static struct status read_status(const char *path)
{
    enum { OVERLAP = 64, PIECE = 2048 };
    char text[OVERLAP + PIECE + 1];
    struct status status = { .was_read = true };
    unsigned long mode = 0;
    const long fd = rs_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct status){ .filters = 1 }; /* there may be one */
    memset(text, ' ', OVERLAP);
    for (long length = PIECE; length == PIECE; memcpy(text, text + PIECE, OVERLAP)) {
        length = rs_syscall(SYS_read, fd, text + OVERLAP, PIECE);
        text[OVERLAP + (length > 0 ? length : 0)] = '\0';
        read_field(text, "\nPPid:", &status.parent);
        read_field(text, "\nSeccomp:", &mode);
        read_field(text, "\nSeccomp_filters:", &status.filters);
    }
    rs_syscall(SYS_close, fd);
    /* Before Linux 5.9 there is no number. */
    if (status.filters == 0)
        status.filters = mode != 0;
    return status;
}

static unsigned long safe_filters(void)
{
    const char *safe =
        *setting ? setting + sizeof RS_ENV_SAFE_FILTERS : getenv(RS_ENV_SAFE_FILTERS);
    return safe && *safe ? strtoul(safe, NULL, 10) : ULONG_MAX;
}

static void tell_later_programs(unsigned long safe)
{
    snprintf(setting, sizeof setting, RS_ENV_SAFE_FILTERS "=%lu", safe);
}

static bool are_safe(unsigned long filters)
{
    return filters == 0 || (safe_filters() != ULONG_MAX && filters <= safe_filters());
}

static bool are_parents_too(struct status own)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%lu/status", own.parent);
    const struct status parent = read_status(path);
    return parent.was_read && own.filters <= parent.filters;
}

bool rs_inherited_filters_are_safe(bool (*trial)(void))
{
    const struct status own = read_status("/proc/self/status");
    if (own.filters == 0)
        return true;
    /* A parent that has stayed out may have started this process by vfork, and says 0. */
    const bool may_try = safe_filters() == ULONG_MAX ? are_parents_too(own) : are_safe(own.filters),
               passes = may_try && trial();
    if (!may_try || safe_filters() == ULONG_MAX)
        tell_later_programs(may_try ? own.filters : 0);
    if (!may_try)
        snprintf(untold, sizeof untold,
                 "rankstat: not measuring: %s; if they allow clone, set " RS_ENV_SAFE_FILTERS
                 "=%lu\n",
                 own.was_read ? "the seccomp filters are unknown"
                              : "without /proc, seccomp filters cannot be seen",
                 own.filters);
    else if (!passes)
        snprintf(untold, sizeof untold,
                 "rankstat: not measuring: a seccomp filter forbids its system calls\n");
    return passes;
}

void rs_tell_of_filters(void)
{
    rs_notice_print(untold);
    untold[0] = '\0';
}

void rs_vouch_for_newest_filter(void)
{
    const struct status own = read_status("/proc/thread-self/status");
    if (own.was_read && own.filters > 0 &&
        own.filters == read_status("/proc/self/status").filters && are_safe(own.filters - 1))
        tell_later_programs(own.filters);
}

char *rs_safe_filters_setting(void)
{
    return *setting ? setting : NULL;
}
