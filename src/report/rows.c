#include "report/rows.h"

#include <stdlib.h>

#include "reduce/detail.h"
#include "util/memory.h"

const char *const rs_row_kind_names[] = {
    [RS_BY_THREAD] = "thread",
    [RS_BY_CORE] = "core",
    [RS_BY_RANK] = "rank",
    [RS_BY_SOCKET] = "socket",
    [RS_BY_NODE] = "node",
    [RS_BY_JOB] = "job",
    [RS_BY_RUN] = "run",
    [RS_BY_REGION] = "region",
    [RS_BY_NODE_REGION] = "node-region",
    [RS_BY_RANK_REGION] = "rank-region",
    [RS_BY_THREAD_REGION] = "thread-region",
};

bool rs_rows_are_regions(enum rs_row_kind kind)
{
    return kind >= RS_BY_REGION;
}

size_t rs_rows_need_detail(enum rs_row_kind kind)
{
    return kind == RS_BY_THREAD || kind == RS_BY_CORE || kind >= RS_BY_RANK_REGION
               ? RS_DETAIL_ON_DEMAND
               : 0;
}

const char *rs_why_no_rows(enum rs_row_kind kind)
{
    if (rs_rows_are_regions(kind))
        return "No regions were recorded. They are a program's OpenMP parallel regions, and those "
               "that it names through rankstat.h.";
    if (kind == RS_BY_CORE || kind == RS_BY_SOCKET)
        return "No thread was seen to stay on one, or the imported counts are not that fine. Bind "
               "the job's threads, or use --by thread or --by node.";
    return "These results have no ranks or threads, as imported counts do not; use --by node.";
}

static bool is_held_by_rank(enum rs_row_kind kind)
{
    return kind == RS_BY_THREAD || kind == RS_BY_RANK || kind >= RS_BY_RANK_REGION;
}

static bool is_held_by_job(enum rs_row_kind kind)
{
    return kind == RS_BY_JOB || kind == RS_BY_RUN || kind == RS_BY_REGION;
}

/* The row's rank, node or job. */
static struct rs_entity holder_of(const struct rs_rows *rows, const struct rs_row *row)
{
    struct rs_entity *last = rows->last_holder;
    if (last->side && last->row.side == row->side && last->row.holder == row->holder)
        return *last;
    const struct rs_side *side = &rows->of->sides[row->side];
    const struct rs_summary *summary = side->study->summary;
    struct rs_entity holder = { *row, side, summary, .scope = &summary->job };
    if (is_held_by_rank(rows->kind)) {
        holder.rank = &summary->ranks[row->holder];
        if (rs_rows_need_detail(rows->kind))
            holder.rank = rs_rank_in_detail(summary, holder.rank);
        holder.node = &summary->nodes[holder.rank->node];
        holder.scope = &holder.rank->scope;
    } else if (!is_held_by_job(rows->kind)) {
        holder.node = &summary->nodes[row->holder];
        if (rs_rows_need_detail(rows->kind))
            holder.node = rs_node_in_detail(summary, holder.node);
        holder.scope = &holder.node->scope;
    }
    return *last = holder;
}

static size_t items_in(const struct rs_entity *holder, enum rs_row_kind kind)
{
    if (rs_rows_are_regions(kind))
        return holder->scope->part_count;
    if (holder->rank)
        return kind == RS_BY_THREAD ? holder->rank->thread_count : 1;
    if (!holder->node)
        return kind == RS_BY_RUN ? holder->summary->run_count : 1;
    return kind == RS_BY_CORE     ? holder->node->core_count
           : kind == RS_BY_SOCKET ? holder->node->socket_count
                                  : 1;
}

static size_t rows_of_item(const struct rs_entity *holder, enum rs_row_kind kind, size_t item)
{
    if (!rs_rows_are_regions(kind))
        return 1;
    const struct rs_part *part = &holder->scope->parts[item];
    return part->kind == RS_PART_PHASE ? 0 : kind == RS_BY_THREAD_REGION ? part->thread_count : 1;
}

struct rs_rows rs_rows_list(const struct rs_comparison *of, enum rs_row_kind kind)
{
    struct rs_rows rows = { .of = of,
                            .kind = kind,
                            .last_holder = rs_alloc(1, sizeof(struct rs_entity)) };
    for (struct rs_row row = { 0 }; row.side < of->count; row.side++) {
        const struct rs_summary *summary = of->sides[row.side].study->summary;
        const size_t holders = is_held_by_job(kind)    ? 1
                               : is_held_by_rank(kind) ? summary->rank_count
                                                       : summary->node_count;
        for (row.holder = 0; row.holder < holders; row.holder++) {
            const struct rs_entity holder = holder_of(&rows, &row);
            for (row.item = 0; row.item < items_in(&holder, kind); row.item++)
                for (row.member = 0; row.member < rows_of_item(&holder, kind, row.item);
                     row.member++)
                    *RS_PUSH(rows.items, rows.count) = row;
        }
    }
    return rows;
}

void rs_rows_free(struct rs_rows *rows)
{
    free(rows->items);
    free(rows->last_holder);
}

/* A parallel region keeps only its threads' times. */
static void narrow_to_member(struct rs_entity *entity)
{
    const struct rs_part_thread *member = &entity->region->threads[entity->row.member];
    entity->thread = &entity->rank->threads[member->id];
    entity->region = member->part ? member->part : entity->region;
    entity->times = member->part ? &member->part->times : &member->times;
    entity->scope = member->part ? &member->part->scope : NULL;
}

struct rs_entity rs_entity_of(const struct rs_rows *rows, size_t index)
{
    const size_t item = rows->items[index].item;
    struct rs_entity entity = holder_of(rows, &rows->items[index]);
    entity.row = rows->items[index];
    if (rs_rows_are_regions(rows->kind)) {
        entity.region = &entity.scope->parts[item];
        entity.times = &entity.region->times;
        entity.scope = &entity.region->scope;
        if (entity.rank && rows->kind == RS_BY_THREAD_REGION)
            narrow_to_member(&entity);
    } else if (entity.rank && rows->kind == RS_BY_THREAD) {
        entity.thread = &entity.rank->threads[item];
        entity.scope = &entity.thread->scope;
    } else if (entity.node && (rows->kind == RS_BY_CORE || rows->kind == RS_BY_SOCKET)) {
        entity.place =
            (rows->kind == RS_BY_CORE ? entity.node->cores : entity.node->sockets) + item;
        entity.scope = &entity.place->scope;
    } else if (rows->kind == RS_BY_RUN) {
        entity.run = &entity.summary->runs[item];
        entity.scope = NULL;
    }
    return entity;
}
