#include "record/derived_cells.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/derived_stacks.h"

/* Each of a thread's calls lasted the mean time that leaders saw for that region and team size. */
static void derive_openmp_times(const struct rs_table *all, const struct rs_thread_record *thread)
{
    const struct rs_table *own = rs_tables_find(&thread->tables, &rs_openmp_table);
    const double members = fmax((double)thread->members, 1);
    for (size_t i = 0; i < own->row_count; i++) {
        int64_t *row = rs_table_row(own, i);
        const int64_t *team = rs_table_row(all, rs_table_find(all, row));
        const double led = (double)team[RS_OPENMP_LED_CALLS],
                     share = led > 0 ? fmin((double)row[RS_OPENMP_CALLS] / led, members) : 0;
        const int64_t time_ns = llround(fmin((double)team[RS_OPENMP_LED] * share, 0x1p62));
        row[RS_OPENMP_TIME] = time_ns > row[RS_OPENMP_BUSY] ? time_ns : row[RS_OPENMP_BUSY];
        row[RS_OPENMP_WAIT] =
            row[RS_OPENMP_BUSY] < 0 ? RS_UNKNOWN : row[RS_OPENMP_TIME] - row[RS_OPENMP_BUSY];
    }
}

static void derive_computing(struct rs_thread_record *thread)
{
    if (!thread->counts || rs_tables_find(&thread->tables, &rs_phase_table)->row_count == 0)
        return;
    struct rs_table *phases = rs_tables_get(&thread->tables, &rs_phase_table, 0);
    int64_t *computing = rs_alloc(phases->width, sizeof *computing);
    computing[0] = rs_text_id(rs_phase_names[RS_PHASE_COMPUTE]);
    for (size_t i = 0; i < phases->counter_count; i++) {
        const int64_t whole = (int64_t)(thread->counts[i].reading.value & INT64_MAX);
        int64_t waited = 0;
        RS_EACH_ROW (row, phases)
            rs_merge_cell(RS_MERGE_SUM, &waited, row[1 + i]);
        /* A running thread's counters are not all read at one instant. */
        computing[1 + i] = waited < 0 ? RS_UNKNOWN : whole > waited ? whole - waited : 0;
    }
    rs_table_merge_row(phases, computing);
    free(computing);
}

void rs_derive_cells(struct rs_rank_record *rank)
{
    struct rs_table all = rs_table_make(&rs_openmp_table, 0);
    for (size_t i = 0; i < rank->thread_count; i++)
        rs_table_merge(&all, rs_tables_find(&rank->threads[i].tables, &rs_openmp_table));
    for (size_t i = 0; i < rank->thread_count; i++) {
        derive_openmp_times(&all, &rank->threads[i]);
        derive_computing(&rank->threads[i]);
    }
    free(all.cells);
    rs_derive_stacks(&rank->tables);
}
