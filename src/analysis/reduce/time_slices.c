#include "analysis/reduce/time_slices.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/reduce/common_time.h"
#include "analysis/reduce/rank_run.h"
#include "analysis/reduce/span.h"
#include "base/memory.h"
#include "record/rank_spill.h"
#include "record/table_defs.h"
#include "record/workers.h"

struct rs_time_slices rs_time_slices_make(const struct rs_time_axis *axis, struct rs_edges edges)
{
    struct rs_time_slices slices = { axis, edges, rs_alloc(edges.count, sizeof *slices.items), 0 };
    for (size_t i = 0; i < edges.count; i++)
        slices.items[i].counts = rs_alloc(axis->summary->events.count, sizeof(double));
    return slices;
}

void rs_time_slices_free(struct rs_time_slices *slices)
{
    for (size_t i = 0; i < slices->edges.count; i++)
        free(slices->items[i].counts);
    free(slices->items);
}

/* One rank's or one node's points, while they are added in order. */
struct source {
    struct rs_time_slices *slices;
    struct rs_edges edges;
    size_t first; /* of the slices that the next point may reach into */
    double *most_bytes;
};

static struct source begin(struct rs_time_slices *slices, struct rs_edges edges)
{
    return (struct source){ slices, edges, 0, rs_alloc(slices->edges.count, sizeof(double)) };
}

static void end(struct source *source)
{
    for (size_t i = 0; i < source->slices->edges.count; i++)
        source->slices->items[i].memory_bytes += source->most_bytes[i];
    free(source->most_bytes);
}

static void add_share(struct rs_time_slice *sum, double share, const struct rs_time_slice *part,
                      size_t event_count)
{
    rs_time_use_add(&sum->use, share, &part->use);
    sum->cpu_s += share * part->cpu_s;
    sum->thread_s += share * part->thread_s;
    for (size_t i = 0; i < RS_COUNT(sum->bytes); i++)
        sum->bytes[i] += share * part->bytes[i];
    sum->memory_is_estimated = sum->memory_is_estimated || part->memory_is_estimated;
    sum->gpu_busy_s += share * part->gpu_busy_s;
    sum->gpu_s += share * part->gpu_s;
    sum->old_mpi_s += share * part->old_mpi_s;
    sum->old_window_s += share * part->old_window_s;
    for (size_t i = 0; i < RS_ENERGY_DOMAIN_COUNT; i++)
        sum->joules[i] += share * part->joules[i];
    for (size_t i = 0; part->counts && i < event_count; i++)
        sum->counts[i] += share * part->counts[i];
}

static void add_point(struct source *source, size_t point, const struct rs_time_slice *part)
{
    /* Nodes' points end at nearly the same time, which is not to count as reaching in. */
    const double sliver = 0.1;
    const struct rs_edges to = source->slices->edges;
    const double start_s = source->edges.seconds[point], end_s = source->edges.seconds[point + 1];
    while (source->first + 1 < to.count && to.seconds[source->first + 1] <= start_s)
        source->first++;
    for (size_t i = source->first; i < to.count && to.seconds[i] < end_s; i++) {
        const double shared_s = fmin(end_s, to.seconds[i + 1]) - fmax(start_s, to.seconds[i]);
        if (shared_s <= 1e-9)
            continue;
        add_share(&source->slices->items[i], shared_s / (end_s - start_s), part,
                  source->slices->axis->summary->events.count);
        if (shared_s > sliver * fmin(end_s - start_s, to.seconds[i + 1] - to.seconds[i]))
            source->most_bytes[i] = fmax(source->most_bytes[i], part->memory_bytes);
    }
}

unsigned rs_uses_of(const struct rs_rank_run *run)
{
    const struct rs_rank_record *rank = run->record;
    return 1U << RS_USE_COMPUTE | 1U << RS_USE_IDLE |
           (rank->mpi_library ? 1U << RS_USE_MPI | 1U << RS_USE_SETUP : 0) |
           (run->habits.threads > 1 ? 1U << RS_USE_OPENMP : 0) |
           (rank->has_files ? 1U << RS_USE_FILES : 0) |
           (rank->figures[RS_GPU_TIME_S] > 0 ? 1U << RS_USE_GPU : 0);
}

static double seconds_in(const int64_t *row, size_t column)
{
    return fmax((double)row[column], 0) * 1e-6;
}

