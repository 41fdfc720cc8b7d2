#include "probe/filter_count.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/variables.h"
#include "probe/identity.h"
#include "probe/kernel.h"
#include "probe/notice.h"

struct status {
    bool was_read;
    unsigned long parent, filters;
};

static unsigned long unknown_filters;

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

static bool allow_clone(struct status own)
{
    const char *safe = getenv(RS_ENV_SAFE_FILTERS);
    char path[64];
    if (safe && *safe)
        return own.filters <= strtoul(safe, NULL, 10);
    snprintf(path, sizeof path, "/proc/%lu/status", own.parent);
    const struct status parent = read_status(path);
    return own.filters == 0 || (parent.was_read && own.filters <= parent.filters);
}

static void tell_later_programs(unsigned long safe_filters)
{
    static char setting[sizeof RS_ENV_SAFE_FILTERS + 24];
    snprintf(setting, sizeof setting, RS_ENV_SAFE_FILTERS "=%lu", safe_filters);
    rs_put_variable(setting);
}

enum rs_filters rs_inherited_filters(void)
{
    const struct status own = read_status("/proc/self/status");
    if (own.filters == 0)
        return RS_NO_FILTERS;
    if (allow_clone(own))
        return RS_FILTERS_ALLOW_CLONE;
    unknown_filters = own.filters;
    /* Or they would take their own start for proof, which may be by vfork. */
    tell_later_programs(0);
    return RS_UNKNOWN_FILTERS;
}

void rs_tell_of_unknown_filters(void)
{
    char text[RS_NOTICE_SIZE];
    if (unknown_filters == 0)
        return;
    snprintf(text, sizeof text,
             "rankstat: not measuring: an unknown seccomp filter might end the program; if it "
             "allows clone, set " RS_ENV_SAFE_FILTERS "=%lu\n",
             unknown_filters);
    unknown_filters = 0;
    rs_notice_print(text);
}

void rs_vouch_for_newest_filter(void)
{
    struct status earlier = read_status("/proc/thread-self/status");
    if (earlier.was_read && earlier.filters-- > 0 && allow_clone(earlier))
        tell_later_programs(earlier.filters + 1);
}
