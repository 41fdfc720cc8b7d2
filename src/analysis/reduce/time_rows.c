#include "analysis/reduce/time_rows.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/reduce/energy.h"
#include "analysis/reduce/evaluate.h"
#include "base/memory.h"

struct holder {
    const struct rs_scope *scope; /* over the whole run, whose reasons its parts have too */
    const struct rs_node_type *node_type;
    enum rs_scope_kind kind;
    double sockets;
};

static struct rs_metric_value part_of(struct rs_metric_value whole, double value, const char *why)
{
    if (isnan(whole.value))
        return whole;
    return (struct rs_metric_value){ value, isnan(value) ? why : whole.note };
}

static void set_energy(struct rs_scope *scope, const struct rs_scope *whole,
                       const struct rs_time_slice *slice, double span_s)
{
    static const char why[] = "its sensor was not read in this interval";
    scope->energy = rs_alloc(RS_ENERGY_VALUES, sizeof *scope->energy);
    for (size_t i = 0; i < RS_ENERGY_DOMAIN_COUNT; i++)
        scope->energy[i] = part_of(whole->energy[i], slice->joules[i], why);
    const struct rs_metric_value total = scope->energy[RS_ENERGY_TOTAL] =
        part_of(whole->energy[RS_ENERGY_TOTAL], rs_energy_total(scope->energy).value, why);
    scope->figures[RS_POWER_W] = (struct rs_metric_value){ total.value / span_s, total.note };
}

static void set_times(struct rs_scope *scope, const struct rs_time_slices *slices,
                      const struct rs_scope *whole, const struct rs_time_slice *slice)
{
    if (rs_time_use_total_s(&slice->use) > 0) {
        rs_set_time_figures(scope->figures, &slice->use, slices->uses);
        scope->figures[RS_CPU_TIME_S].value = slice->cpu_s;
    } else if (slice->old_window_s > 0) {
        scope->figures[RS_MPI_SHARE].value = slice->old_mpi_s / slice->old_window_s;
    }
    for (size_t i = 0; i < RS_FIGURE_COUNT; i++)
        if (!isnan(scope->figures[i].value) && !isnan(whole->figures[i].value))
            scope->figures[i].note = whole->figures[i].note;
}

static struct rs_scope *scope_of(const struct rs_time_slices *slices, size_t index,
                                 const struct holder *holder)
{
    const struct rs_summary *summary = slices->axis->summary;
    const struct rs_time_slice *slice = &slices->items[index];
    const double span_s = slices->edges.seconds[index + 1] - slices->edges.seconds[index];
    struct rs_scope *scope = rs_alloc(1, sizeof *scope);
    struct rs_total *totals = rs_alloc(summary->events.count, sizeof *totals);
    rs_scope_clear(scope);
    set_times(scope, slices, holder->scope, slice);
    for (size_t i = 0; i < summary->events.count; i++) {
        totals[i].mean = part_of(holder->scope->counts[i], slice->counts[i],
                                 "it was not counted in this run, or is read only at the end");
        totals[i].joined = totals[i].mean.value;
        totals[i].coverage = 1;
    }
    rs_scope_evaluate(scope, summary, holder->node_type, totals,
                      &(struct rs_extent){ holder->kind, span_s,
                                           slice->thread_s > 0 ? slice->thread_s / span_s : NAN,
                                           holder->sockets });
    if (holder->scope->energy)
        set_energy(scope, holder->scope, slice, span_s);
    free(totals);
    return scope;
}

static int64_t cell_if(bool is_known, double value)
{
    return is_known && value >= 0 ? llround(fmin(value, 0x1p62)) : RS_UNKNOWN;
}

/* A rank has no rows from before its start and after its end. */
static struct rs_summed_table rows_of(const struct rs_time_slices *slices,
                                      const struct holder *holder)
{
    struct rs_summed_table table = { rs_table_make(&rs_time_table, 0), 1,
                                     rs_alloc(slices->edges.count, sizeof *table.details), 0 };
    for (size_t i = 0; i < slices->edges.count; i++) {
        const struct rs_time_slice *slice = &slices->items[i];
        const bool has_files = slices->uses >> RS_USE_FILES & 1;
        if (holder->kind == RS_SCOPE_RANK && rs_time_use_total_s(&slice->use) == 0)
            continue;
        table.details[table.sums.row_count].scope = scope_of(slices, i, holder);
        int64_t *row = rs_table_append(&table.sums);
        row[RS_TIME_START] = cell_if(true, slices->edges.seconds[i] * 1e9);
        row[RS_TIME_END] = cell_if(true, slices->edges.seconds[i + 1] * 1e9);
        row[RS_TIME_MEMORY] = cell_if(slice->memory_bytes > 0, slice->memory_bytes);
        row[RS_TIME_BYTES_READ] = cell_if(has_files, slice->bytes[0]);
        row[RS_TIME_BYTES_WRITTEN] = cell_if(has_files, slice->bytes[1]);
        row[RS_TIME_GPU_UTILIZATION] =
            cell_if(slice->gpu_s > 0, slice->gpu_busy_s / slice->gpu_s * 1e6);
        row[RS_TIME_MEMORY_IS_ESTIMATED] = slice->memory_is_estimated;
    }
    return table;
}

