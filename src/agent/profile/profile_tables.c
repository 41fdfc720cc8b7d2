#include "agent/profile/profile_tables.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/code/elf_file.h"
#include "agent/profile/stack_tables.h"
#include "base/clock.h"
#include "base/memory.h"

/* As stored, with their texts. Together they are under 20 kB. */
enum { FUNCTION_BYTES = 9500, LINE_BYTES = 6500, LIBRARY_BYTES = 2500 };

/* A rank with no sample and less CPU time has no profile, and needs no excuse. */
#define NOTABLE_CPU_NS (50 * RS_NS_PER_MS)
/* Of an event that a rank counted, what its samples must stand for if ratios are to be taken. */
static const double least_coverage = 0.75;
/* A loss of less of the time goes unmentioned. */
static const double negligible_loss = 0.05;

struct totals {
    int64_t sampled_ns, unsampled_ns;
    int64_t *sampled, *unsampled; /* per counter; RS_UNKNOWN if it cannot be given to rows */
};

static int64_t time_of(const int64_t *sums)
{
    int64_t ns = 0;
    for (size_t i = 0; i < RS_ACTIVITY_COUNT; i++)
        ns += sums[RS_SUM_TIMES + i];
    return ns;
}

static bool is_hardware(const struct rs_counter_setup *setup, size_t column)
{
    for (size_t i = 0; i < setup->wanted.counter_count; i++)
        if (setup->perf_column[i] == column && setup->wanted.counters[i].type != PERF_TYPE_SOFTWARE)
            return true;
    return false;
}

static struct totals totals_of(const struct rs_profile *profile,
                               const struct rs_counter_setup *setup,
                               const struct rs_rank_record *rank)
{
    const size_t count = setup->column_count;
    struct totals totals = { 0, 0, rs_alloc(count, sizeof(int64_t)),
                             rs_alloc(count, sizeof(int64_t)) };
    RS_EACH_ROW (row, &profile->lines) {
        totals.sampled_ns += time_of(row);
        for (size_t i = 0; i < count; i++)
            totals.sampled[i] += row[RS_SUM_COUNTERS + i];
    }
    for (const struct rs_thread_record *thread = rank->threads;
         thread < rank->threads + rank->thread_count; thread++) {
        totals.unsampled_ns += (int64_t)thread->usage.cpu_ns;
        for (size_t i = 0; i < count; i++)
            totals.unsampled[i] += (int64_t)thread->counts[i].reading.value;
    }
    totals.unsampled_ns =
        totals.unsampled_ns > totals.sampled_ns ? totals.unsampled_ns - totals.sampled_ns : 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_covered =
            !is_hardware(setup, i) ||
            (double)totals.sampled[i] >= least_coverage * (double)totals.unsampled[i];
        totals.unsampled[i] =
            totals.unsampled[i] > totals.sampled[i] ? totals.unsampled[i] - totals.sampled[i] : 0;
        if (!setup->is_sampled[i] || !is_covered)
            totals.sampled[i] = totals.unsampled[i] = RS_UNKNOWN;
    }
    return totals;
}

/* The column of the sums that a table's column is a copy of, or RS_NONE. */
static size_t source_of(const struct rs_table *sums, const struct rs_column_def *column)
{
    for (size_t i = 0; i < RS_SUM_COUNTERS; i++)
        if (strcmp(sums->def->columns[i].name, column->name) == 0)
            return i;
    return RS_NONE;
}

/* Its column of samples holds the sum of their squares, until they are all added. */
static struct rs_table project(const struct rs_table_def *def, const struct rs_table *sums,
                               const struct totals *totals, bool uses_mpi)
{
    struct rs_table table = rs_table_make(def, sums->counter_count);
    const size_t count = rs_column_count(def);
    size_t sources[RS_MOST_COLUMNS];
    for (size_t i = 0; i < count; i++)
        sources[i] = source_of(sums, &def->columns[i]);
    RS_EACH_ROW (sum, sums) {
        int64_t *row = rs_table_append(&table), *values = row + def->time;
        for (size_t i = 0; i < count; i++)
            row[i] = sources[i] == RS_NONE ? RS_UNKNOWN : sum[sources[i]];
        values[RS_PROFILE_TIME] = time_of(sum);
        values[RS_PROFILE_SAMPLES] = sum[RS_SUM_SQUARES];
        /* A program may use MPI's network libraries by itself. */
        values[RS_PROFILE_COMPUTE] += uses_mpi ? 0 : values[RS_PROFILE_MPI];
        values[RS_PROFILE_MPI] = uses_mpi ? values[RS_PROFILE_MPI] : 0;
        for (size_t i = 0; i < sums->counter_count; i++)
            row[count + i] = totals->sampled[i] < 0 ? RS_UNKNOWN : sum[RS_SUM_COUNTERS + i];
    }
    rs_table_sort(&table);
    return table;
}

