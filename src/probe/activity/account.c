#include "probe/activity/account.h"

#include <errno.h>

#include "probe/mpi/wrapper.h"
#include "probe/thread.h"

static _Atomic uint32_t counter_count;
static RS_THREAD_LOCAL enum rs_phase before_mpi;

uint32_t rs_account_counter_count(void)
{
    return atomic_load_explicit(&counter_count, memory_order_relaxed);
}

static void enter_mpi(struct rs_thread_row *row)
{
    const enum rs_phase before = rs_account_switch(row, RS_PHASE_MPI);
    /* It is MPI already if an exception or a longjmp left the last call. */
    before_mpi = before == RS_PHASE_MPI ? RS_PHASE_COMPUTE : before;
}

static void leave_mpi(struct rs_thread_row *row)
{
    rs_account_switch(row, before_mpi);
}

void rs_account_open(struct rs_thread_row *row, const struct rs_welcome *welcome)
{
    static const struct rs_mpi_observer observer = { enter_mpi, leave_mpi };
    counter_count = welcome->counter_count;
    row->activity.splits = welcome->split && welcome->counter_count > 0;
    if (row->activity.splits)
        rs_mpi_observe_boundaries(&observer);
}

void rs_account_close(const struct rs_thread_row *row)
{
    const struct rs_activity_tally *tally = &row->activity;
    for (uint32_t i = 0; tally->own_counters != RS_COUNTERS_NOT_ASKED_FOR && i < counter_count; i++)
        if (tally->counters[i].own.fd >= 0)
            rs_own_counter_close(&tally->counters[i].own);
}

/* `counts` is NULL if only time is to be credited. */
static void credit_regions(struct rs_activity_tally *tally, enum rs_region_kind kind,
                           uint64_t ticks, const uint64_t *counts)
{
    const struct rs_open_regions *open = &tally->open[kind];
    const uint32_t count = rs_account_counter_count();
    for (uint32_t level = 0; level < rs_counted_depth(open); level++) {
        const size_t region = open->regions[level];
        if (!rs_is_outermost(tally, kind, level))
            continue;
        tally->regions[region].busy_ticks += ticks;
        for (uint32_t i = 0; counts && i < count; i++)
            tally->region_counts[region * count + i] += counts[i];
    }
}

void rs_account_sum_mpi(struct rs_thread_row *row)
{
    struct rs_activity_tally *tally = &row->activity;
    uint64_t total = row->mpi.paused_ticks;
    for (size_t call = 0; call < RS_MPI_MAX_CALLS; call++)
        total += row->mpi.calls[call].ticks;
    if (tally->open[RS_REGION_OPENMP].depth > 0)
        tally->openmp[tally->in_window].mpi_ticks += total - tally->mpi_ticks;
    tally->mpi_ticks = total;
    tally->mpi_stamp = row->mpi.entered_at;
}

static bool read_increases(struct rs_thread_row *row, uint64_t *increases)
{
    struct rs_activity_tally *tally = &row->activity;
    const uint32_t count = rs_account_counter_count();
    const int error = errno;
    if (tally->own_counters == RS_COUNTERS_NOT_ASKED_FOR)
        tally->own_counters = rs_thread_borrow_counters(row) ? RS_COUNTERS_HELD : RS_COUNTERS_LOST;
    for (uint32_t i = 0; i < count && tally->own_counters == RS_COUNTERS_HELD; i++) {
        struct rs_counter_tally *counter = &tally->counters[i];
        uint64_t now = 0;
        if (counter->own.fd >= 0 && !rs_own_counter_read(&counter->own, &now)) {
            counter->own.fd = -1; /* the application has closed it, and the number may be reused */
            tally->own_counters = RS_COUNTERS_LOST;
        }
        increases[i] = now - counter->last;
        counter->last = now;
        counter->phases[tally->phase] += increases[i];
    }
    errno = error;
    return tally->own_counters == RS_COUNTERS_HELD;
}

uint64_t rs_account_settle_in_full(struct rs_thread_row *row, bool counts_needed)
{
    struct rs_activity_tally *tally = &row->activity;
    const bool in_parallel = tally->open[RS_REGION_OPENMP].depth > 0;
    const bool in_named = tally->open[RS_REGION_NAMED].depth > 0;
    uint64_t increases[RS_MAX_THREAD_COUNTERS];
    const bool has_counts = (tally->splits || (counts_needed && rs_account_counter_count() > 0)) &&
                            read_increases(row, increases);
    const uint64_t now = rs_ticks(), ticks = now - tally->since;
    tally->since = now;
    tally->used = true;
    if (in_parallel && tally->phase != RS_PHASE_OPENMP_WAIT) {
        const bool computing = has_counts && tally->splits && tally->phase == RS_PHASE_COMPUTE;
        tally->openmp[tally->in_window].busy_ticks += ticks;
        credit_regions(tally, RS_REGION_OPENMP, ticks, computing ? increases : NULL);
    }
    if (in_named)
        credit_regions(tally, RS_REGION_NAMED, ticks, has_counts ? increases : NULL);
    return now;
}
