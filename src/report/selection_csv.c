/* selection_csv.c - a chosen table as CSV. */
#include <math.h>
#include <stdlib.h>

#include "report/csv.h"
#include "report/selection.h"
#include "util/memory.h"
#include "util/unicode.h"

struct writer {
    FILE *out;
    bool is_terminal;
    const char *separator; /* what goes before the next cell */
};

static void end_row(struct writer *writer)
{
    fputc('\n', writer->out);
    writer->separator = "";
}

/* Takes over `text`. A file gets its control characters too, since it is data. */
static void put_text(struct writer *writer, char *text)
{
    (writer->is_terminal ? rs_make_harmless : rs_make_valid)(text);
    rs_csv_text(writer->out, writer->separator, text);
    writer->separator = ",";
    free(text);
}

/* Frees the list. */
static void put_list(struct writer *writer, struct rs_strings *list)
{
    put_text(writer, rs_strings_join(list, " "));
    rs_strings_free(list);
}

static struct rs_strings swept_variables(const struct rs_comparison *comparison)
{
    struct rs_strings all = { 0 };
    for (size_t s = 0; s < comparison->count; s++) {
        const struct rs_strings *own =
            &comparison->sides[s].study->summary->results->design.variables;
        for (size_t i = 0; i < own->count; i++)
            rs_strings_intern(&all, own->items[i]);
    }
    return all;
}

static void add_unique(struct rs_strings *names, const char *prefix, const char *name)
{
    char *unique = rs_format("%s%s", rs_strings_find(names, name) == RS_NONE ? "" : prefix, name);
    *RS_PUSH(names->items, names->count) = unique;
}

static void put_header(struct writer *writer, const struct rs_selection *selection,
                       const struct rs_strings *variables)
{
    struct rs_strings names = { 0 };
    for (const enum rs_label *label = selection->labels->items; *label; label++)
        rs_strings_add(&names, rs_label_infos[*label].name);
    for (size_t i = 0; i < selection->column_count; i++)
        add_unique(&names, "metric.", selection->columns[i].quantity->name);
    if (selection->rows.kind == RS_BY_RUN)
        rs_strings_add(&names, "outlier_in");
    rs_strings_add(&names, "estimated");
    for (size_t i = 0; i < variables->count; i++)
        add_unique(&names, "sweep.", variables->items[i]);
    for (size_t i = 0; i < names.count; i++)
        put_text(writer, rs_strdup(names.items[i]));
    end_row(writer);
    rs_strings_free(&names);
}

static void put_quantities(struct writer *writer, const struct rs_selection *selection,
                           const struct rs_entity *entity)
{
    struct rs_strings outliers = { 0 }, estimates = { 0 };
    for (size_t i = 0; i < selection->column_count; i++) {
        const struct rs_table_quantity *quantity = selection->columns[i].quantity;
        const struct rs_metric_value cell = rs_quantity_value(quantity, entity);
        rs_csv_number(writer->out, cell.value);
        if (rs_quantity_is_outlier(quantity, entity))
            rs_strings_add(&outliers, quantity->name);
        if (cell.note && !isnan(cell.value))
            rs_strings_add(&estimates, quantity->name);
    }
    if (entity->run)
        put_list(writer, &outliers);
    put_list(writer, &estimates);
}

void rs_selection_csv(const struct rs_selection *selection, FILE *out)
{
    struct writer writer = { out, rs_medium_of(out).is_terminal, "" };
    struct rs_strings variables = swept_variables(selection->rows.of);
    put_header(&writer, selection, &variables);
    for (size_t row = 0; row < selection->rows.count; row++) {
        const struct rs_entity entity = rs_entity_of(&selection->rows, row);
        const struct rs_design *design = &entity.summary->results->design;
        for (const enum rs_label *label = selection->labels->items; *label; label++)
            put_text(&writer, rs_label_text(*label, &entity));
        put_quantities(&writer, selection, &entity);
        for (size_t i = 0; i < variables.count; i++) {
            const size_t own = rs_strings_find(&design->variables, variables.items[i]);
            put_text(&writer, rs_strdup(own == RS_NONE ? "" : design->values.items[own]));
        }
        end_row(&writer);
    }
    rs_strings_free(&variables);
}