/* Samples of unequal weight tell as much as fewer equal ones would. */
static void count_samples(const struct rs_table *table)
{
    for (size_t i = 0; i < table->row_count; i++) {
        int64_t *values = rs_table_row(table, i) + table->def->time;
        const double us = (double)values[RS_PROFILE_TIME] * 1e-3,
                     squares = (double)values[RS_PROFILE_SAMPLES];
        values[RS_PROFILE_SAMPLES] = squares > 0 ? llround(fmax(us * us / squares, 1)) : 0;
    }
}

static void name_row(const struct rs_table_def *def, int64_t *row, const char *name)
{
    for (size_t i = 0; i < rs_column_count(def); i++)
        if (i < def->time || def->columns[i].merge != RS_MERGE_SUM || def->columns[i].is_optional)
            row[i] = i < def->time && def->columns[i].unit == RS_UNIT_TEXT ? rs_text_id(name)
                                                                           : RS_UNKNOWN;
}

struct ranked_row {
    double share; /* its largest: of the time, or of any event */
    int64_t *cells;
};

static int by_falling_share(const void *left, const void *right)
{
    return RS_ORDER(((const struct ranked_row *)right)->share,
                    ((const struct ranked_row *)left)->share);
}

static void keep_costliest(struct rs_table *table, const struct totals *totals, size_t bytes)
{
    const struct rs_table_def *def = table->def;
    struct ranked_row *ranked = rs_alloc(table->row_count, sizeof *ranked);
    for (size_t r = 0; r < table->row_count; r++) {
        int64_t *row = rs_table_row(table, r), *counts = row + table->width - table->counter_count;
        /* With stacks, callers rank too, though behind those that did the work. */
        const double ns =
            fmax((double)row[def->time],
                 def == &rs_function_table ? (double)row[RS_FUNCTION_INCLUSIVE] / 4 : 0);
        ranked[r] = (struct ranked_row){ ns / fmax((double)totals->sampled_ns, 1), row };
        for (size_t i = 0; i < table->counter_count; i++)
            if (counts[i] > 0)
                ranked[r].share =
                    fmax(ranked[r].share, (double)counts[i] / (double)totals->sampled[i]);
    }
    rs_sort(ranked, table->row_count, sizeof *ranked, by_falling_share);
    size_t used = table->row_count > 0 ? 2 * rs_stored_row_size(table, ranked->cells) : 0;
    for (size_t r = 0; r < table->row_count; r++) {
        used += used <= bytes ? rs_stored_row_size(table, ranked[r].cells) : 0;
        if (used > bytes || r + 2 >= def->most_rows)
            name_row(def, ranked[r].cells, RS_OTHER_ROWS);
    }
    free(ranked);
    rs_table_sort(table);
}

static void add_unsampled(struct rs_table *table, const struct totals *totals)
{
    int64_t *row = rs_alloc(table->width, sizeof *row);
    name_row(table->def, row, RS_NOT_SAMPLED);
    row[table->def->time] = totals->unsampled_ns;
    memcpy(row + table->width - table->counter_count, totals->unsampled,
           table->counter_count * sizeof *row);
    rs_table_merge_row(table, row);
    free(row);
}

/* A tick is also missed while a hypervisor has taken the CPU away. The kernel's own account of
 * system time knows better. */
