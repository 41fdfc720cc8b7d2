#include "plan/bound.h"

#include <stdlib.h>

#include "plan/matching.h"
#include "util/memory.h"

/* The needed parts that claim one value. */
struct value {
    size_t resource;
    const struct rs_indices **options;
    size_t option_count;
    bool claimed;
};

struct resource {
    size_t holds; /* pairs of a run and a value */
    size_t bank;  /* the one that all its claimants are confined to, or RS_NONE */
    bool claimed;
};

static void note_part(const struct rs_model *model, const struct rs_model_part *part,
                      struct value *values, struct resource *resources)
{
    const struct rs_shape *shape = &model->shapes[part->shape];
    for (size_t i = 0; i < part->claim_count; i++) {
        struct value *value = &values[part->claims[i].value];
        struct resource *resource = &resources[part->claims[i].resource];
        resource->bank =
            !resource->claimed || resource->bank == shape->bank ? shape->bank : RS_NONE;
        value->resource = part->claims[i].resource;
        value->claimed = resource->claimed = true;
        bool repeated = false;
        for (size_t j = 0; j < i; j++)
            repeated = repeated || part->claims[j].value == part->claims[i].value;
        if (shape->takes_counter && !repeated)
            *RS_PUSH(value->options, value->option_count) = &shape->options;
        if (shape->pair && !repeated)
            *RS_PUSH(value->options, value->option_count) = &shape->mates;
    }
}

static size_t runs_for_value(struct rs_matching *scratch, const struct value *value)
{
    rs_matching_push_all(scratch, value->options, value->option_count);
    const size_t runs = scratch->run_count;
    while (scratch->token_count > 0)
        rs_matching_pop(scratch);
    rs_matching_set_runs(scratch, 1);
    return runs;
}

static void count_holds(const struct rs_model *model, const bool *needed,
                        struct resource *resources)
{
    struct value *values = rs_alloc(model->value_count, sizeof *values);
    for (size_t i = 0; i < model->part_count; i++)
        if (needed[model->parts[i].event])
            note_part(model, &model->parts[i], values, resources);
    struct rs_matching scratch;
    rs_matching_init(&scratch, model->bank_of, model->counter_count);
    for (size_t i = 0; i < model->value_count; i++) {
        if (values[i].claimed)
            resources[values[i].resource].holds += runs_for_value(&scratch, &values[i]);
        free(values[i].options);
    }
    rs_matching_free(&scratch);
    free(values);
}

size_t rs_claims_bound(const struct rs_model *model, const bool *needed, size_t *locked_runs)
{
    struct resource *resources = rs_alloc(model->resource_count, sizeof *resources);
    count_holds(model, needed, resources);
    for (size_t i = 0; i < model->resource_count; i++)
        if (model->resources[i].locked_bank != RS_NONE)
            locked_runs[model->resources[i].locked_bank] = resources[i].holds;
    size_t bound = 1;
    for (size_t i = 0; i < model->resource_count; i++) {
        if (!resources[i].claimed)
            continue;
        const size_t capacity = model->resources[i].capacity;
        size_t runs = (resources[i].holds + capacity - 1) / capacity;
        if (resources[i].bank != RS_NONE)
            runs += locked_runs[resources[i].bank];
        if (runs > bound)
            bound = runs;
    }
    free(resources);
    return bound;
}
