#include "report/mpi_text.h"

#include <math.h>
#include <stdlib.h>

#include "report/columns.h"
#include "report/json_parts.h"
#include "report/overview.h"
#include "util/memory.h"

static int by_falling_time(const void *left, const void *right)
{
    const struct rs_mpi_call *const *a = left, *const *b = right;
    const bool a_setup = rs_is_mpi_setup((*a)->name), b_setup = rs_is_mpi_setup((*b)->name);
    return a_setup != b_setup ? RS_ORDER(a_setup, b_setup) : RS_ORDER((*b)->time_ns, (*a)->time_ns);
}

struct rs_shown rs_show_call_time(const struct rs_mpi_call *call, double runs)
{
    const struct rs_metric_value time = { (double)call->time_ns * 1e-9 / runs,
                                          call->untimed_calls > 0 ? "sampled" : NULL };
    return rs_mark(rs_show_seconds(time.value), time);
}

static void add_call(struct rs_table *table, const struct rs_mpi_call *call, double runs)
{
    const double per_run = call->bytes_unknown ? NAN : 1 / runs;
    rs_table_row(table);
    rs_table_text(table, "call", call->name);
    rs_table_number(table, "calls", rs_show_count((double)call->calls / runs).text);
    rs_table_number(table, "time", rs_show_call_time(call, runs).text);
    rs_table_number(table, "bytes sent", rs_show_count((double)call->bytes_sent * per_run).text);
    rs_table_number(table, "bytes received",
                    rs_show_count((double)call->bytes_received * per_run).text);
}

static void add_sizes(struct rs_table *table, const struct rs_mpi_call *call, double runs)
{
    static const struct {
        const char *heading;
        int32_t last_class;
    } ranges[] = { { "under 64 B", 6 },    { "under 1 KiB", 10 },
                   { "under 16 KiB", 14 }, { "under 256 KiB", 18 },
                   { "under 4 MiB", 22 },  { "larger", RS_MPI_LARGEST_SIZE_CLASS } };
    const struct rs_mpi_bins *sizes = &call->sent_sizes;
    rs_table_row(table);
    rs_table_text(table, "call", call->name);
    for (size_t range = 0, i = 0; range < RS_COUNT(ranges); range++) {
        double messages = 0;
        while (i < sizes->count && sizes->items[i].key <= ranges[range].last_class)
            messages += (double)sizes->items[i++].messages;
        rs_table_number(table, ranges[range].heading, rs_show_count(messages / runs).text);
    }
}

static void print_calls(const struct rs_summary *summary, size_t most_rows, FILE *out)
{
    const struct rs_mpi_profile *mpi = &summary->mpi;
    const struct rs_mpi_call **calls = rs_alloc(mpi->call_count, sizeof *calls);
    struct rs_table totals = { .key_columns = 1 }, sizes = { .key_columns = 1 };
    size_t senders = 0;
    for (size_t i = 0; i < mpi->call_count; i++)
        calls[i] = &mpi->calls[i];
    rs_sort(calls, mpi->call_count, sizeof *calls, by_falling_time);
    for (size_t i = 0; i < mpi->call_count; i++) {
        if (i < most_rows)
            add_call(&totals, calls[i], (double)summary->runs_used);
        if (!calls[i]->bytes_unknown && calls[i]->sent_sizes.count > 0 && senders++ < most_rows)
            add_sizes(&sizes, calls[i], (double)summary->runs_used);
    }
    rs_print_cut_table(&totals, "MPI calls, summed over the ranks", mpi->call_count, out);
    rs_print_cut_table(&sizes, "Messages sent, by size", senders, out);
    free(calls);
}

static void add_flow(struct rs_table *table, const char *heading, const struct rs_mpi_flow *flow)
{
    rs_table_number(table, heading, rs_show_count(flow->messages).text);
    rs_table_number(table, "bytes", rs_show_count(flow->bytes).text);
}

static void print_traffic(const struct rs_summary *summary, size_t most_rows, FILE *out)
{
    struct rs_mpi_traffic *traffic = rs_sum_traffic(summary);
    const struct rs_mpi_traffic *job = &traffic[summary->node_count];
    const bool any = !job->unknown &&
                     job->on_node.messages + job->off_node.messages + job->unplaced.messages > 0;
    const size_t rows = !any ? 0 : summary->node_count > 1 ? summary->node_count + 1 : 1;
    struct rs_table table = { .key_columns = 1 };
    for (size_t row = 0; row < rows && row < most_rows; row++) {
        const struct rs_mpi_traffic *from = row == 0 ? job : &traffic[row - 1];
        rs_table_row(&table);
        rs_table_text(&table, "from", row == 0 ? "job" : summary->nodes[row - 1].record->host);
        add_flow(&table, "on node", &from->on_node);
        add_flow(&table, "off node", &from->off_node);
        if (job->unplaced.messages > 0)
            add_flow(&table, "unplaced", &from->unplaced);
    }
    rs_print_cut_table(&table, "Messages to single ranks, by where they went", rows, out);
    free(traffic);
}

void rs_print_mpi_tables(const struct rs_summary *summary, size_t most_rows, FILE *out)
{
    print_calls(summary, most_rows, out);
    print_traffic(summary, most_rows, out);
}
