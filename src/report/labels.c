#include "report/labels.h"

#include "record/cpu_list.h"
#include "util/memory.h"

const struct rs_label_info rs_label_infos[] = {
    [RS_LABEL_VARIANT] = { "variant", true },
    [RS_LABEL_RUN] = { "run", false },
    [RS_LABEL_PASS] = { "pass", false },
    [RS_LABEL_USED] = { "used", false },
    [RS_LABEL_EXIT_STATUS] = { "exit_status", false },
    [RS_LABEL_NODE] = { "node", true },
    [RS_LABEL_SOCKET] = { "socket", false },
    [RS_LABEL_CORE] = { "core", false },
    [RS_LABEL_CPUS] = { "cpus", true },
    [RS_LABEL_RANKS] = { "ranks", false },
    [RS_LABEL_STEP] = { "step", false },
    [RS_LABEL_RANK] = { "rank", false },
    [RS_LABEL_THREAD] = { "thread", false },
    [RS_LABEL_ROLE] = { "role", true },
    [RS_LABEL_PROGRAM] = { "program", true },
    [RS_LABEL_BOUND] = { "bound", false },
    [RS_LABEL_REGION] = { "region", true },
    [RS_LABEL_KIND] = { "kind", true },
};

const struct rs_labels *rs_labels_of(enum rs_row_kind kind)
{
    static const struct rs_labels labels[RS_ROW_KIND_COUNT] = {
        [RS_BY_THREAD] = { 4,
                           { RS_LABEL_VARIANT, RS_LABEL_STEP, RS_LABEL_RANK, RS_LABEL_THREAD,
                             RS_LABEL_ROLE, RS_LABEL_PROGRAM, RS_LABEL_NODE, RS_LABEL_SOCKET,
                             RS_LABEL_CORE, RS_LABEL_CPUS, RS_LABEL_BOUND } },
        [RS_BY_CORE] = { 3,
                         { RS_LABEL_VARIANT, RS_LABEL_NODE, RS_LABEL_CORE, RS_LABEL_SOCKET,
                           RS_LABEL_CPUS } },
        [RS_BY_RANK] = { 3, { RS_LABEL_VARIANT, RS_LABEL_STEP, RS_LABEL_RANK, RS_LABEL_NODE } },
        [RS_BY_SOCKET] = { 3, { RS_LABEL_VARIANT, RS_LABEL_NODE, RS_LABEL_SOCKET, RS_LABEL_CPUS } },
        [RS_BY_NODE] = { 2, { RS_LABEL_VARIANT, RS_LABEL_NODE, RS_LABEL_RANKS } },
        [RS_BY_JOB] = { 1, { RS_LABEL_VARIANT, RS_LABEL_RANKS } },
        [RS_BY_RUN] = { 2,
                        { RS_LABEL_VARIANT, RS_LABEL_RUN, RS_LABEL_PASS, RS_LABEL_USED,
                          RS_LABEL_EXIT_STATUS } },
        [RS_BY_REGION] = { 2, { RS_LABEL_VARIANT, RS_LABEL_REGION, RS_LABEL_KIND } },
        [RS_BY_NODE_REGION] = { 3,
                                { RS_LABEL_VARIANT, RS_LABEL_NODE, RS_LABEL_REGION,
                                  RS_LABEL_KIND } },
        [RS_BY_RANK_REGION] = { 4,
                                { RS_LABEL_VARIANT, RS_LABEL_STEP, RS_LABEL_RANK, RS_LABEL_REGION,
                                  RS_LABEL_KIND, RS_LABEL_NODE } },
        [RS_BY_THREAD_REGION] = { 5,
                                  { RS_LABEL_VARIANT, RS_LABEL_STEP, RS_LABEL_RANK, RS_LABEL_REGION,
                                    RS_LABEL_THREAD, RS_LABEL_KIND, RS_LABEL_NODE,
                                    RS_LABEL_CPUS } },
    };
    return &labels[kind];
}

/* A negative one stands for none. */
static char *integer(long long value)
{
    return value < 0 ? rs_strdup("") : rs_format("%lld", value);
}

static char *truth(bool value)
{
    return rs_strdup(value ? "true" : "false");
}

static char *cpus_of(const struct rs_entity *entity)
{
    return entity->thread ? rs_format_ranges(entity->thread->cpus, entity->thread->cpu_count)
                          : rs_format_ranges(entity->place->cpus, entity->place->cpu_count);
}

char *rs_label_text(enum rs_label label, const struct rs_entity *entity)
{
    const struct rs_thread_summary *thread = entity->thread;
    const struct rs_place_summary *place = entity->place;
    switch (label) {
    case RS_LABEL_VARIANT:
        return rs_strdup(entity->side->name);
    case RS_LABEL_RUN:
        return integer(entity->run->number);
    case RS_LABEL_PASS:
        return integer((entity->run->number - 1) / entity->summary->planned_runs + 1);
    case RS_LABEL_USED:
        return truth(entity->run->used);
    case RS_LABEL_EXIT_STATUS:
        return integer(entity->run->exit_status);
    case RS_LABEL_NODE:
        return rs_strdup(entity->node->record->host);
    case RS_LABEL_SOCKET:
        return integer(thread ? thread->socket : place->scope.energy ? place->id : place->socket);
    case RS_LABEL_CORE:
        return integer(thread ? thread->core : place->id);
    case RS_LABEL_CPUS:
        return cpus_of(entity);
    case RS_LABEL_RANKS:
        return rs_format("%zu",
                         entity->node ? entity->node->rank_count : entity->summary->rank_count);
    case RS_LABEL_STEP:
        return integer(entity->rank->step);
    case RS_LABEL_RANK:
        return integer(entity->rank->rank);
    case RS_LABEL_THREAD:
        return integer(thread - entity->rank->threads);
    case RS_LABEL_ROLE:
        return rs_strdup(rs_role_names[thread->record->role]);
    case RS_LABEL_PROGRAM:
        return rs_strdup(thread->record->program ? thread->record->program : "");
    case RS_LABEL_BOUND:
        return truth(thread->bound);
    case RS_LABEL_REGION:
        return rs_strdup(entity->region->name);
    case RS_LABEL_KIND:
        return rs_strdup(
            rs_region_kind_names[entity->region->kind == RS_PART_NAMED ? RS_REGION_NAMED
                                                                       : RS_REGION_OPENMP]);
    default:
        return rs_strdup("");
    }
}
