#include "html/colouring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "html/page.h"
#include "report/format.h"
#include "util/memory.h"

enum { MOST_CHOICES = 20 };

/* The shades span at least this share of the highest value, so that noise is no pattern. */
static const double least_span = 0.2;

struct choice {
    enum { BUSY, FIGURE, RANK_FIGURE, SOCKET_FIGURE, METRIC, SOCKET_METRIC, EVENT } source;
    size_t index;
    const char *name, *label, *meaning;
    struct rs_shown (*show)(double);
    double low, high;
};

static const struct choice standing[] = {
    { BUSY, 0, "busy", "Busy", "The share of the node's time in which the job's threads ran there",
      rs_show_percent, 0, 1 },
    { RANK_FIGURE, RS_MPI_SHARE, NULL, "Time in MPI",
      "The share of their time that the ranks there spent in MPI", rs_show_percent, 0, 1 },
    { FIGURE, RS_CPU_TIME_S, NULL, "CPU time", "", rs_show_seconds, NAN, NAN },
    { FIGURE, RS_FORCED_SWITCHES, NULL, "Forced switches",
      "How often a thread lost its CPU to another", rs_show_count, NAN, NAN },
    { FIGURE, RS_PAGE_FAULTS, NULL, "Page faults", "", rs_show_count, NAN, NAN },
    { RANK_FIGURE, RS_PEAK_MEMORY_BYTES, NULL, "Peak memory", "Of the ranks there", rs_show_bytes,
      NAN, NAN },
    { SOCKET_FIGURE, RS_POWER_W, NULL, "Power (W)", "The mean of the whole socket or node",
      rs_show_number, NAN, NAN },
};

static struct rs_metric_value value_of(const struct choice *choice, const struct rs_map_cell *cell)
{
    const bool is_socket_wide = choice->source == SOCKET_FIGURE || choice->source == SOCKET_METRIC;
    const struct rs_scope *scope = choice->source == RANK_FIGURE ? cell->rank
                                   : is_socket_wide              ? cell->socket
                                                                 : cell->own;
    if (choice->source == BUSY)
        return cell->busy;
    if (!scope)
        return (struct rs_metric_value){ NAN, NULL };
    if (choice->source < METRIC)
        return scope->figures[choice->index];
    return (choice->source == EVENT ? scope->counts : scope->metrics)[choice->index];
}

/* The caller frees them. */
static struct choice *all_choices(const struct rs_summary *summary, size_t *count)
{
    struct choice *choices = NULL;
    for (size_t i = 0; i < RS_COUNT(standing); i++) {
        struct choice *choice = RS_PUSH(choices, *count);
        *choice = standing[i];
        if (!choice->name)
            choice->name = rs_figure_names[choice->index];
    }
    for (size_t i = 0; i < summary->metric_count; i++) {
        const struct rs_metric_info *info = &summary->metrics[i];
        *RS_PUSH(choices, *count) =
            (struct choice){ info->per_socket ? SOCKET_METRIC : METRIC,
                             i,
                             info->name,
                             info->name,
                             info->meaning,
                             info->is_share ? rs_show_percent : rs_show_number,
                             NAN,
                             NAN };
    }
    for (size_t i = 0; i < summary->events.count; i++) {
        const char *name = summary->events.items[i];
        *RS_PUSH(choices, *count) =
            (struct choice){ EVENT, i, name, name, "", rs_show_count, NAN, NAN };
    }
    return choices;
}

/* False if no cell has a value. */
static bool set_range(struct choice *choice, const struct rs_map_cell *cells, size_t count)
{
    double least = NAN, most = NAN;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, value_of(choice, &cells[i]).value);
        most = fmax(most, value_of(choice, &cells[i]).value);
    }
    if (isnan(choice->low)) {
        choice->low = fmin(least, most - least_span * fabs(most));
        choice->high = most;
    }
    return !isnan(most);
}

struct chosen {
    struct choice items[MOST_CHOICES];
    size_t count;
};

static void offer(struct chosen *chosen, struct choice choice, const struct rs_map_cell *cells,
                  size_t count)
{
    for (size_t i = 0; i < chosen->count; i++)
        if (chosen->items[i].name == choice.name)
            return;
    if (chosen->count < MOST_CHOICES && set_range(&choice, cells, count))
        chosen->items[chosen->count++] = choice;
}

int rs_shade_of(double share)
{
    return share > 0 ? (int)fmin(share * RS_SHADES, RS_SHADES - 1) : 0;
}

static void colour_cell(const struct rs_map_cell *cell, const struct chosen *chosen)
{
    struct rs_strings values = { 0 };
    char shades[MOST_CHOICES + 1] = "";
    for (size_t i = 0; i < chosen->count; i++) {
        const struct choice *choice = &chosen->items[i];
        const struct rs_metric_value value = value_of(choice, cell);
        const int shade = rs_shade_of((value.value - choice->low) / (choice->high - choice->low));
        shades[i] = (char)(isnan(value.value) ? 'x' : '0' + shade);
        rs_strings_add(&values, rs_mark(choice->show(value.value), value).text);
    }
    char *joined = rs_strings_join(&values, "|");
    rs_put_text(cell->view, "shades", shades);
    rs_put_text(cell->view, "values", joined);
    rs_view_format(cell->view, "shade", "%c", shades[0]);
    rs_put_text(cell->view, "value", values.items[0]);
    free(joined);
    rs_strings_free(&values);
}

static void put_choices(json_t *map, const struct chosen *chosen)
{
    json_t *views = rs_put_array(map, "choices");
    for (size_t i = 0; i < chosen->count; i++) {
        const struct choice *choice = &chosen->items[i];
        json_t *view = rs_append_object(views);
        rs_put_text(view, "label", choice->label);
        rs_put_text(view, "meaning", choice->meaning);
        rs_put_text(view, "low", choice->show(choice->low).text);
        rs_put_text(view, "high", choice->show(choice->high).text);
        rs_put_flag(view, "is_first", i == 0);
    }
}

bool rs_colour_cells(json_t *map, const struct rs_map_cell *cells, size_t count,
                     const struct rs_summary *summary, const struct rs_strings *wanted)
{
    struct chosen chosen = { .count = 0 };
    size_t choice_count = 0;
    struct choice *choices = all_choices(summary, &choice_count);
    for (size_t w = 0; w < wanted->count; w++)
        for (size_t i = 0; i < choice_count; i++)
            if (strcasecmp(choices[i].name, wanted->items[w]) == 0)
                offer(&chosen, choices[i], cells, count);
    for (size_t i = 0; i < choice_count; i++)
        offer(&chosen, choices[i], cells, count);
    free(choices);
    for (size_t i = 0; chosen.count > 0 && i < count; i++)
        colour_cell(&cells[i], &chosen);
    put_choices(map, &chosen);
    return chosen.count > 0;
}
