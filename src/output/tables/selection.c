/* selection.c - chooses a table's columns, and orders its rows. */
#include "output/tables/selection.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analysis/reduce/profile.h"
#include "base/memory.h"

/* An event such as cpu/event=0x3c,umask=0/ has commas of its own. */
enum { MOST_PIECES_OF_A_NAME = 16 };
enum { LONGEST_LISTING = 520 }; /* with the rest of its message, it fits an rs_error */

static void add_column(struct rs_selection *selection, const struct rs_table_quantity *quantity,
                       bool is_asked)
{
    size_t i = 0;
    while (i < selection->column_count && selection->columns[i].quantity != quantity)
        i++;
    if (i == selection->column_count)
        RS_PUSH(selection->columns, selection->column_count)->quantity = quantity;
    selection->columns[i].is_asked |= is_asked;
}

/* Leaves out what applies to no row, and so has neither a value nor a reason for lacking one. */
static bool *find_applicable(const struct rs_selection *selection)
{
    bool *applies = rs_alloc(selection->known.count, sizeof *applies);
    for (size_t row = 0; row < selection->rows.count; row++) {
        const struct rs_entity entity = rs_entity_of(&selection->rows, row);
        for (size_t i = 0; i < selection->known.count; i++) {
            if (applies[i])
                continue;
            const struct rs_metric_value value =
                rs_quantity_value(&selection->known.items[i], &entity);
            applies[i] = !isnan(value.value) || value.note || entity.run;
        }
    }
    return applies;
}

static void add_usual_columns(struct rs_selection *selection)
{
    bool *applies = find_applicable(selection);
    for (size_t i = 0; i < selection->known.count; i++)
        if (applies[i] || selection->rows.count == 0)
            add_column(selection, &selection->known.items[i], false);
    free(applies);
}

/* Those that begin like `name` come first, in case the list is cut short. The caller frees it. */
static char *list_available(const struct rs_selection *selection, const char *name)
{
    bool *applies = find_applicable(selection);
    struct rs_strings names = { 0 };
    size_t length = 0, left_out = 0;
    for (int is_alike = 1; is_alike >= 0; is_alike--) {
        for (size_t i = 0; i < selection->known.count; i++) {
            const char *known = selection->known.items[i].name;
            if ((!applies[i] && selection->rows.count > 0) ||
                (strncasecmp(known, name, 2) == 0) != is_alike)
                continue;
            length += strlen(known) + 2;
            if (length <= LONGEST_LISTING)
                rs_strings_add(&names, known);
            else
                left_out++;
        }
    }
    if (left_out > 0)
        rs_strings_addf(&names, "and %zu more, which --format csv shows", left_out);
    char *list = rs_strings_join_and_free(&names, ", ");

    free(applies);
    return list;
}

/* Another kind of row that has such a column, or NULL. */
static const char *kind_that_has(const struct rs_comparison *of, const char *name)
{
    for (const struct rs_row_kind *kind = RS_ROWS(RS_BY_NODE); kind->name; kind++) {
        struct rs_table_quantities known = rs_table_quantities_list(of, kind);
        const bool has = rs_quantity_find(&known, name) != NULL;
        rs_table_quantities_free(&known);
        if (has)
            return kind->name;
    }
    return NULL;
}

static bool refuse_name(const struct rs_selection *selection, const char *option, const char *name,
                        struct rs_error *err)
{
    const char *kind = selection->rows.kind->name;
    const char *other = kind_that_has(selection->rows.of, name);
    if (other)
        return rs_refuse(err, "%s: a %s has no '%s'; --by %s has it", option, kind, name, other);
    char *list = list_available(selection, name);
    rs_error_set(err, true, 0, "%s: these results have no '%.80s'. A %s has %s", option, name, kind,
                 list);
    free(list);
    return false;
}

/* A name in its own letter case comes first. NULL if there is none. */
static struct rs_label *find_label(const struct rs_selection *selection, const char *name)
{
    struct rs_label *found = NULL;
    for (size_t i = selection->labels.count; i-- > 0;) {
        struct rs_label *label = &selection->labels.items[i];
        if (strcmp(label->name, name) == 0 ||
            (strcasecmp(label->name, name) == 0 && !(found && strcmp(found->name, name) == 0)))
            found = label;
    }
    return found;
}

