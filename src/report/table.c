#include "report/table.h"

#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "util/memory.h"

enum { GAP = 2 };

void rs_table_row(struct rs_table *table)
{
    table->cursor = 0;
    table->row_count++;
}

static void add_cell(struct rs_table *table, const char *heading, const char *text, bool is_text)
{
    if (table->cursor == table->column_count) {
        struct rs_table_column *column = RS_PUSH(table->columns, table->column_count);
        column->is_text = is_text;
        rs_strings_add(&column->cells, heading);
    }
    rs_strings_add(&table->columns[table->cursor++].cells, text);
}

void rs_table_text(struct rs_table *table, const char *heading, const char *text)
{
    add_cell(table, heading, text, true);
}

void rs_table_number(struct rs_table *table, const char *heading, const char *number)
{
    add_cell(table, heading, number, false);
}

void rs_table_integer(struct rs_table *table, const char *heading, long long value)
{
    char number[24];
    snprintf(number, sizeof number, "%lld", value);
    add_cell(table, heading, number, false);
}

/* 0 for a column with nothing to show. */
static int width_of(const struct rs_table_column *column)
{
    size_t width = 0;
    bool informative = false;
    for (size_t i = 0; i < column->cells.count; i++) {
        const char *cell = column->cells.items[i];
        width = strlen(cell) > width ? strlen(cell) : width;
        informative = informative || (i > 0 && *cell && strcmp(cell, "n/a") != 0);
    }
    return informative ? (int)width : 0;
}

static void print_part(const struct rs_table *table, const int *widths, size_t first, size_t end,
                       bool headed, FILE *out)
{
    for (size_t row = headed ? 0 : 1; row <= table->row_count; row++) {
        int owed = 0; /* spaces are printed only before text, so that no line ends in them */
        for (size_t c = 0; c < end; c++) {
            if (widths[c] == 0 || (c >= table->key_columns && c < first))
                continue;
            const char *cell = table->columns[c].cells.items[row];
            const int padding = widths[c] - (int)strlen(cell);
            owed += GAP + (table->columns[c].is_text ? 0 : padding);
            if (*cell)
                rs_print(out, "%*s%s", owed, "", cell);
            owed = (*cell ? 0 : owed) + (table->columns[c].is_text ? padding : 0);
        }
        fputc('\n', out);
    }
}

void rs_table_print(struct rs_table *table, const char *title, FILE *out)
{
    int *widths = rs_alloc(table->column_count, sizeof *widths), key_width = 0;
    for (size_t c = 0; c < table->column_count; c++) {
        widths[c] = width_of(&table->columns[c]);
        key_width += c < table->key_columns && widths[c] ? widths[c] + GAP : 0;
    }
    for (size_t first = table->key_columns, end; first < table->column_count; first = end) {
        int width = key_width;
        for (end = first; end < table->column_count; end++) {
            if (widths[end] && width > key_width && width + widths[end] + GAP > RS_TEXT_WIDTH)
                break;
            width += widths[end] ? widths[end] + GAP : 0;
        }
        if (width == key_width)
            break;
        fputc('\n', out);
        if (title && first == table->key_columns)
            rs_print_wrapped(out, 0, "%s", title);
        print_part(table, widths, first, end, title != NULL, out);
    }
    for (size_t c = 0; c < table->column_count; c++)
        rs_strings_free(&table->columns[c].cells);
    free(table->columns);
    free(widths);
    *table = (struct rs_table){ 0 };
}
