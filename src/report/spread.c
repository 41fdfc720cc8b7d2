#include "report/spread.h"

#include <math.h>

void rs_spread_add(struct rs_spread *spread, const struct rs_rank_summary *rank, double value)
{
    if (isnan(value))
        return;
    if (spread->count == 0 || value < spread->least) {
        spread->least = value;
        spread->lowest = rank;
    }
    if (spread->count == 0 || value > spread->most) {
        spread->most = value;
        spread->highest = rank;
    }
    spread->sum += value;
    spread->count++;
}

struct rs_shown rs_show_rank(const struct rs_summary *summary, const struct rs_rank_summary *rank)
{
    struct rs_shown shown;
    if (summary->step_count > 1)
        snprintf(shown.text, sizeof shown.text, "%d.%d", rank->step, rank->rank);
    else
        snprintf(shown.text, sizeof shown.text, "%d", rank->rank);
    return shown;
}

void rs_spread_cells(struct rs_table *table, const struct rs_summary *summary, size_t node,
                     size_t metric)
{
    const struct rs_metric_info *info = &summary->metrics[metric];
    struct rs_spread spread = { 0 };
    for (const struct rs_rank_summary *rank = summary->ranks;
         rank < summary->ranks + summary->rank_count; rank++)
        if (node == RS_NONE || rank->node == node)
            rs_spread_add(&spread, rank, rank->scope.metrics[metric].value);
    const bool varies = spread.count > 1;
    rs_table_number(table, "min", varies ? rs_show_metric(info, spread.least).text : "");
    rs_table_number(table, "rank", varies ? rs_show_rank(summary, spread.lowest).text : "");
    rs_table_number(table, "mean",
                    varies ? rs_show_metric(info, spread.sum / (double)spread.count).text : "");
    rs_table_number(table, "max", varies ? rs_show_metric(info, spread.most).text : "");
    rs_table_number(table, "rank", varies ? rs_show_rank(summary, spread.highest).text : "");
}