/* Gives how many of the pieces made the first name, or 0 if they make none. */
static size_t add_named(struct rs_selection *selection, char **pieces, size_t count)
{
    for (count = count < MOST_PIECES_OF_A_NAME ? count : MOST_PIECES_OF_A_NAME; count > 0;
         count--) {
        char *name = rs_strings_join(&(struct rs_strings){ pieces, count }, ",");
        const struct rs_table_quantity *quantity = rs_quantity_find(&selection->known, name);
        free(name);
        if (quantity) {
            add_column(selection, quantity, true);
            return count;
        }
    }
    struct rs_label *label = find_label(selection, *pieces);
    bool matched = label != NULL;
    if (label)
        label->is_asked = true;
    for (size_t i = 0; i < selection->known.count; i++) {
        if (fnmatch(*pieces, selection->known.items[i].name, FNM_CASEFOLD) == 0) {
            add_column(selection, &selection->known.items[i], true);
            matched = true;
        }
    }
    return matched;
}

static bool choose_columns(struct rs_selection *selection, const struct rs_strings *pieces,
                           struct rs_error *err)
{
    for (size_t i = 0, taken; i < pieces->count; i += taken) {
        taken = add_named(selection, pieces->items + i, pieces->count - i);
        if (taken == 0)
            return refuse_name(selection, "--metrics", pieces->items[i], err);
    }
    if (selection->column_count == 0)
        add_usual_columns(selection);
    return true;
}

struct ranked {
    struct rs_listed_row row;
    size_t position;
    double value; /* NaN if the row has none */
    char *text;   /* of a label, or NULL */
    size_t group; /* which comes before the value */
};

/* Rows with no value come last, and equal ones keep their order. */
static int compare_ranked(const void *left, const void *right, void *is_falling)
{
    const struct ranked *a = left, *b = right;
    if (a->group != b->group)
        return RS_ORDER(a->group, b->group);
    if (isnan(a->value) != isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    const int order = a->text && a->value == b->value ? strverscmp(a->text, b->text)
                                                      : RS_ORDER(a->value, b->value);
    return order == 0 ? RS_ORDER(a->position, b->position) : *(bool *)is_falling ? -order : order;
}

/* A swept value may be any number, which then comes before all texts. */
static double value_of_label(const char *text)
{
    char *end;
    const double number = strtod(text, &end);
    return !*text ? NAN : *end || !isfinite(number) ? INFINITY : number;
}

static double ratio_or_change(const struct rs_selection *selection, const struct rs_entity *entity)
{
    const struct rs_listed_row row = entity->row;
    const struct rs_row_ratio *own = rs_ratios_of_row(&selection->ratios, row);
    if (strcmp(selection->sorted_by, "ratio") == 0)
        return own->ratio.value;
    /* More spinning in MPI only follows from what got slower. */
    return row.table && row.table->samples && rs_is_runtimes(entity->summed) ? NAN : own->change;
}

/* By `quantity` or `label`, or if both are NULL by the first ratio or its change. */
static void sort_rows(struct rs_selection *selection, const struct rs_table_quantity *quantity,
                      const struct rs_label *label, bool within_holder)
{
    struct rs_rows *rows = &selection->rows;
    struct ranked *ranked = rs_alloc(rows->count, sizeof *ranked);
    for (size_t i = 0; i < rows->count; i++) {
        const struct rs_entity entity = rs_entity_of(rows, i);
        char *text = label ? rs_label_text(label, &entity) : NULL;
        const double value = text       ? value_of_label(text)
                             : quantity ? rs_quantity_value(quantity, &entity).value
                                        : ratio_or_change(selection, &entity);
        ranked[i] = (struct ranked){ rows->items[i], i, value, text,
                                     within_holder ? entity.row.holder : 0 };
    }
    qsort_r(ranked, rows->count, sizeof *ranked, compare_ranked, &selection->is_falling);
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i] = ranked[i].row;
        free(ranked[i].text);
    }
    free(ranked);
}

/* What a kind's rows are sorted and compared by, unless the user says. NULL if there is nothing. */
static const char *leading_column(const struct rs_row_kind *kind)
{
    if (kind->table)
        return kind->table->time ? kind->table->columns[kind->table->time].shown : NULL;
    return rs_figures[rs_figures[RS_WALL_S].shown_for >> kind->level & 1 ? RS_WALL_S
                                                                         : RS_CPU_TIME_S]
        .name;
}

/* The columns that were asked for, or else the leading one. */
static void compare_rows(struct rs_selection *selection)
{
    struct rs_row_ratios *ratios = &selection->ratios;
    const char *lead = leading_column(selection->rows.kind);
    for (size_t i = 0; i < selection->column_count; i++)
        if (selection->columns[i].is_asked && rs_quantity_has_ratio(selection->columns[i].quantity))
            *RS_PUSH(ratios->quantities, ratios->count) = selection->columns[i].quantity;
    if (ratios->count == 0 && lead)
        *RS_PUSH(ratios->quantities, ratios->count) = rs_quantity_find(&selection->known, lead);
    if (ratios->count > 0)
        rs_row_ratios_fill(ratios, &selection->rows, &selection->labels);
}

