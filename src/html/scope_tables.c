/* scope_tables.c - a table of the nodes, sockets, cores, ranks and threads. */
#include <math.h>

#include "html/sections.h"
#include "report/selection.h"

/* With more rows a table may be cut, so those that the others waited for come first. */
enum { MOST_UNSORTED = 256 };

static void print_table(const struct rs_comparison *alone, struct rs_table_choice choice,
                        const char *title, FILE *text)
{
    struct rs_selection selection;
    struct rs_error cannot_happen;
    if (!rs_selection_make(alone, &choice, &selection, &cannot_happen))
        return;
    rs_selection_print_table(&selection, title, text);
    rs_selection_free(&selection);
}

static struct rs_table_choice choice_of(const struct rs_summary *summary, enum rs_row_kind kind,
                                        size_t row_count)
{
    if (row_count <= MOST_UNSORTED || isnan(summary->job.figures[RS_MPI_SHARE].value))
        return (struct rs_table_choice){ .by = kind };
    return (struct rs_table_choice){ kind, .sort = rs_figure_names[RS_MPI_SHARE], .reverse = true };
}

void rs_print_scope_tables(struct rs_study *study, FILE *text)
{
    const struct rs_summary *summary = study->summary;
    const struct rs_comparison alone = { &(struct rs_side){ (char[]){ "" }, NULL, study },
                                         .count = 1 };
    const struct rs_table_choice nodes = choice_of(summary, RS_BY_NODE, summary->node_count),
                                 ranks = choice_of(summary, RS_BY_RANK, summary->rank_count);
    bool has_sockets = false, has_smt = false;
    for (size_t i = 0; i < summary->node_count; i++) {
        has_sockets = has_sockets || summary->nodes[i].socket_count > 1;
        has_smt = has_smt || summary->nodes[i].record->smt;
    }
    if (summary->rank_count > 0)
        print_table(&alone, nodes, nodes.sort ? "Nodes, the least in MPI first" : "Nodes", text);
    if (has_sockets)
        print_table(&alone, (struct rs_table_choice){ .by = RS_BY_SOCKET }, "Sockets", text);
    /* Without SMT, a core's row would repeat its thread's. */
    if (has_smt || summary->rank_count == 0)
        print_table(&alone, (struct rs_table_choice){ .by = RS_BY_CORE }, "Cores", text);
    print_table(&alone, ranks, ranks.sort ? "Ranks, the least in MPI first" : "Ranks", text);
    print_table(&alone, (struct rs_table_choice){ .by = RS_BY_THREAD },
                "Threads (-: not seen to stay on one socket or core)", text);
}
