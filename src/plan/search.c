#include "plan/search.h"

#include <stdlib.h>

#include "util/memory.h"

/* So many numbers of runs may be given up on before the rest is placed without backtracking. */
enum { MAX_UNDECIDED = 4 };

static size_t find_root(size_t *parent, size_t node)
{
    while (parent[node] != node)
        node = parent[node] = parent[parent[node]];
    return node;
}

static void join(size_t *parent, size_t a, size_t b)
{
    const size_t root = find_root(parent, a);
    parent[root] = find_root(parent, b);
}

/* A forest over the events, then the banks, then the resources. */
static size_t *link_rivals(const struct rs_model *model, const struct rs_unit *units, size_t count)
{
    const size_t banks = model->event_count, resources = banks + model->bank_count;
    size_t *parent = rs_alloc(resources + model->resource_count, sizeof *parent);
    for (size_t i = 0; i < resources + model->resource_count; i++)
        parent[i] = i;
    for (size_t i = 0; i < model->part_count; i++) {
        const struct rs_model_part *part = &model->parts[i];
        const struct rs_indices *options = &model->shapes[part->shape].options;
        for (size_t j = 0; j < options->count; j++)
            join(parent, part->event, banks + model->bank_of[options->items[j]]);
        for (size_t j = 0; j < part->claim_count; j++)
            join(parent, part->event, resources + part->claims[j].resource);
    }
    for (size_t i = 0; i < model->resource_count; i++)
        if (model->resources[i].locked_bank != RS_NONE)
            join(parent, resources + i, banks + model->resources[i].locked_bank);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 1; j < units[i].events.count; j++)
            join(parent, units[i].events.items[0], units[i].events.items[j]);
    return parent;
}

static void rank_unit(const struct rs_model *model, struct rs_unit *unit, size_t position)
{
    size_t width = 0, fewest_options = SIZE_MAX, value = SIZE_MAX;
    bool alone = false;
    for (size_t i = 0; i < unit->events.count; i++) {
        const struct rs_model_part *part = &model->parts[model->first_part[unit->events.items[i]]];
        const struct rs_shape *shape = &model->shapes[part->shape];
        alone = alone || part->alone;
        width += part->claim_count + shape->takes_counter + shape->pair;
        if (shape->takes_counter && shape->options.count < fewest_options)
            fewest_options = shape->options.count;
        if (part->claim_count > 0 && value == SIZE_MAX)
            value = part->claims[0].value;
    }
    const size_t rank[RS_COUNT(unit->rank)] = { !alone, SIZE_MAX - width, value, fewest_options,
                                                position };
    for (size_t i = 0; i < RS_COUNT(rank); i++)
        unit->rank[i] = rank[i];
}

static int by_cluster_and_rank(const void *a, const void *b)
{
    const struct rs_unit *left = a, *right = b;
    int order = RS_ORDER(left->cluster, right->cluster);
    for (size_t i = 0; order == 0 && i < RS_COUNT(left->rank); i++)
        order = RS_ORDER(left->rank[i], right->rank[i]);
    return order;
}

void rs_units_arrange(const struct rs_model *model, struct rs_unit *units, size_t count)
{
    size_t *parent = link_rivals(model, units, count);
    for (size_t i = 0; i < count; i++) {
        units[i].ways = rs_packing_ways(model, &units[i].events);
        units[i].cluster = find_root(parent, units[i].events.items[0]);
        rank_unit(model, &units[i], i);
    }
    free(parent);
    rs_sort(units, count, sizeof *units, by_cluster_and_rank);
}

/* The search over one cluster. */
struct search {
    struct rs_packing *packing;
    const struct rs_unit *end;
    bool may_add_runs;
    uint64_t allowance;
    uint64_t deadline; /* set at the first dead end, so that the first descent is always free */
    bool gave_up;
};

static bool place_from(struct search *search, const struct rs_unit *unit, size_t used_runs);

static bool try_run(struct search *search, const struct rs_unit *unit, size_t run, size_t used_runs)
{
    struct rs_packing *packing = search->packing;
    const size_t mark = packing->step_count;
    for (size_t way = 0; way < unit->ways && !search->gave_up; way++) {
        if (!rs_packing_place(packing, &unit->events, run, way))
            continue;
        if (place_from(search, unit + 1, run < used_runs ? used_runs : run + 1))
            return true;
        rs_packing_undo(packing, mark);
        if (search->deadline == 0)
            search->deadline = packing->matching.work + search->allowance;
        search->gave_up = packing->matching.work >= search->deadline;
    }
    return false;
}

static bool is_placed(const struct rs_packing *packing, const struct rs_unit *unit,
                      size_t used_runs)
{
    for (size_t run = 0; run < used_runs && unit->events.count > 1; run++) {
        size_t found = 0;
        while (found < unit->events.count &&
               rs_packing_has(packing, unit->events.items[found], run))
            found++;
        if (found == unit->events.count)
            return true;
    }
    return false;
}

static bool place_from(struct search *search, const struct rs_unit *unit, size_t used_runs)
{
    struct rs_packing *packing = search->packing;
    while (unit < search->end && is_placed(packing, unit, used_runs))
        unit++;
    if (unit == search->end)
        return true;
    packing->matching.work += used_runs;
    /* First the runs where part of the unit is already paid for. */
    for (int sharing = 1; sharing >= 0; sharing--)
        for (size_t run = 0; run < used_runs && !search->gave_up; run++)
            if (rs_packing_shares(packing, &unit->events, run) == sharing &&
                try_run(search, unit, run, used_runs))
                return true;
    /* The unused runs are all alike, so one stands for them. */
    if (used_runs < packing->run_count && try_run(search, unit, used_runs, used_runs))
        return true;
    if (!search->may_add_runs)
        return false;
    rs_packing_set_runs(packing, packing->run_count + 1);
    return try_run(search, unit, used_runs, used_runs);
}

static const struct rs_unit *cluster_end(const struct rs_unit *first, const struct rs_unit *end)
{
    const struct rs_unit *unit = first;
    while (unit < end && unit->cluster == first->cluster)
        unit++;
    return unit;
}

void rs_search_fewest(struct rs_packing *packing, const struct rs_unit *units, size_t count,
                      uint64_t work_limit, size_t *lower_bound)
{
    uint64_t work_left = work_limit;
    size_t undecided = 0;
    for (size_t done = 0; done < count;) {
        struct search search = {
            .packing = packing,
            .end = cluster_end(&units[done], units + count),
            .may_add_runs = undecided == MAX_UNDECIDED || work_left == 0,
            .allowance = work_left / 2,
        };
        const uint64_t start = packing->matching.work;
        if (place_from(&search, &units[done], 0)) {
            done = (size_t)(search.end - units);
            continue;
        }
        const uint64_t spent = packing->matching.work - start;
        work_left -= spent < work_left ? spent : work_left;
        if (search.gave_up)
            undecided++;
        else
            *lower_bound = packing->run_count + 1;
        rs_packing_set_runs(packing, packing->run_count + 1);
    }
}

bool rs_search_within(struct rs_packing *packing, const struct rs_unit *units, size_t count,
                      uint64_t work_limit)
{
    struct search search = { .packing = packing, .allowance = work_limit };
    for (size_t done = 0; done < count; done = (size_t)(search.end - units)) {
        search.end = cluster_end(&units[done], units + count);
        if (!place_from(&search, &units[done], 0))
            return false;
    }
    return true;
}