static struct rs_time_slice slice_of_interval(const int64_t *row,
                                              const struct rs_rank_habits *habits)
{
    const struct rs_time_spent spent = {
        .wall_s = seconds_in(row, RS_INTERVAL_ALIVE),
        .mpi_s = seconds_in(row, RS_INTERVAL_MPI),
        .setup_s = seconds_in(row, RS_INTERVAL_SETUP),
        .io_s = seconds_in(row, RS_INTERVAL_IO) * habits->io_held_up,
        .gpu_s = seconds_in(row, RS_INTERVAL_GPU),
        .running_s = seconds_in(row, RS_INTERVAL_CPU),
        .led_s = seconds_in(row, RS_INTERVAL_LED),
        .busy_s = seconds_in(row, RS_INTERVAL_BUSY),
    };
    return (struct rs_time_slice){ rs_divide_time(spent, habits), spent.running_s,
                                   spent.wall_s * habits->threads,
                                   .bytes = { fmax((double)row[RS_INTERVAL_BYTES_READ], 0),
                                              fmax((double)row[RS_INTERVAL_BYTES_WRITTEN], 0) } };
}

/* NaN unless the rank's threads counted all its terms in this run. */
static double count_of(const struct rs_record *record, const char *name, const int64_t *counts)
{
    const size_t index = rs_event_table_event(&record->table, name);
    if (index == RS_NONE || record->table.events[index].missing)
        return NAN;
    const struct rs_named_event *event = &record->table.events[index];
    double sum = 0;
    for (const struct rs_term *term = event->terms; term < event->terms + event->term_count;
         term++) {
        double count = NAN;
        for (size_t i = 0; i < record->thread_counters.count; i++)
            if (record->thread_counters.items[i] == term->counter && counts[i] >= 0)
                count = (double)counts[i];
        sum += term->factor * count;
    }
    return sum;
}

void rs_time_slices_add_rank(struct rs_time_slices *slices, size_t index, bool is_alone)
{
    const struct rs_summary *summary = slices->axis->summary;
    const struct rs_placed_rank *placed = &slices->axis->run->layout->ranks[index];
    const struct rs_timed_record *timed = rs_timed_record_of(slices->axis, placed->record);
    if (!timed || timed->edges.count == 0)
        return;
    struct source source = begin(slices, timed->edges);
    double *counts = is_alone ? rs_alloc(summary->events.count, sizeof *counts) : NULL;
    rs_rank_fetch_without_code(summary->results->spill, placed->data);
    const struct rs_rank_run run = rs_rank_run_of(placed->data, 0);
    const struct rs_table *intervals = rs_tables_find(&placed->data->tables, &rs_interval_table);
    slices->uses |= intervals->row_count > 0 ? rs_uses_of(&run) : 0;
    RS_EACH_ROW (row, intervals) {
        if ((uint64_t)row[RS_INTERVAL_POINT] >= timed->edges.count)
            break;
        struct rs_time_slice part = slice_of_interval(row, &run.habits);
        part.memory_bytes = is_alone ? (double)row[RS_INTERVAL_MEMORY_KIB] * 1024 : 0;
        part.counts = counts;
        for (size_t e = 0; counts && e < summary->events.count; e++)
            counts[e] =
                intervals->counter_count < placed->record->thread_counters.count
                    ? NAN
                    : count_of(placed->record, summary->events.items[e], row + RS_INTERVAL_COLUMNS);
        add_point(&source, (size_t)row[RS_INTERVAL_POINT], &part);
    }
    rs_rank_put_back(placed->data);
    free(counts);
    end(&source);
}

static void add_ranks_of_node(struct rs_time_slices *slices, size_t node)
{
    const struct rs_placed_node *placed = &slices->axis->run->layout->nodes[node];
    for (size_t i = 0; i < placed->rank_count; i++)
        rs_time_slices_add_rank(slices, placed->ranks[i], false);
}

static void sum_ranks_of_node(struct rs_workers *workers, size_t node, void *context)
{
    struct rs_time_slices *job = context, own = rs_time_slices_make(job->axis, job->edges);
    add_ranks_of_node(&own, node);
    rs_begin_turn(workers, node);
    job->uses |= own.uses;
    for (size_t i = 0; i < own.edges.count; i++)
        add_share(&job->items[i], 1, &own.items[i], 0);
    rs_end_turn(workers);
    rs_time_slices_free(&own);
}

