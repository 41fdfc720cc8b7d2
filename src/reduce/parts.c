#include "reduce/parts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "util/memory.h"

struct rs_part_sum {
    struct rs_part part;
    struct rs_tally tally;   /* within a node */
    struct rs_total *totals; /* across nodes, whose columns differ */
};

struct work {
    const struct rs_columns *columns;
    struct rs_summary *summary;
    struct rs_total *totals;
};

static struct rs_part_sum *sum_for(struct rs_part_sums *sums, const struct rs_part *like)
{
    char *key = rs_format("%d %s", like->kind, like->name);
    const size_t index = rs_name_index_intern(&sums->index, key);
    free(key);
    if (index == sums->count)
        RS_PUSH(sums->items, sums->count)->part =
            (struct rs_part){ .kind = like->kind, .name = like->name };
    return &sums->items[index];
}

static void add_times(struct rs_part_times *sum, const struct rs_part_times *part)
{
    sum->calls += part->calls;
    sum->time_s += part->time_s;
    sum->busy_s += part->busy_s;
    sum->wait_s += part->wait_s;
}

static void add_sums(struct rs_part_sums *sums, const struct rs_part_sums *parts,
                     const struct work *work)
{
    for (const struct rs_part_sum *part = parts->items; part < parts->items + parts->count;
         part++) {
        struct rs_part_sum *sum = sum_for(sums, &part->part);
        add_times(&sum->part.times, &part->part.times);
        rs_tally_add(&sum->tally, work->columns, &part->tally);
    }
}

void rs_tally_add_share(struct rs_tally *tally, const struct rs_columns *columns,
                        const struct rs_record *record, const struct rs_thread_record *thread,
                        const int64_t *share)
{
    static char not_shared_out[] =
        "it could not be read at the boundaries: papi: events never are, and others "
        "need descriptors, within the upper half of 'ulimit -n'";
    const size_t count = record->thread_counters.count;
    struct rs_thread_record part = *thread;
    part.counts = rs_alloc(count, sizeof *part.counts);
    for (size_t i = 0; i < count; i++) {
        part.counts[i] = thread->counts[i];
        part.counts[i].reading.value = (uint64_t)share[i];
        if (share[i] < 0 && !part.counts[i].missing)
            part.counts[i].missing = not_shared_out;
    }
    rs_tally_add_thread(tally, columns, record, &part);
    free(part.counts);
}

static void add_phases(struct rs_part_sums *sums, const struct work *work,
                       const struct rs_record *record, const struct rs_thread_record *thread)
{
    const size_t count = record->thread_counters.count;
    const int64_t *waiting = thread->activity.waiting_counts;
    int64_t *compute = rs_alloc(count, sizeof *compute);
    for (size_t i = 0; i < count; i++) {
        const int64_t in_mpi = waiting[i], at_barriers = waiting[count + i];
        const uint64_t whole = thread->counts[i].reading.value,
                       waited = (uint64_t)in_mpi + (uint64_t)at_barriers;
        /* A running thread's counters are not all read at one instant. */
        compute[i] = in_mpi < 0 || at_barriers < 0 ? RS_NOT_SHARED_OUT
                     : whole > waited              ? (int64_t)(whole - waited)
                                                   : 0;
    }
    for (size_t phase = 0; phase < RS_PHASE_COUNT; phase++)
        rs_tally_add_share(&sum_for(sums, &(struct rs_part){ .kind = RS_PART_PHASE,
                                                             .name = rs_phase_names[phase] })
                                ->tally,
                           work->columns, record, thread,
                           phase == RS_PHASE_COMPUTE ? compute : waiting + (phase - 1) * count);
    free(compute);
}

/* The mean time of a call, from fork to join, for each region and size of team in one rank. */
struct leads {
    struct rs_name_index index;
    struct lead {
        double calls, time_s;
    } * items;
    size_t count;
};

static struct lead *lead_of(struct leads *leads, const struct rs_region_record *region)
{
    char *key = rs_format("%" PRIu64 " %s", region->team, region->name);
    const size_t index = rs_name_index_intern(&leads->index, key);
    free(key);
    if (index == leads->count)
        (void)RS_PUSH(leads->items, leads->count);
    return &leads->items[index];
}

static struct rs_part_times times_of(const struct rs_region_record *region, struct leads *leads)
{
    const double calls = (double)region->calls, busy_s = (double)region->busy_ns * 1e-9;
    const struct lead *lead = lead_of(leads, region);
    const double time_s = lead->calls > 0 ? lead->time_s * fmin(calls / lead->calls, 1) : 0;
    return (struct rs_part_times){ calls, fmax(time_s, busy_s), busy_s, fmax(time_s - busy_s, 0) };
}

static void add_region(struct rs_part_sums *sums, const struct work *work,
                       const struct rs_placed_rank *rank, size_t thread_id,
                       const struct rs_region_record *region, struct leads *leads)
{
    const double runs = (double)work->columns->run_count;
    struct rs_part_sum *sum =
        sum_for(sums, &(struct rs_part){ .kind = RS_PART_OPENMP, .name = region->name });
    struct rs_part *part = &sum->part;
    struct rs_part_times own = times_of(region, leads);
    own = (struct rs_part_times){ own.calls / runs, own.time_s / runs, own.busy_s / runs,
                                  own.wait_s / runs };
    size_t index = 0;
    while (index < part->thread_count && part->threads[index].id != thread_id)
        index++;
    if (index == part->thread_count)
        RS_PUSH(part->threads, part->thread_count)->id = thread_id;
    add_times(&part->threads[index].times, &own);
    /* A team's call is one call, and takes the time that its leader saw. */
    own.calls = (double)region->led_calls / runs;
    own.time_s = (double)region->led_ns * 1e-9 / runs;
    add_times(&part->times, &own);
    if (region->counts)
        rs_tally_add_share(&sum->tally, work->columns, rank->record,
                           &rank->data->threads[thread_id], region->counts);
}