static bool order_rows(struct rs_selection *selection, const struct rs_table_choice *choice,
                       struct rs_error *err)
{
    const struct rs_row_kind *kind = choice->by;
    const bool compares =
        choice->compares && selection->rows.of->count > 1 && kind->level != RS_BY_RUN;
    const char *name =
        choice->sort                                      ? choice->sort
        : compares && kind->table && kind->table->samples ? "change"
        : kind->table && (kind->level == RS_BY_JOB || kind->table->grain != RS_PER_THREAD)
            ? leading_column(kind)
            : NULL;
    const struct rs_table_quantity *quantity =
        name ? rs_quantity_find(&selection->known, name) : NULL;
    struct rs_label *label = name && !quantity ? find_label(selection, name) : NULL;
    const bool by_ratio = name && !quantity && !label && compares &&
                          (strcasecmp(name, "ratio") == 0 || strcasecmp(name, "change") == 0);
    if (name && !quantity && !label && !by_ratio)
        return refuse_name(selection, "--sort", name, err);
    if (quantity && choice->sort)
        add_column(selection, quantity, true);
    if (label)
        label->is_asked = true;
    if (compares)
        compare_rows(selection);
    if (!name || (by_ratio && selection->ratios.count == 0))
        return true;
    selection->sorted_by = quantity                         ? quantity->name
                           : label                          ? label->name
                           : strcasecmp(name, "ratio") == 0 ? "ratio"
                                                            : "change";
    selection->is_falling = !label != choice->reverse;
    sort_rows(selection, quantity, label, !choice->sort && choice->top == 0);
    return true;
}

/* Moves the rows that are compared with each other to where the first of them stands. Gives how
 * many rows the first `top` of those sets have. */
static size_t join_compared_rows(struct rs_selection *selection, size_t top)
{
    struct rs_rows *rows = &selection->rows;
    struct ranked *ranked = rs_alloc(rows->count, sizeof *ranked);
    size_t *set_of = rs_alloc(rows->count, sizeof *set_of), sets = 0, kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        size_t *set = &set_of[rs_ratios_of_row(&selection->ratios, rows->items[i])->baseline];
        *set = *set ? *set : ++sets;
        ranked[i] = (struct ranked){ rows->items[i], rows->items[i].serial, (double)*set, NULL, 0 };
        kept += *set <= top;
    }
    qsort_r(ranked, rows->count, sizeof *ranked, compare_ranked, &(bool){ false });
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i] = ranked[i].row;
    free(set_of);
    free(ranked);
    return kept;
}

bool rs_selection_make(const struct rs_comparison *of, const struct rs_table_choice *choice,
                       struct rs_selection *out, struct rs_error *err)
{
    struct rs_selection selection = { .rows = rs_rows_list(of, choice->by),
                                      .labels = rs_labels_of(of, choice->by),
                                      .known = rs_table_quantities_list(of, choice->by) };
    if (!choose_columns(&selection, &choice->metrics, err) ||
        !order_rows(&selection, choice, err)) {
        rs_selection_free(&selection);
        return false;
    }
    selection.rows_before_top = selection.rows.count;
    const size_t top = choice->top > 0 ? choice->top : SIZE_MAX;
    if (selection.sorted_by && selection.ratios.count > 0 && choice->by->table &&
        !find_label(&selection, selection.sorted_by))
        selection.rows.count = join_compared_rows(&selection, top);
    else if (top < selection.rows.count)
        selection.rows.count = top;
    *out = selection;
    return true;
}

void rs_selection_free(struct rs_selection *selection)
{
    rs_rows_free(&selection->rows);
    free(selection->columns);
    free(selection->labels.items);
    rs_row_ratios_free(&selection->ratios);
    rs_table_quantities_free(&selection->known);
}

bool rs_resolve_metrics(const struct rs_comparison *of, const struct rs_row_kind *kind,
                        const struct rs_strings *metrics, struct rs_strings *names,
                        struct rs_error *err)
{
    struct rs_selection selection;
    if (!rs_selection_make(of, &(struct rs_table_choice){ .by = kind, .metrics = *metrics },
                           &selection, err))
        return false;
    for (size_t i = 0; i < selection.column_count; i++)
        if (selection.columns[i].is_asked)
            rs_strings_add(names, selection.columns[i].quantity->name);
    rs_selection_free(&selection);
    return true;
}