static void bound_kernel_time(struct rs_profile *profile, const struct rs_counter_setup *setup,
                              const struct rs_rank_record *rank)
{
    const int64_t kernel = rs_text_id(RS_KERNEL_CODE);
    const struct rs_table row = rs_table_slice(&profile->lines, (int64_t[]){ kernel, kernel }, 2);
    struct rs_usage usage = { 0 };
    for (size_t i = 0; i < rank->thread_count; i++)
        rs_usage_add(&usage, &rank->threads[i].usage);
    const int64_t most_ns = (int64_t)usage.cpu_ns - (int64_t)usage.user_ns;
    if (!row.cells || row.cells[RS_SUM_TIMES + RS_IN_KERNEL] <= most_ns)
        return;
    const int64_t ns = most_ns > 0 ? most_ns : 0;
    row.cells[RS_SUM_TIMES + RS_IN_KERNEL] = ns;
    for (size_t i = 0; i < setup->column_count; i++)
        row.cells[RS_SUM_COUNTERS + i] = setup->is_clock[i] ? ns : 0;
}

static void share_out_slots(struct rs_profile *profile, const struct rs_counter_setup *setup,
                            const struct rs_rank_record *rank)
{
    double slots = 0, cycles = 0;
    for (size_t i = 0; setup->has_slots && i < rank->thread_count; i++) {
        slots += (double)rank->threads[i].counts[setup->slots_column].reading.value;
        cycles += (double)rank->threads[i].counts[setup->cycles_column].reading.value;
    }
    for (size_t i = 0; cycles > 0 && i < profile->lines.row_count; i++) {
        int64_t *counts = rs_table_row(&profile->lines, i) + RS_SUM_COUNTERS;
        counts[setup->slots_column] =
            llround((double)counts[setup->cycles_column] * slots / cycles);
    }
}

/* More than loading and unloading them takes. */
static bool has_time_in_mpi_libraries(const struct rs_profile *profile, const struct totals *totals)
{
    enum { LEAST_NS = 50000000, LEAST_ONE_IN = 50 };
    int64_t ns = 0;
    RS_EACH_ROW (row, &profile->lines)
        ns += row[RS_SUM_TIMES + RS_IN_MPI];
    return ns >= LEAST_NS && ns >= totals->sampled_ns / LEAST_ONE_IN;
}

void rs_profile_to_tables(struct rs_profile *profile, const struct rs_profile_rules *rules,
                          struct rs_rank_record *rank)
{
    static const struct {
        const struct rs_table_def *def;
        size_t bytes;
    } parts[] = { { &rs_function_table, FUNCTION_BYTES },
                  { &rs_line_table, LINE_BYTES },
                  { &rs_library_table, LIBRARY_BYTES } };
    bound_kernel_time(profile, rules->setup, rank);
    share_out_slots(profile, rules->setup, rank);
    const struct totals totals = totals_of(profile, rules->setup, rank);
    const bool has_profile =
        profile->lines.row_count > 0 || (uint64_t)totals.unsampled_ns >= NOTABLE_CPU_NS;
    rank->has_uncounted_mpi = !rank->mpi_library && rank->rank != RS_NO_RANK &&
                              rank->ending != RS_STILL_RUNNING &&
                              has_time_in_mpi_libraries(profile, &totals);
    bool has_loss = (double)totals.unsampled_ns > negligible_loss * (double)totals.sampled_ns;
    for (size_t i = 0; i < rules->setup->column_count; i++)
        has_loss =
            has_loss ||
            (rules->setup->is_sampled[i] &&
             (totals.sampled[i] < 0 ||
              (double)totals.unsampled[i] > (1 - least_coverage) * (double)totals.sampled[i]));
    for (size_t i = 0; has_profile && i < RS_COUNT(parts); i++) {
        struct rs_table table =
            project(parts[i].def, &profile->lines, &totals, rank->mpi_library != NULL);
        if (rules->calls && table.def == &rs_function_table)
            rs_add_inclusive_times(&table, profile, rules->calls);
        keep_costliest(&table, &totals, parts[i].bytes);
        count_samples(&table);
        add_unsampled(&table, &totals);
        table.missing = has_loss && profile->loss ? profile->loss : rs_elf_load_failure();
        *rs_tables_get(&rank->tables, table.def, 0) = table;
    }
    if (rules->calls && has_profile)
        rs_add_frames(rs_tables_get(&rank->tables, &rs_frame_table, 0), profile, rules->calls);
    free(totals.sampled);
    free(totals.unsampled);
}

void rs_note_no_profile(struct rs_rank_record *rank, const char *why)
{
    rs_tables_get(&rank->tables, &rs_function_table, 0)->missing = why;
}
