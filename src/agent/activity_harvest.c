#include "agent/activity_harvest.h"

#include <math.h>
#include <string.h>

#include "agent/symbols.h"
#include "util/memory.h"

static uint64_t to_ns(uint64_t ticks, double ns_per_tick)
{
    return (uint64_t)fmin((double)ticks * ns_per_tick, 0x1p62);
}

/* Sums one value per perf counter into columns. PAPI's event sets are not read at boundaries. */
static void share_out(const struct rs_counting *counting, const uint64_t *values, bool known,
                      int64_t *columns)
{
    const struct rs_welcome *welcome = &counting->welcome;
    for (size_t i = 0; i < welcome->counter_count; i++) {
        int64_t *column = &columns[counting->perf_column[i]];
        *column =
            known ? (int64_t)(((uint64_t)*column + values[i]) & INT64_MAX) : RS_NOT_SHARED_OUT;
    }
    for (size_t i = 0; i < welcome->papi_count; i++)
        columns[counting->papi_column[i]] = RS_NOT_SHARED_OUT;
}

static int64_t *harvest_waiting(const struct rs_counting *counting,
                                const struct rs_activity_tally *tally, const int *fds,
                                enum rs_role role)
{
    int64_t *counts = rs_alloc(RS_WAITING_PHASES * counting->column_count, sizeof *counts);
    const uint32_t current = role == RS_ROLE_MPI ? RS_PHASE_MPI : tally->phase;
    for (uint32_t phase = RS_PHASE_MPI; phase < RS_PHASE_COUNT; phase++) {
        uint64_t values[RS_MAX_THREAD_COUNTERS] = { 0 };
        for (size_t i = 0; i < counting->welcome.counter_count; i++) {
            const struct rs_counter_tally counter = tally->counters[i];
            struct rs_reading now;
            values[i] = counter.phases[phase];
            if (phase == current && fds[i] >= 0 && rs_perf_read(fds[i], &now) &&
                now.value > counter.last)
                values[i] += now.value - counter.last;
        }
        share_out(counting, values, tally->own_counters != RS_COUNTERS_LOST,
                  counts + (phase - RS_PHASE_MPI) * counting->column_count);
    }
    return counts;
}

static struct rs_region_record harvest_region(const struct rs_counting *counting,
                                              const struct rs_activity_tally *tally, size_t index,
                                              double ns_per_tick)
{
    struct rs_region_tally region = tally->regions[index];
    const bool is_named = region.kind == RS_REGION_NAMED;
    region.text[sizeof region.text - 1] = '\0';
    const char *name = !*region.text ? "(all regions past the limit)"
                       : is_named    ? region.text
                                     : rs_region_name(region.text, region.body, region.site);
    struct rs_region_record record = { .kind = is_named ? RS_REGION_NAMED : RS_REGION_OPENMP,
                                       .name = rs_strdup(name),
                                       .team = region.team,
                                       .calls = region.calls,
                                       .busy_ns = to_ns(region.busy_ticks, ns_per_tick),
                                       .led_calls = region.led_calls,
                                       .led_ns = to_ns(region.led_ticks, ns_per_tick) };
    if (is_named || counting->welcome.split) {
        record.counts = rs_alloc(counting->column_count, sizeof *record.counts);
        share_out(counting, tally->region_counts + index * counting->welcome.counter_count,
                  tally->own_counters != RS_COUNTERS_LOST, record.counts);
    }
    return record;
}

struct rs_activity rs_activity_harvest(const struct rs_counting *counting,
                                       const struct rs_activity_tally *tally, const int *fds,
                                       enum rs_role role, double ns_per_tick)
{
    struct rs_activity activity = { 0 };
    if (counting->welcome.split)
        activity.waiting_counts = harvest_waiting(counting, tally, fds, role);
    if (!tally->used)
        return activity;
    activity.unmatched_ends = tally->unmatched_ends;
    for (size_t i = 0; i < RS_COUNT(activity.openmp); i++)
        activity.openmp[i] =
            (struct rs_openmp_times){ to_ns(tally->openmp[i].busy_ticks, ns_per_tick),
                                      to_ns(tally->openmp[i].led_ticks, ns_per_tick),
                                      to_ns(tally->openmp[i].mpi_ticks, ns_per_tick) };
    const uint32_t count = __atomic_load_n(&tally->region_count, __ATOMIC_ACQUIRE);
    for (size_t i = 0; i < count && i < rs_region_limit(counting->welcome.counter_count); i++)
        *RS_PUSH(activity.regions, activity.region_count) =
            harvest_region(counting, tally, i, ns_per_tick);
    return activity;
}