static struct holder job_as_holder(const struct rs_summary *summary)
{
    struct holder job = { &summary->job, summary->node_types->common, RS_SCOPE_JOB, 0 };
    for (size_t i = 0; i < summary->node_count; i++)
        job.sockets +=
            summary->nodes[i].socket_count ? (double)summary->nodes[i].socket_count : NAN;
    return job;
}

/* Steps that follow each other within one slice did not hold their memory at once. */
static void take_memory_from_finer(struct rs_time_slices *slices, size_t node)
{
    const struct rs_edges edges = rs_edges_for(slices->axis, node, SIZE_MAX - 1);
    struct rs_time_slices finer = rs_time_slices_make(slices->axis, edges);
    rs_time_slices_add_node(&finer, node);
    for (size_t i = 0, next = 0; i < slices->edges.count; i++) {
        double *most = &slices->items[i].memory_bytes;
        for (*most = 0; next < edges.count && edges.seconds[next] < slices->edges.seconds[i + 1];
             next++)
            *most = fmax(*most, finer.items[next].memory_bytes);
    }
    rs_time_slices_free(&finer);
    free(edges.seconds);
}

/* A run that is left out may have other ranks and nodes than the summary. */
static size_t index_in_run(const struct rs_layout *layout, const struct rs_rank_summary *rank,
                           size_t index)
{
    for (size_t tried = 0; tried < layout->rank_count; tried++) {
        const size_t i = (index + tried) % layout->rank_count;
        if (layout->ranks[i].step == rank->step && layout->ranks[i].rank == rank->rank)
            return i;
    }
    return RS_NONE;
}

struct rs_summed_table rs_time_rows(const struct rs_time_axis *axis, enum rs_level level,
                                    size_t index, size_t most)
{
    const struct rs_summary *summary = axis->summary;
    const struct rs_layout *layout = axis->run->layout;
    const size_t rank =
        level == RS_BY_RANK ? index_in_run(layout, &summary->ranks[index], index) : RS_NONE;
    if (level == RS_BY_RANK && rank == RS_NONE)
        return (struct rs_summed_table){ .sums = rs_table_make(&rs_time_table, 0) };
    const size_t node = level == RS_BY_JOB    ? RS_NONE
                        : level == RS_BY_NODE ? index
                                              : layout->ranks[rank].node;
    const struct rs_timed_record *timed =
        level == RS_BY_RANK ? rs_timed_record_of(axis, layout->ranks[rank].record) : NULL;
    const struct rs_edges edges = timed ? timed->edges : rs_edges_for(axis, node, most);
    struct rs_time_slices slices = rs_time_slices_make(axis, edges);
    struct holder holder;
    if (level == RS_BY_JOB) {
        holder = job_as_holder(summary);
    } else {
        const struct rs_node_summary *own =
            &summary->nodes[level == RS_BY_NODE ? index : summary->ranks[index].node];
        holder =
            (struct holder){ &own->scope, rs_node_type_of(summary->node_types, own->record),
                             RS_SCOPE_NODE, own->socket_count ? (double)own->socket_count : NAN };
    }
    if (level == RS_BY_RANK) {
        holder =
            (struct holder){ &summary->ranks[index].scope, holder.node_type, RS_SCOPE_RANK, NAN };
        rs_time_slices_add_rank(&slices, rank, true);
    } else {
        rs_time_slices_add_node(&slices, node);
        if (layout->step_count > 1)
            take_memory_from_finer(&slices, node);
        rs_time_slices_add_ranks(&slices, node);
    }
    const struct rs_summed_table table = rows_of(&slices, &holder);
    rs_time_slices_free(&slices);
    if (!timed)
        free(edges.seconds);
    return table;
}
