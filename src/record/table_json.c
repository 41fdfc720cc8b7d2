#include "record/table_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct rs_table_writer rs_table_writer_start(json_t *record)
{
    return (struct rs_table_writer){ rs_put_array(record, "strings"),
                                     .columns = rs_put_object(record, "columns") };
}

void rs_table_writer_free(struct rs_table_writer *writer)
{
    rs_name_index_free(&writer->string_index);
}

static json_t *stored_cell(struct rs_table_writer *writer, int64_t cell, bool is_text)
{
    if (cell < 0)
        return json_null();
    if (!is_text)
        return json_integer(cell);
    const size_t index = rs_name_index_intern(&writer->string_index, rs_text_of(cell));
    if (index == json_array_size(writer->strings))
        json_array_append_new(writer->strings, rs_json_text(rs_text_of(cell)));
    return json_integer((json_int_t)index);
}

static void store_table(struct rs_table_writer *writer, json_t *stored,
                        const struct rs_table *table)
{
    const struct rs_column_def *columns = table->def->columns;
    const size_t count = table->width - table->counter_count;
    json_t *rows = rs_put_array(stored, "rows");
    rs_put_text(stored, "missing", table->missing);
    RS_EACH_ROW (row, table) {
        json_t *cells = json_array();
        for (size_t i = 0; i < table->width; i++)
            if (i >= count || !columns[i].is_derived)
                json_array_append_new(
                    cells,
                    stored_cell(writer, row[i], i < count && columns[i].unit == RS_UNIT_TEXT));
        json_array_append_new(rows, cells);
    }
    if (json_object_get(writer->columns, table->def->name))
        return;
    json_t *names = rs_put_array(writer->columns, table->def->name);
    for (size_t i = 0; i < count; i++)
        if (!columns[i].is_derived)
            json_array_append_new(names, json_string(columns[i].name));
}

void rs_tables_store(struct rs_table_writer *writer, json_t *owner, const struct rs_tables *tables)
{
    json_t *stored = NULL;
    for (size_t i = 0; i < tables->count; i++) {
        const struct rs_table *table = &tables->items[i];
        if (table->row_count == 0 && !table->missing)
            continue;
        stored = stored ? stored : rs_put_object(owner, "tables");
        store_table(writer, rs_put_object(stored, table->def->name), table);
    }
}

static size_t digits_of(int64_t number)
{
    size_t digits = 1;
    while ((number /= 10) > 0)
        digits++;
    return digits;
}

size_t rs_stored_row_size(const struct rs_table *table, const int64_t *row)
{
    size_t size = strlen("[]");
    for (size_t i = 0; i < table->width; i++) {
        const bool is_text =
            i < table->width - table->counter_count && table->def->columns[i].unit == RS_UNIT_TEXT;
        size += row[i] < 0 ? strlen("null,")
                : is_text  ? strlen(rs_text_of(row[i])) + strlen("\"\",1234,")
                           : digits_of(row[i]) + strlen(",");
    }
    return size;
}

struct rs_table_reader rs_table_reader_start(struct rs_fields record,
                                             const struct rs_row_matrices *matrices,
                                             size_t counter_count)
{
    struct rs_table_reader reader = { matrices, .counter_count = counter_count };
    if (!matrices)
        return reader;
    const struct rs_fields columns =
        rs_fields_of(record, json_object_get(record.object, "columns"));
    const json_t *texts = rs_field_array(record, "strings");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!text)
            rs_fields_reject(record, "strings");
        *RS_PUSH(reader.text_ids, reader.text_count) = rs_text_id(text);
    }
    for (const struct rs_table_def *const *def = rs_table_defs; *def; def++) {
        struct rs_strings names = { 0 };
        rs_field_texts(columns, (*def)->name, &names);
        struct rs_stored_columns *stored = RS_PUSH(reader.tables, reader.table_count);
        *stored = (struct rs_stored_columns){ *def, .count = names.count };
        for (size_t i = 0; i < rs_column_count(*def); i++)
            stored->position[i] = rs_strings_find(&names, (*def)->columns[i].name);
        rs_strings_free(&names);
    }
    return reader;
}

