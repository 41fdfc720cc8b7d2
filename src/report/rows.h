/* rows.h - the things that a table can have a row for. */
#ifndef RS_ROWS_H
#define RS_ROWS_H
#include "study/comparison.h"

enum rs_row_kind {
    RS_BY_THREAD,
    RS_BY_CORE,
    RS_BY_RANK,
    RS_BY_SOCKET,
    RS_BY_NODE,
    RS_BY_JOB,
    RS_BY_RUN,
    RS_BY_REGION,
    RS_BY_NODE_REGION,
    RS_BY_RANK_REGION,
    RS_BY_THREAD_REGION,
    RS_ROW_KIND_COUNT,
};

/* As --by takes them, then NULL. */
extern const char *const rs_row_kind_names[RS_ROW_KIND_COUNT + 1];
bool rs_rows_are_regions(enum rs_row_kind kind);
/* For a list that is empty, in sentences. */
const char *rs_why_no_rows(enum rs_row_kind kind);
/* What the summaries need as their `detailed_nodes`. */
size_t rs_rows_need_detail(enum rs_row_kind kind);

struct rs_row {
    size_t side;
    size_t holder; /* the index of its rank, or else of its node */
    size_t item;   /* of its thread, core, socket, region or run in there */
    size_t member; /* of its thread among a region's */
};

/* Borrows the comparison, which may have just one side. */
struct rs_rows {
    const struct rs_comparison *of;
    enum rs_row_kind kind;
    struct rs_row *items;
    size_t count;
    struct rs_entity *last_holder; /* since its detail may have to be fetched */
};

struct rs_rows rs_rows_list(const struct rs_comparison *of, enum rs_row_kind kind);
void rs_rows_free(struct rs_rows *rows);

/* What a row stands for. Members that do not apply are NULL. */
struct rs_entity {
    struct rs_row row;
    const struct rs_side *side;
    const struct rs_summary *summary;
    const struct rs_scope *scope;
    const struct rs_node_summary *node;
    const struct rs_place_summary *place;
    const struct rs_rank_summary *rank;
    const struct rs_thread_summary *thread;
    const struct rs_part *region;
    const struct rs_part_times *times; /* in the region */
    const struct rs_run_summary *run;
};

/* It lasts until the next call, and no other list of rows may be read meanwhile. */
struct rs_entity rs_entity_of(const struct rs_rows *rows, size_t index);
#endif