void rs_time_slices_add_ranks(struct rs_time_slices *slices, size_t node)
{
    enum { RANKS_PER_HELPER = 256 };
    const struct rs_layout *layout = slices->axis->run->layout;
    if (node == RS_NONE)
        rs_work_on_all(layout->node_count, layout->rank_count / RANKS_PER_HELPER, sum_ranks_of_node,
                       slices);
    else if (node < layout->node_count)
        add_ranks_of_node(slices, node);
}

static double value_at(const double *values, size_t point)
{
    return values ? values[point] : NAN;
}

/* Of what the step measured of whole sockets. */
static double own_share(const struct rs_timed_record *timed, const struct rs_timeline *timeline,
                        size_t point)
{
    return timed->is_inner ? 0
                           : rs_uncovered_share(timed->covered_ns, timeline->end_ns[point],
                                                rs_timeline_span_ns(timeline, point));
}

static struct rs_time_slice slice_of_point(const struct rs_timed_record *timed,
                                           const struct rs_timeline *timeline, size_t point)
{
    const double span_s = timed->edges.seconds[point + 1] - timed->edges.seconds[point],
                 gpu = value_at(rs_timeline_values(timeline, RS_SERIES_GPU, RS_GPU_UTILIZATION),
                                point),
                 mpi = value_at(rs_timeline_values(timeline, "metrics", "mpi_share"), point);
    struct rs_time_slice part = {
        .memory_bytes =
            value_at(rs_timeline_values(timeline, RS_SERIES_MEMORY, RS_MEMORY_HELD), point),
        .memory_is_estimated =
            value_at(rs_timeline_values(timeline, RS_SERIES_MEMORY, RS_MEMORY_UNSURE), point) > 0,
        .gpu_busy_s = isnan(gpu) ? 0 : gpu * span_s,
        .gpu_s = isnan(gpu) ? 0 : span_s,
        .old_mpi_s = isnan(mpi) ? 0 : mpi * span_s,
        .old_window_s = isnan(mpi) ? 0 : span_s,
    };
    const double share = own_share(timed, timeline, point);
    for (size_t i = 0; i < RS_ENERGY_DOMAIN_COUNT; i++) {
        const double joules = value_at(
            rs_timeline_values(timeline, RS_SERIES_ENERGY, rs_energy_domain_names[i]), point);
        part.joules[i] = i == RS_ENERGY_GPU ? fmax(joules, 0) : share > 0 ? share * joules : 0;
    }
    return part;
}

static void add_record(struct rs_time_slices *slices, const struct rs_timed_record *timed)
{
    const struct rs_summary *summary = slices->axis->summary;
    struct source source = begin(slices, timed->edges);
    struct rs_timeline timeline;
    struct rs_spill_transfer *transfer =
        rs_timeline_fetch(summary->results->spill, timed->record, &timeline);
    rs_keep_own_gpu_energy(&slices->axis->run->layout->nodes[timed->node], timed->record,
                           &timeline);
    const double **series = rs_alloc(summary->events.count, sizeof *series);
    double *counts = rs_alloc(summary->events.count, sizeof *counts);
    for (size_t e = 0; e < summary->events.count; e++)
        series[e] = rs_timeline_values(&timeline, RS_SERIES_COUNTS, summary->events.items[e]);
    for (size_t point = 0; point < timeline.point_count; point++) {
        struct rs_time_slice part = slice_of_point(timed, &timeline, point);
        part.counts = counts;
        const double share = own_share(timed, &timeline, point);
        for (size_t e = 0; e < summary->events.count; e++) {
            counts[e] = value_at(series[e], point);
            if (share < 1 && rs_event_is_per_socket(timed->record, summary->events.items[e]))
                counts[e] = share > 0 ? share * counts[e] : 0;
        }
        add_point(&source, point, &part);
    }
    free(counts);
    free(series);
    rs_spill_transfer_free(transfer);
    end(&source);
}

void rs_time_slices_add_node(struct rs_time_slices *slices, size_t node)
{
    for (size_t i = 0; i < slices->axis->record_count; i++)
        if (node == RS_NONE || slices->axis->records[i].node == node)
            add_record(slices, &slices->axis->records[i]);
}
