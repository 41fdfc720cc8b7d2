/* runs_csv.c - tidy CSV (RFC 4180): a row per run, a column per quantity. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/comparison.h"
#include "util/memory.h"

static const char *const leading_columns[] = { "variant", "run", "pass", "used", "exit_status" };
static const char *const trailing_columns[] = { "outlier_in", "estimated" };

static bool is_number(const char *text)
{
    char *end;
    return isfinite(strtod(text, &end)) && !*end;
}

/* An apostrophe keeps a spreadsheet from taking text for a formula. */
static void put_text(FILE *out, const char *separator, const char *text)
{
    const bool looks_like_formula = *text && strchr("=+-@\t\r", *text) && !is_number(text);
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fprintf(out, "%s%s%s", separator, quote, looks_like_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}

static void put_number(FILE *out, double value)
{
    fputc(',', out);
    if (isfinite(value))
        fprintf(out, "%.15g", value);
}

struct columns {
    struct rs_strings variables, quantities;
};

static struct columns choose_columns(const struct rs_comparison *comparison)
{
    struct columns columns = { 0 };
    for (size_t s = 0; s < comparison->count; s++) {
        const struct rs_study *study = comparison->sides[s].study;
        const struct rs_strings *variables = &study->summary->results->design.variables;
        for (size_t i = 0; i < variables->count; i++)
            rs_strings_intern(&columns.variables, variables->items[i]);
        for (size_t i = 0; i < study->series_count; i++)
            rs_strings_intern(&columns.quantities, study->series[i].name);
    }
    return columns;
}

static void put_header(const struct columns *columns, FILE *out)
{
    struct rs_strings names = { 0 };
    for (size_t i = 0; i < RS_COUNT(leading_columns); i++)
        rs_strings_add(&names, leading_columns[i]);
    for (size_t i = 0; i < columns->quantities.count; i++)
        rs_strings_add(&names, columns->quantities.items[i]);
    for (size_t i = 0; i < RS_COUNT(trailing_columns); i++)
        rs_strings_add(&names, trailing_columns[i]);
    for (size_t i = 0; i < columns->variables.count; i++) {
        const char *name = columns->variables.items[i];
        char *unique =
            rs_format("%s%s", rs_strings_find(&names, name) == RS_NONE ? "" : "sweep.", name);
        *RS_PUSH(names.items, names.count) = unique;
    }
    for (size_t i = 0; i < names.count; i++)
        put_text(out, i ? "," : "", names.items[i]);
    fputc('\n', out);
    rs_strings_free(&names);
}

/* Frees the list. */
static void put_list(FILE *out, struct rs_strings *list)
{
    char *text = rs_strings_join(list, " ");
    put_text(out, ",", text);
    free(text);
    rs_strings_free(list);
}

static void put_quantities(const struct rs_study *study, size_t run, const struct rs_strings *names,
                           FILE *out)
{
    struct rs_strings outliers = { 0 }, estimates = { 0 };
    for (size_t i = 0; i < names->count; i++) {
        const struct rs_samples *series = rs_study_series(study, names->items[i]);
        /* A run that is left out of the statistics still shows what it cost. */
        const struct rs_metric_value cell =
            i < RS_COST_COUNT ? study->costs[run].of[i]
            : series          ? (struct rs_metric_value){ series->values[run], series->estimated }
                              : (struct rs_metric_value){ NAN, NULL };
        put_number(out, cell.value);
        if (i < RS_COST_COUNT && study->outliers[i][run])
            rs_strings_add(&outliers, names->items[i]);
        if (cell.note && !isnan(cell.value))
            rs_strings_add(&estimates, names->items[i]);
    }
    put_list(out, &outliers);
    put_list(out, &estimates);
}

static void put_row(const struct rs_side *side, size_t index, const struct columns *columns,
                    FILE *out)
{
    const struct rs_summary *summary = side->study->summary;
    const struct rs_design *design = &summary->results->design;
    const struct rs_run_summary *run = &summary->runs[index];
    put_text(out, "", side->name);
    fprintf(out, ",%" PRIu32 ",%" PRIu32 ",%s", run->number,
            (run->number - 1) / summary->planned_runs + 1, run->used ? "true" : "false");
    put_number(out, run->exit_status < 0 ? NAN : (double)run->exit_status);
    put_quantities(side->study, index, &columns->quantities, out);
    for (size_t i = 0; i < columns->variables.count; i++) {
        const size_t own = rs_strings_find(&design->variables, columns->variables.items[i]);
        put_text(out, ",", own == RS_NONE ? "" : design->values.items[own]);
    }
    fputc('\n', out);
}

void rs_comparison_csv(const struct rs_comparison *comparison, FILE *out)
{
    struct columns columns = choose_columns(comparison);
    put_header(&columns, out);
    for (const struct rs_side *side = comparison->sides;
         side < comparison->sides + comparison->count; side++)
        for (size_t run = 0; run < side->study->summary->run_count; run++)
            put_row(side, run, &columns, out);
    rs_strings_free(&columns.variables);
    rs_strings_free(&columns.quantities);
}