static void add_regions(struct rs_part_sums *sums, const struct work *work,
                        const struct rs_placed_rank *rank)
{
    const struct rs_thread_record *threads = rank->data->threads;
    struct leads leads = { 0 };
    for (size_t t = 0; t < rank->data->thread_count; t++) {
        for (size_t i = 0; i < threads[t].activity.region_count; i++) {
            const struct rs_region_record *region = &threads[t].activity.regions[i];
            struct lead *lead = lead_of(&leads, region);
            lead->calls += (double)region->led_calls;
            lead->time_s += (double)region->led_ns * 1e-9;
        }
    }
    for (size_t t = 0; t < rank->data->thread_count; t++)
        for (size_t i = 0; i < threads[t].activity.region_count; i++)
            if (threads[t].activity.regions[i].kind == RS_REGION_OPENMP)
                add_region(sums, work, rank, t, &threads[t].activity.regions[i], &leads);
    rs_name_index_free(&leads.index);
    free(leads.items);
}

/* A part has no wall time of its own, and socket-wide counts cannot be shared out to it. */
static void evaluate(struct rs_part *part, const struct rs_summary *summary,
                     const struct rs_kind *kind, const struct rs_total *totals, bool of_thread)
{
    rs_scope_clear(&part->scope);
    rs_scope_evaluate(
        &part->scope, summary, kind, totals,
        &(struct rs_extent){ of_thread ? RS_SCOPE_THREAD : RS_SCOPE_RANK, NAN, NAN, NAN });
}

static void hand_over(struct rs_part_sums *sums, struct rs_scope *scope)
{
    for (struct rs_part_sum *sum = sums->items; sum < sums->items + sums->count; sum++) {
        *RS_PUSH(scope->parts, scope->part_count) = sum->part;
        rs_tally_free(&sum->tally);
        free(sum->totals);
    }
    rs_name_index_free(&sums->index);
    free(sums->items);
}

static void add_to_job(struct rs_part_sums *job, const struct rs_part *part,
                       const struct work *work)
{
    const size_t count = work->summary->events.count;
    struct rs_part_sum *sum = sum_for(job, part);
    add_times(&sum->part.times, &part->times);
    if (!sum->totals) {
        sum->totals = rs_alloc(count, sizeof *sum->totals);
        for (size_t i = 0; i < count; i++)
            sum->totals[i].coverage = 1;
    }
    for (size_t i = 0; i < count; i++)
        rs_total_add(&sum->totals[i], 1, &work->totals[i]);
}

/* Uses up `sums`. `job` is NULL except for a node. */
static void finish(struct rs_part_sums *sums, const struct work *work, struct rs_scope *scope,
                   bool of_thread, struct rs_part_sums *job)
{
    for (struct rs_part_sum *sum = sums->items; sum < sums->items + sums->count; sum++) {
        rs_tally_totals(&sum->tally, work->columns,
                        "parallel regions are counted apart only with --split", work->totals);
        evaluate(&sum->part, work->summary, work->columns->kind, work->totals, of_thread);
        if (job)
            add_to_job(job, &sum->part, work);
    }
    hand_over(sums, scope);
}

static void reduce_rank(const struct rs_layout *runs, size_t index, const struct work *work,
                        struct rs_part_sums *node)
{
    struct rs_rank_summary *rank = &work->summary->ranks[index];
    struct rs_part_sums sums = { 0 };
    for (size_t t = 0; t < rank->thread_count; t++) {
        struct rs_part_sums phases = { 0 };
        for (size_t run = 0; run < work->columns->run_count; run++) {
            const struct rs_placed_rank *placed = &runs[run].ranks[index];
            if (t < placed->data->thread_count && placed->data->threads[t].activity.waiting_counts)
                add_phases(&phases, work, placed->record, &placed->data->threads[t]);
        }
        add_sums(&sums, &phases, work);
        finish(&phases, work, &rank->threads[t].scope, true, NULL);
    }
    for (size_t run = 0; run < work->columns->run_count; run++)
        add_regions(&sums, work, &runs[run].ranks[index]);
    add_sums(node, &sums, work);
    finish(&sums, work, &rank->scope, false, NULL);
}

void rs_reduce_parts(const struct rs_layout *runs, size_t node, const struct rs_columns *columns,
                     struct rs_summary *summary, struct rs_part_sums *job)
{
    const struct work work = { columns, summary,
                               rs_alloc(summary->events.count, sizeof(struct rs_total)) };
    const struct rs_placed_node *placed = &runs[0].nodes[node];
    struct rs_part_sums sums = { 0 };
    for (size_t i = 0; i < placed->rank_count; i++)
        reduce_rank(runs, placed->ranks[i], &work, &sums);
    finish(&sums, &work, &summary->nodes[node].scope, false, job);
    free(work.totals);
    rs_reduce_named_regions(runs, node, columns, summary, &job->named);
}

void rs_finish_job_parts(struct rs_part_sums *sums, struct rs_summary *summary)
{
    for (size_t i = 0; i < sums->count; i++)
        evaluate(&sums->items[i].part, summary, summary->kinds->common, sums->items[i].totals,
                 false);
    hand_over(sums, &summary->job);
    rs_finish_named_regions(&sums->named, summary);
}
