#include "agent/teardown.h"

#include <poll.h>
#include <stdlib.h>

#include "agent/process_table.h"
#include "base/clock.h"
#include "base/memory.h"

/* The wait for a CPU is in the time to a death too, so its size bounds what is credited. */
enum { LEAST_BYTES = 16 << 20, SLOWEST_NS_PER_KIB = 100, USUAL_NS_PER_KIB = 20 };
enum { MOST_WATCHED = 128 };

void rs_teardown_watch(struct rs_process_table *table, struct rs_process *process)
{
    const uint64_t bytes = process->memory.resident.bytes;
    if (bytes < LEAST_BYTES)
        return;
    /* With no pidfd, as before Linux 5.3, it is taken to have lasted as long as usual. */
    const bool is_timed = process->pidfd >= 0 && table->teardown_count < MOST_WATCHED;
    *RS_PUSH(table->teardowns, table->teardown_count) =
        (struct rs_teardown){ is_timed ? process->pidfd : -1, process->totals->serial,
                              is_timed ? rs_now_ns() : 0,
                              bytes / 1024 * (is_timed ? SLOWEST_NS_PER_KIB : USUAL_NS_PER_KIB) };
    process->pidfd = is_timed ? -1 : process->pidfd;
}

void rs_teardowns_collect(struct rs_process_table *table)
{
    for (size_t i = table->teardown_count; i-- > 0;) {
        const struct rs_teardown teardown = table->teardowns[i];
        if (teardown.pidfd >= 0 &&
            poll(&(struct pollfd){ .fd = teardown.pidfd, .events = POLLIN }, 1, 0) <= 0)
            continue;
        for (size_t rank = 0; rank < table->rank_count; rank++)
            if (table->ranks[rank]->serial == teardown.rank_serial)
                table->ranks[rank]->teardown_ns +=
                    rs_clamp_ns(rs_ns_since(teardown.start_ns), 0, teardown.most_ns);
        rs_perf_close(&teardown.pidfd, 1);
        table->teardowns[i] = table->teardowns[--table->teardown_count];
    }
}

void rs_teardowns_free(struct rs_process_table *table)
{
    for (size_t i = 0; i < table->teardown_count; i++)
        rs_perf_close(&table->teardowns[i].pidfd, 1);
    free(table->teardowns);
}
