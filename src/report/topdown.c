#include "report/topdown.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/spread.h"
#include "report/table.h"
#include "util/memory.h"

enum { BAR_WIDTH = 20, MAX_DEPTH = 8 };

/* Below this share, nothing is worth calling a bottleneck. */
static const double least_bottleneck = 0.1;

static bool is_level_one(const char *name)
{
    static const char *const roots[] = { "frontend_bound", "bad_speculation", "backend_bound",
                                         "retiring", "smt_contention" };
    for (size_t i = 0; i < RS_COUNT(roots); i++)
        if (strcmp(name, roots[i]) == 0)
            return true;
    return false;
}

static size_t parent_of(const struct rs_summary *summary, size_t metric)
{
    const char *parent = summary->metrics[metric].parent;
    return parent ? rs_summary_metric(summary, parent) : RS_NONE;
}

bool rs_is_topdown(const struct rs_summary *summary, size_t metric)
{
    for (int depth = 0; metric != RS_NONE && depth < MAX_DEPTH;
         depth++, metric = parent_of(summary, metric))
        if (is_level_one(summary->metrics[metric].name))
            return true;
    return false;
}

static bool is_child(const struct rs_summary *summary, size_t metric, size_t parent)
{
    if (is_level_one(summary->metrics[metric].name))
        return parent == RS_NONE;
    return parent != RS_NONE && parent_of(summary, metric) == parent;
}

size_t rs_topdown_bottleneck(const struct rs_summary *summary, const struct rs_scope *scope,
                             size_t parent)
{
    size_t largest = RS_NONE;
    double share = least_bottleneck;
    double unexplained = parent == RS_NONE ? 1 : scope->metrics[parent].value;
    /* An import lists only the metrics that it has, and level 1 is known to add up. */
    bool may_lack_some = parent == RS_NONE;
    for (size_t i = 0; i < summary->metric_count; i++) {
        const double value = scope->metrics[i].value;
        if (!is_child(summary, i, parent))
            continue;
        may_lack_some |= isnan(value);
        unexplained -= isnan(value) ? 0 : value;
        if (value > share && strcmp(summary->metrics[i].name, "retiring") != 0) {
            largest = i;
            share = value;
        }
    }
    return may_lack_some && unexplained > share ? RS_NONE : largest;
}

struct drawing {
    const struct rs_summary *summary;
    size_t node;
    struct rs_table table;
};

static void add_branch(struct drawing *drawing, size_t metric, int depth, bool on_path)
{
    const struct rs_summary *summary = drawing->summary;
    const struct rs_metric_info *info = &summary->metrics[metric];
    const struct rs_metric_value value = summary->nodes[drawing->node].scope.metrics[metric];
    char *name = rs_format("%s%*s%s", on_path ? "> " : "  ", 2 * depth, "", info->name);
    char bar[BAR_WIDTH + 1] = "";
    if (!isnan(value.value)) {
        memset(bar, '.', BAR_WIDTH);
        memset(bar, '#', (size_t)lround(fmin(fmax(value.value, 0), 1) * BAR_WIDTH));
    }
    rs_table_row(&drawing->table);
    rs_table_text(&drawing->table, "", name);
    rs_table_number(&drawing->table, "node",
                    rs_mark(rs_show_metric(info, value.value), value).text);
    rs_table_text(&drawing->table, "", bar);
    rs_spread_cells(&drawing->table, summary, drawing->node, metric);
    free(name);
}

static void add_children(struct drawing *drawing, size_t parent, int depth, bool on_path)
{
    const struct rs_summary *summary = drawing->summary;
    const size_t bottleneck =
        on_path ? rs_topdown_bottleneck(summary, &summary->nodes[drawing->node].scope, parent)
                : RS_NONE;
    for (size_t i = 0; depth < MAX_DEPTH && i < summary->metric_count; i++) {
        if (is_child(summary, i, parent)) {
            add_branch(drawing, i, depth, i == bottleneck);
            add_children(drawing, i, depth + 1, i == bottleneck);
        }
    }
}

void rs_topdown_draw(const struct rs_summary *summary, size_t node, FILE *out)
{
    struct drawing drawing = { summary, node, { .key_columns = 1 } };
    add_children(&drawing, RS_NONE, 0, true);
    char *title = rs_format(
        "TopDown on %s: what the cores' capacity went to (> marks the path to the bottleneck)",
        summary->nodes[node].record->host);
    rs_table_print(&drawing.table, title, out);
    free(title);
}
