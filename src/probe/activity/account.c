#include "probe/activity/account.h"

#include <errno.h>

#include "probe/mpi/wrapper.h"
#include "probe/thread.h"

_Atomic uint32_t rs_account_counters;
static RS_THREAD_LOCAL enum rs_phase before_mpi;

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
    rs_account_counters = welcome->counter_count;
    row->activity.splits = welcome->split && welcome->counter_count > 0;
    if (row->activity.splits)
        rs_mpi_observe_boundaries(&observer);
}

void rs_account_close(const struct rs_thread_row *row)
{
    const struct rs_activity_tally *tally = &row->activity;
    const uint32_t count = rs_account_counter_count();
    for (uint32_t i = 0; tally->own_counters != RS_COUNTERS_NOT_ASKED_FOR && i < count; i++)
        if (tally->counters[i].own.fd >= 0)
            rs_own_counter_close(&tally->counters[i].own);
}

/* What has passed since the last boundary. */
struct step {
    uint64_t now, ticks, cpu_ns;
    uint32_t count; /* of `increases`; 0 if the counters were not read */
    uint64_t increases[RS_MAX_THREAD_COUNTERS];
};

static inline void credit_counts(struct rs_activity_tally *tally, size_t region,
                                 const struct step *step)
{
    uint64_t *counts = &tally->region_counts[region * step->count];
    for (uint32_t i = 0; i < step->count; i++)
        counts[i] += step->increases[i];
}

static void credit_parallel(struct rs_activity_tally *tally, const struct step *step)
{
    const struct rs_open_regions *open = &tally->open[RS_REGION_OPENMP];
    tally->openmp[tally->in_window].busy_ticks += step->ticks;
    for (uint32_t level = 0; level < rs_counted_depth(open); level++) {
        if (!rs_is_outermost(tally, level))
            continue;
        tally->regions[open->regions[level]].busy_ticks += step->ticks;
        if (tally->splits && tally->phase == RS_PHASE_COMPUTE)
            credit_counts(tally, open->regions[level], step);
    }
}

static inline void credit_named(struct rs_activity_tally *tally, const struct step *step)
{
    const struct rs_open_regions *open = &tally->open[RS_REGION_NAMED];
    const uint32_t depth = open->depth;
    for (uint32_t level = 0; level < depth; level++) {
        struct rs_region_tally *region = &tally->regions[open->regions[level]];
        region->busy_ticks += step->ticks;
        region->named.cpu_ns += step->cpu_ns;
        region->named.self_ticks += level + 1 == depth ? step->ticks : 0;
        credit_counts(tally, open->regions[level], step);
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

static inline void take_stamp(struct rs_activity_tally *tally, struct rs_own_stamp stamp,
                              struct step *step)
{
    step->now = stamp.ticks;
    if (stamp.enabled_ns == RS_TIME_UNKNOWN) {
        tally->cpu_time_unknown = true;
    } else if (stamp.enabled_ns > tally->enabled_ns) {
        step->cpu_ns = stamp.enabled_ns - tally->enabled_ns;
        tally->enabled_ns = stamp.enabled_ns;
    }
}

/* The application has closed descriptors, whose numbers may be in use again. */
__attribute__((cold)) static void give_up_counters(struct rs_activity_tally *tally)
{
    for (uint32_t i = 0; i < rs_account_counter_count(); i++)
        tally->counters[i].own.fd = -1;
    tally->own_counters = RS_COUNTERS_LOST;
}

/* The first counter that is read tells the time too. */
static inline void read_counters(struct rs_thread_row *row, struct step *step)
{
    struct rs_activity_tally *tally = &row->activity;
    const uint32_t count = rs_account_counter_count();
    if (tally->own_counters == RS_COUNTERS_NOT_ASKED_FOR && count > 0)
        tally->own_counters = rs_thread_borrow_counters(row) ? RS_COUNTERS_HELD : RS_COUNTERS_LOST;
    if (tally->own_counters != RS_COUNTERS_HELD)
        return;
    const int error = errno;
    for (uint32_t i = 0; i < count; i++) {
        struct rs_counter_tally *counter = &tally->counters[i];
        struct rs_own_stamp stamp, *wanted = step->now == 0 ? &stamp : NULL;
        uint64_t value;
        step->increases[i] = 0;
        if (counter->own.fd < 0)
            continue;
        /* A count that falls is that of a newer thread, which was given the same number. */
        if (!rs_own_counter_read_stamped(&counter->own, &value, wanted) ||
            (value < counter->last && !counter->own.page)) {
            give_up_counters(tally);
            errno = error;
            return;
        }
        if (wanted)
            take_stamp(tally, stamp, step);
        step->increases[i] = value - counter->last;
        counter->last = value;
        counter->phases[tally->phase] += step->increases[i];
    }
    step->count = count;
}

uint64_t rs_account_settle_in_full(struct rs_thread_row *row, bool counts_needed)
{
    struct rs_activity_tally *tally = &row->activity;
    struct step step;
    step.now = step.cpu_ns = step.count = 0;
    if (counts_needed || tally->splits)
        read_counters(row, &step);
    if (step.now == 0)
        step.now = rs_ticks();
    step.ticks = step.now - tally->since;
    tally->since = step.now;
    tally->used = true;
    if (tally->open[RS_REGION_OPENMP].depth > 0 && tally->phase != RS_PHASE_OPENMP_WAIT)
        credit_parallel(tally, &step);
    credit_named(tally, &step);
    return step.now;
}
