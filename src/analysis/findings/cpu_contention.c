#include "analysis/findings/cpu_contention.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/node_workers.h"
#include "analysis/findings/wording.h"
#include "base/memory.h"

/* Per second of CPU time. The kernel preempts threads that compete far more often than this. */
static const double least_preemptions = 5;

/* Workers that may use the same places; or, summed, all that may use no others. */
struct group {
    const struct rs_worker *workers;
    size_t count;
    uint32_t word, last_word; /* of their mask that have a place */
    double cpu_s, busiest_s, life_s, queued_s, longest_queued_s;
};

struct search {
    const struct rs_node_workers *workers;
    enum rs_contention_kind level;
    struct group *groups;
    size_t group_count;
};

/* Ranks and OpenMP threads are meant to run at once. Other threads may be meant to take turns. */
static bool competes(const struct rs_worker *worker)
{
    return worker->thread->facts.role <= RS_ROLE_OPENMP ||
           worker->thread->forced_switches >= least_preemptions * worker->cpu_s;
}

static int by_places(const void *left, const void *right)
{
    const struct rs_worker *a = left, *b = right;
    const int order = memcmp(&a->cpus, &b->cpus, sizeof a->cpus);
    return order ? order : RS_ORDER(a->rank, b->rank);
}

/* Leaves the workers that count, in groups, and with cores for CPUs if so asked. */
static struct search group_workers(const struct rs_rule_context *context,
                                   struct rs_node_workers *workers, enum rs_contention_kind level)
{
    struct search search = { .workers = workers, .level = level };
    size_t kept = 0;
    for (struct rs_worker *worker = workers->workers; worker < workers->workers + workers->count;
         worker++) {
        if (level == RS_ON_CORES)
            worker->cpus = rs_cores_of(workers->node->record, &worker->cpus);
        if (rs_cpu_mask_count(&worker->cpus) > 0 && (level == RS_ON_CORES || competes(worker)) &&
            !rs_step_of(context, worker->rank)->crowded)
            workers->workers[kept++] = *worker;
    }
    workers->count = kept;
    rs_sort(workers->workers, kept, sizeof *workers->workers, by_places);
    struct group *group = NULL;
    for (const struct rs_worker *worker = workers->workers; worker < workers->workers + kept;
         worker++) {
        if (!group || memcmp(&worker->cpus, &group->workers->cpus, sizeof worker->cpus) != 0) {
            group = RS_PUSH(search.groups, search.group_count);
            group->workers = worker;
            while (worker->cpus.words[group->word] == 0)
                group->word++;
            group->last_word = RS_COUNT(worker->cpus.words) - 1;
            while (worker->cpus.words[group->last_word] == 0)
                group->last_word--;
        }
        group->count++;
        group->cpu_s += worker->cpu_s;
        group->busiest_s = fmax(group->busiest_s, worker->cpu_s);
        group->life_s += worker->thread->wall_s;
        group->queued_s += fmax(worker->thread->queued_s, 0);
        group->longest_queued_s = fmax(group->longest_queued_s, worker->thread->queued_s);
    }
    return search;
}

static bool is_within(const struct group *group, const struct rs_cpu_mask *places)
{
    for (size_t i = group->word; i <= group->last_word; i++)
        if (group->workers->cpus.words[i] & ~places->words[i])
            return false;
    return true;
}

static struct rs_contention crowd_on(const struct search *search, const struct rs_cpu_mask *places)
{
    struct group all = { 0 };
    for (const struct group *group = search->groups; group < search->groups + search->group_count;
         group++) {
        if (!is_within(group, places))
            continue;
        all.count += group->count;
        all.cpu_s += group->cpu_s;
        all.busiest_s = fmax(all.busiest_s, group->busiest_s);
        all.life_s += group->life_s;
        all.queued_s += group->queued_s;
        all.longest_queued_s = fmax(all.longest_queued_s, group->longest_queued_s);
    }
    const double room = (double)rs_cpu_mask_count(places);
    /* Threads that did little, or that lived one after another, count for less than one each. A
     * core's SMT threads never queue, so there the CPU time tells how many ran at once. */
    const double busy = search->level == RS_ON_CORES
                            ? all.cpu_s / search->workers->span_s
                            : fmin(all.cpu_s / all.busiest_s, all.life_s / search->workers->span_s);
    /* One thread too many among dozens hardly shows in CPU times, but it holds up all. */
    const bool has_surplus = search->level == RS_ON_CPUS &&
                             (all.cpu_s + all.queued_s) / search->workers->span_s >= room + 0.5;
    return (struct rs_contention){ .node = search->workers->node,
                                   .places = *places,
                                   .threads = all.count,
                                   .load = busy / room,
                                   .queued_s =
                                       busy > room ? all.cpu_s / room - all.cpu_s / busy : 0,
                                   .turns_s = has_surplus ? all.longest_queued_s : 0 };
}

