#include "probe/activity/account.h"

#include <errno.h>

#include "probe/mpi/wrapper.h"
#include "probe/own_counters.h"
#include "probe/sandbox.h"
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

void rs_account_open(struct rs_thread_row *row, const struct rs_thread_counters *wanted)
{
    static const struct rs_mpi_observer observer = { enter_mpi, leave_mpi };
    rs_account_counters = wanted->counter_count;
    row->activity.splits = wanted->split && wanted->counter_count > 0;
    if (wanted->is_unknown)
        row->activity.own_counters = RS_COUNTERS_LOST;
    if (row->activity.splits)
        rs_mpi_observe_boundaries(&observer);
}

void rs_account_close(struct rs_thread_row *row)
{
    const struct rs_counter_tally *counters = row ? row->activity.counters : NULL;
    const uint32_t count = rs_account_counter_count();
    for (uint32_t i = 0; counters && rs_sandbox_allows_sockets() && i < count; i++)
        if (counters[i].own.fd >= 0)
            rs_own_counter_close(&counters[i].own);
}

/* What has passed since the last boundary. */
struct step {
    uint64_t now, ticks, cpu_ns;
    uint32_t count; /* of `increases`; 0 if the counters were not read */
    uint64_t increases[RS_MAX_THREAD_COUNTERS];
};

static void credit_parallel(struct rs_activity_tally *tally, const struct step *step)
{
    const struct rs_open_regions *open = &tally->open[RS_REGION_OPENMP];
    tally->openmp[tally->in_window].busy_ticks += step->ticks;
    for (uint32_t level = 0; level < rs_counted_depth(open); level++) {
        if (!rs_is_outermost(tally, level))
            continue;
        tally->regions[open->regions[level]].busy_ticks += step->ticks;
        if (tally->splits && tally->phase == RS_PHASE_COMPUTE)
            rs_account_credit_counts(tally, open->regions[level], step->count, step->increases);
    }
}

void rs_account_sum_mpi(struct rs_thread_row *row)
{
    struct rs_activity_tally *tally = &row->activity;
    uint64_t total = row->mpi.paused_ticks - row->mpi.file_wait_ticks;
    rs_mpi_interrupt_stretch(&row->mpi, RS_MPI_AFTER_POLLS);
    for (size_t word = 0; word < RS_MPI_MAX_CALLS / 64; word++)
        for (uint64_t bits = row->mpi.made_calls[word]; bits; bits &= bits - 1)
            total += row->mpi.calls[64 * word + (size_t)__builtin_ctzll(bits)].ticks;
    if (tally->open[RS_REGION_OPENMP].depth > 0)
        tally->openmp[tally->in_window].mpi_ticks += total - tally->mpi_ticks;
    tally->mpi_ticks = total;
    tally->mpi_stamp = row->mpi.entered_at;
}

/* Gives the CPU time since the last call. */
static inline uint64_t advance_cpu_time(struct rs_activity_tally *tally, uint64_t enabled_ns)
{
    const uint64_t before = tally->enabled_ns;
    if (enabled_ns == RS_TIME_UNKNOWN) {
        tally->cpu_time_unknown = true;
        return 0;
    }
    if (enabled_ns <= before)
        return 0;
    tally->enabled_ns = enabled_ns;
    return enabled_ns - before;
}

/* The application has closed descriptors, whose numbers may be in use again. */
__attribute__((cold)) static void give_up_counters(struct rs_thread_row *row)
{
    rs_account_close(row);
    for (uint32_t i = 0; i < rs_account_counter_count(); i++)
        row->activity.counters[i].own.fd = -1;
    row->activity.own_counters = RS_COUNTERS_LOST;
    row->activity.located_counters = 0;
}

/* Twice, since an overflow may fall into one reading. A count that falls comes from a page that is
 * out of step with its register. */
RS_ALWAYS_INLINE bool read_page(const struct rs_counter_tally *counter, uint64_t *value)
{
    for (int attempt = 0; attempt < 2; attempt++)
        if (rs_page_count(counter->own.page, value))
            return (int64_t)(*value - counter->last) >= 0;
    return false;
}

