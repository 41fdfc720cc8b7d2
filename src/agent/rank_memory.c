#include "agent/rank_memory.h"

#include "agent/node_page.h"
#include "agent/procfs.h"
#include "base/clock.h"

/* Between looks, which keeps them under 1% of one CPU on a node of many processes. */
#define SHORTEST_GAP_NS (100 * RS_NS_PER_MS)
#define GAP_PER_PROCESS_NS (3 * RS_NS_PER_MS)
enum {
    REST_PER_COST = 100,
    NOTABLE_ONE_IN = 20,
    GROWTH_ONE_IN = 50,
    SMALL_PROCESS_BYTES = 4 << 20
};

struct look {
    uint64_t bytes; /* resident, with a shared page once for each process that has it */
    struct rs_resident largest;
    uint64_t unseen_bytes; /* by which new peaks since the last look exceed what is held now */
};

static bool belongs(const struct rs_process *process, const struct rs_rank_totals *totals)
{
    return process->totals == totals && process->heard;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Gives the peak. */
static uint64_t raise_peak(struct rs_rank_totals *totals, uint64_t bytes)
{
    rs_merge_cell(RS_MERGE_MAX, &totals->figures[RS_PEAK_MEMORY_BYTES], (int64_t)bytes);
    return (uint64_t)totals->figures[RS_PEAK_MEMORY_BYTES];
}

static struct look look_at(const struct rs_process_table *table, struct rs_rank_totals *totals)
{
    struct look look = { 0 };
    for (size_t i = 0; i < table->process_count; i++) {
        struct rs_process *process = table->processes[i];
        if (!belongs(process, totals))
            continue;
        const struct rs_resident resident = rs_process_resident(process->pid);
        if (resident.peak_bytes > larger(process->known_peak_bytes, resident.bytes))
            look.unseen_bytes += resident.peak_bytes - resident.bytes;
        process->known_peak_bytes = larger(process->known_peak_bytes, resident.peak_bytes);
        look.bytes += resident.bytes;
        look.largest = resident.bytes >= look.largest.bytes ? resident : look.largest;
        raise_peak(totals, resident.peak_bytes);
    }
    return look;
}

/* With each page once. Libraries that other ranks map too count in full, as for one process. */
static uint64_t walk_pages(const struct rs_process_table *table, struct rs_rank_totals *totals,
                           const struct look *look)
{
    uint64_t bytes = 0, file_bytes = 0, walked_bytes = 0;
    for (size_t i = 0; i < table->process_count; i++) {
        if (!belongs(table->processes[i], totals))
            continue;
        const struct rs_resident share = rs_process_proportional(table->processes[i]->pid);
        bytes += share.bytes;
        file_bytes += share.file_bytes;
        walked_bytes += share.walked_bytes;
        rs_note_progress();
    }
    bytes += larger(file_bytes, look->largest.file_bytes) - file_bytes;
    totals->memory.repeated_bytes = larger(walked_bytes, bytes) - bytes;
    /* What was given back between the look and the walk may have been nobody else's. */
    if (walked_bytes < look->bytes)
        totals->memory.possible_bytes =
            larger(totals->memory.possible_bytes, bytes + look->bytes - walked_bytes);
    return bytes;
}

void rs_rank_memory_sample(const struct rs_process_table *table, struct rs_rank_totals *totals)
{
    struct rs_memory_looks *looks = &totals->memory;
    looks->due_ns = UINT64_MAX;
    if (totals->live_processes < 2 || rs_process_table_is_around_ranks(table, totals))
        return;
    const uint64_t now = rs_now_ns();
    const struct look look = look_at(table, totals);
    looks->looked_ns = now;
    looks->processes_seen = totals->live_processes;
    uint64_t peak = raise_peak(totals, 0);
    /* The kernel's peak will do for a program under a script. */
    const bool is_spread = look.bytes - look.largest.bytes > look.bytes / NOTABLE_ONE_IN;
    const uint64_t gap_ns = larger(SHORTEST_GAP_NS, table->process_count * GAP_PER_PROCESS_NS);
    if (is_spread)
        looks->due_ns = (now / gap_ns + 1) * gap_ns;
    if (look.bytes < looks->walked_bytes)
        looks->walked_bytes = look.bytes;
    /* With no more resident, only the copying of shared pages can have raised the peak. */
    const bool has_grown = look.bytes > looks->walked_bytes + peak / GROWTH_ONE_IN;
    if (is_spread && look.bytes > peak && (has_grown || now >= looks->rest_until_ns)) {
        const uint64_t cpu_ns = rs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        peak = raise_peak(totals, walk_pages(table, totals, &look));
        looks->walked_bytes = look.bytes;
        looks->rest_until_ns = now + (rs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) *
                                         REST_PER_COST * table->process_count /
                                         totals->live_processes;
    }
    const uint64_t once_bytes = larger(look.bytes, looks->repeated_bytes) - looks->repeated_bytes,
                   held_bytes = rs_clamp_ns(larger(once_bytes, look.largest.bytes), 0, peak);
    looks->possible_bytes = larger(looks->possible_bytes, held_bytes + look.unseen_bytes);
}

/* A script may end a thousand small processes in a second, and each waits for the look. */
void rs_rank_memory_sample_at_exit(const struct rs_process_table *table,
                                   const struct rs_process *process)
{
    struct rs_rank_totals *totals = process->totals;
    if (process->facts.figures[RS_PEAK_MEMORY_BYTES] > SMALL_PROCESS_BYTES ||
        totals->live_processes > totals->memory.processes_seen ||
        rs_ns_since(totals->memory.looked_ns) > SHORTEST_GAP_NS)
        rs_rank_memory_sample(table, totals);
}