/* The cores that neither the contending threads nor the other workers need. */
static size_t count_idle_cores(const struct search *search, const struct rs_cpu_mask *crowded)
{
    const enum rs_contention_kind level = search->level;
    const struct rs_record *node = search->workers->node->record;
    struct rs_cpu_mask used = *crowded;
    size_t others = 0;
    for (size_t i = 0; i < search->group_count; i++) {
        rs_cpu_mask_merge(&used, &search->groups[i].workers->cpus);
        others += is_within(&search->groups[i], crowded) ? 0 : search->groups[i].count;
    }
    const struct rs_cpu_mask all = rs_cores_of(node, NULL),
                             full = level == RS_ON_CORES ? *crowded : rs_cores_of(node, crowded),
                             reach = level == RS_ON_CORES ? used : rs_cores_of(node, &used);
    const size_t most = rs_cpu_mask_count(&full) + others, reached = rs_cpu_mask_count(&reach);
    return rs_cpu_mask_count(&all) - (most < reached ? most : reached);
}

static double delay_s(const struct rs_contention *contention)
{
    return fmax(contention->queued_s, contention->turns_s);
}

/* `room` is how many times their places the contending threads would have with the idle cores. */
static void charge(const struct search *search, const struct rs_contention *contention, double room,
                   struct rs_contentions *contentions, size_t **worst_ranks, size_t *worst_count)
{
    const double avoidable_s = contention->load > 1
                                   ? contention->queued_s * (1 - 1 / fmin(room, contention->load)) /
                                         (1 - 1 / contention->load)
                                   : 0;
    const bool is_worst = delay_s(contention) > 1.01 * delay_s(&contentions->worst);
    if (is_worst) {
        contentions->worst = *contention;
        free(*worst_ranks);
        *worst_ranks = NULL;
        *worst_count = 0;
    }
    for (const struct group *group = search->groups; group < search->groups + search->group_count;
         group++) {
        const size_t count = is_within(group, &contention->places) ? group->count : 0;
        for (size_t i = 0; i < count; i++) {
            const size_t rank = group->workers[i].rank;
            contentions->rank_count += contentions->queued_s[rank] == 0;
            contentions->queued_s[rank] = fmax(contentions->queued_s[rank], delay_s(contention));
            contentions->avoidable_s[rank] = fmax(contentions->avoidable_s[rank], avoidable_s);
            if (is_worst)
                *RS_PUSH(*worst_ranks, *worst_count) = rank;
        }
    }
}

struct rs_contentions rs_contentions_of(const struct rs_rule_context *context,
                                        enum rs_contention_kind level)
{
    const size_t ranks = context->budget.rank_count;
    struct rs_contentions contentions = { .in_worst = rs_alloc(ranks, sizeof(bool)),
                                          .queued_s = rs_alloc(ranks, sizeof(double)),
                                          .avoidable_s = rs_alloc(ranks, sizeof(double)) };
    size_t *worst_ranks = NULL, worst_count = 0;
    for (struct rs_node_workers workers = { 0 };
         rs_next_node_workers(context->summary, &workers);) {
        const struct search search = group_workers(context, &workers, level);
        struct rs_contention *found = NULL;
        struct rs_cpu_mask crowded = { 0 };
        size_t count = 0;
        for (size_t i = 0; i < search.group_count; i++) {
            const struct rs_contention contention =
                crowd_on(&search, &search.groups[i].workers->cpus);
            if ((contention.load > 1.001 && contention.queued_s > 0) || contention.turns_s > 0) {
                *RS_PUSH(found, count) = contention;
                rs_cpu_mask_merge(&crowded, &contention.places);
            }
        }
        const size_t idle_cores = count ? count_idle_cores(&search, &crowded) : 0;
        for (size_t i = 0; i < count; i++) {
            found[i].idle_cores = idle_cores;
            charge(&search, &found[i], 1 + (double)idle_cores / (double)rs_cpu_mask_count(&crowded),
                   &contentions, &worst_ranks, &worst_count);
        }
        free(found);
        free(search.groups);
    }
    for (size_t i = 0; i < worst_count; i++)
        contentions.in_worst[worst_ranks[i]] = true;
    free(worst_ranks);
    return contentions;
}

void rs_contentions_free(struct rs_contentions *contentions)
{
    free(contentions->in_worst);
    free(contentions->queued_s);
    free(contentions->avoidable_s);
}

char *rs_say_worst_contention(const struct rs_summary *summary,
                              const struct rs_contentions *contentions,
                              enum rs_contention_kind level)
{
    const struct rs_contention *contention = &contentions->worst;
    size_t count, members = 0;
    int32_t *numbers = rs_cpu_mask_items(&contention->places, &count);
    char *ranks = rs_say_ranks(summary, contentions->in_worst, 0, summary->rank_count),
         *places = rs_say_numbers(level == RS_ON_CORES ? "core" : "CPU", numbers, count);
    char *text = rs_format("On node %s, %zu busy threads of %s shared %s",
                           contention->node->record->host, contention->threads, ranks, places);
    if (contention->idle_cores > 0)
        rs_extend(&text, ", while the job left %zu core%s unused", contention->idle_cores,
                  rs_plural(contention->idle_cores));
    rs_extend(&text, ".");
    for (size_t i = 0; i < summary->rank_count; i++)
        members += contentions->in_worst[i];
    if (contentions->rank_count > members)
        rs_extend(&text, " The same holds for %s more rank%s.",
                  rs_show_count((double)(contentions->rank_count - members)).text,
                  rs_plural(contentions->rank_count - members));
    free(numbers);
    free(ranks);
    free(places);
    return text;
}