/* Before the time is read, so that the short way notices if the thread has lost its CPU since. */
static bool locate(struct rs_counter_tally *counter)
{
    if (!rs_own_counter_locate(&counter->own, &counter->at))
        return false;
    const uint64_t raw = rs_read_register(counter->at.number);
    counter->bias = counter->at.offset + rs_sign_extended(raw, counter->at.width) - raw;
    return true;
}

/* Reading a file that has taken a closed counter's number would eat the application's data. It
 * takes a while to open enough files to reach those numbers, so system calls that follow each
 * other closely are spared the check. */
static inline bool ask_kernel(const struct rs_activity_tally *tally,
                              const struct rs_counter_tally *counter, uint64_t *value,
                              struct rs_own_stamp *stamp)
{
    struct rs_reading reading;
    if (!rs_sandbox_allows_sockets())
        return false;
    if (stamp->ticks == 0)
        stamp->ticks = rs_ticks();
    if ((stamp->ticks - tally->asked_at > rs_ticks_per_100us() &&
         !rs_own_counter_is_intact(&counter->own)) ||
        !rs_own_counter_ask_kernel(&counter->own, &reading))
        return false;
    *value = reading.value;
    stamp->enabled_ns = reading.enabled_ns;
    /* A count that falls is that of a newer thread, which was given the same number. */
    return reading.value >= counter->last;
}

__attribute__((cold)) static bool borrow_counters(struct rs_thread_row *row)
{
    struct rs_activity_tally *tally = &row->activity;
    tally->counters = rs_section_reserve(tally, RS_SECTION_COUNTERS,
                                         rs_account_counter_count() * sizeof *tally->counters);
    return tally->counters && rs_borrow_counters(rs_threads_counters(), row, tally->counters);
}

/* The first counter that is read tells the time too. */
static inline void read_counters(struct rs_thread_row *row, struct step *step)
{
    struct rs_activity_tally *tally = &row->activity;
    const uint32_t count = rs_account_counter_count();
    /* The first counts are the kernel's, so that a page that is out of step will show. */
    const bool is_first = tally->own_counters == RS_COUNTERS_NOT_ASKED_FOR;
    if (is_first && count > 0)
        tally->own_counters = borrow_counters(row) ? RS_COUNTERS_HELD : RS_COUNTERS_LOST;
    if (tally->own_counters != RS_COUNTERS_HELD)
        return;
    const int error = errno;
    struct rs_own_stamp stamp = { 0 };
    uint32_t pages = 0, asked = 0;
    tally->located_counters = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct rs_counter_tally *counter = &tally->counters[i];
        uint64_t value;
        step->increases[i] = 0;
        if (counter->own.fd < 0)
            continue;
        if (counter->own.page && !is_first && read_page(counter, &value) &&
            (tally->splits || locate(counter)) &&
            (step->now != 0 || rs_page_stamp(counter->own.page, &stamp))) {
            pages++;
        } else if (ask_kernel(tally, counter, &value, &stamp)) {
            asked++;
        } else {
            give_up_counters(row);
            errno = error;
            return;
        }
        if (step->now == 0) {
            step->now = stamp.ticks;
            step->cpu_ns = advance_cpu_time(tally, stamp.enabled_ns);
        }
        step->increases[i] = value - counter->last;
        counter->last = value;
        counter->phases[tally->phase] += step->increases[i];
    }
    if (asked)
        tally->asked_at = step->now;
    step->count = count;
    tally->located_counters = pages == count && !tally->splits ? count : 0;
    tally->tick_ns = stamp.tick_ns;
    tally->enabled_bias_ns = tally->enabled_ns - rs_ticks_as_ns(stamp.ticks, stamp.tick_ns);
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
    rs_account_credit_named(tally, step.ticks, step.cpu_ns, step.count, step.increases);
    return step.now;
}

uint64_t rs_account_settle_named(struct rs_thread_row *row)
{
    struct rs_activity_tally *tally = &row->activity;
    return tally->located_counters > 0 && rs_account_settle_located(tally, tally->located_counters)
               ? tally->since
               : rs_account_settle_in_full(row, true);
}