void rs_table_reader_free(struct rs_table_reader *reader)
{
    free(reader->text_ids);
    free(reader->tables);
}

int64_t rs_field_cell(struct rs_fields fields, const char *key, const json_t *array, size_t index)
{
    return json_is_null(json_array_get(array, index))
               ? RS_UNKNOWN
               : (int64_t)rs_field_below(fields, key, array, index, UINT64_C(1) << 63);
}

/* Turns the column's indices into text ids. False if a cell is not what the column allows. */
static bool check_column(const struct rs_table_reader *reader, const struct rs_table *table,
                         size_t index)
{
    const struct rs_column_def *column = &table->def->columns[index];
    const bool is_text = column->unit == RS_UNIT_TEXT, is_key = column->merge >= RS_MERGE_KEY;
    for (size_t i = 0; (is_text || is_key) && i < table->row_count; i++) {
        int64_t *cell = rs_table_row(table, i) + index;
        if (is_text && *cell >= (int64_t)reader->text_count)
            return false;
        if (is_text && *cell >= 0)
            *cell = reader->text_ids[*cell];
        if (is_key && (*cell < 0 ? !column->is_optional : column->most && *cell > column->most))
            return false;
    }
    return true;
}

/* Into an empty table, which stays so if they are wrong. */
static bool load_rows(const struct rs_table_reader *reader, const struct rs_stored_columns *stored,
                      const struct rs_row_matrix *matrix, struct rs_table *table)
{
    const size_t count = table->width - table->counter_count;
    if (matrix->width != stored->count + table->counter_count)
        return false;
    int64_t *row = rs_table_append_rows(table, matrix->row_count);
    for (size_t r = 0, from = matrix->first_cell; r < matrix->row_count; r++) {
        const int64_t *cells = reader->matrices->cells;
        for (size_t i = 0; i < count; i++)
            *row++ =
                stored->position[i] == RS_NONE ? RS_UNKNOWN : cells[from + stored->position[i]];
        for (size_t i = stored->count; i < matrix->width; i++)
            *row++ = cells[from + i];
        from += matrix->width;
    }
    for (size_t i = 0; i < count; i++) {
        if (!check_column(reader, table, i)) {
            table->row_count = 0;
            return false;
        }
    }
    rs_table_sort(table);
    return true;
}

void rs_tables_load(const struct rs_table_reader *reader, struct rs_fields owner,
                    enum rs_grain grain, struct rs_tables *tables)
{
    json_t *all = json_object_get(owner.object, "tables");
    if (all && !json_is_object(all))
        rs_fields_reject(owner, "tables");
    for (size_t t = 0; all && t < reader->table_count; t++) {
        const struct rs_stored_columns *stored = &reader->tables[t];
        const struct rs_table_def *def = stored->def;
        if (def->grain != grain)
            continue;
        const struct rs_fields fields = rs_fields_of(owner, json_object_get(all, def->name));
        if (!fields.object)
            continue;
        const struct rs_row_matrix *rows =
            rs_row_matrix_of(reader->matrices, json_object_get(fields.object, "rows"));
        if (!rows)
            rs_field_array(fields, "rows"); /* names the member, if it is not even an array */
        if (!rows || (rows->row_count > 0 && rows->row_count - 1 > def->most_rows)) {
            rs_fields_reject(fields, def->name);
            return;
        }
        const bool is_counted =
            def->has_counters && (!def->why_uncounted || rows->width > stored->count);
        struct rs_table *table = rs_tables_get(tables, def, is_counted ? reader->counter_count : 0);
        table->missing = rs_pooled(json_string_value(json_object_get(fields.object, "missing")));
        if (rows->row_count > 0 && !load_rows(reader, stored, rows, table))
            rs_fields_reject(fields, def->name);
    }
}
