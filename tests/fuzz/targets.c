/* targets.c - one libFuzzer target per parser, chosen by FUZZ_TARGET. Each takes its input as far
 * as a user's would go. It works in the current folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "import/import.h"
#include "metrics/formula.h"
#include "metrics/metric_set.h"
#include "plan/notation.h"
#include "report/report.h"
#include "schedule/schedule.h"
#include "util/files.h"
#include "util/memory.h"

#define INPUT "./input.txt"

static struct rs_error err;

static struct rs_resolver *resolver(void)
{
    static struct rs_resolver *open;
    if (!open &&
        !rs_resolver_open(&(struct rs_target){ "sapphirerapids", RS_SMT_ON, NULL }, &open, &err))
        abort();
    return open;
}

static void fuzz_events(const char *text)
{
    struct rs_request request = { 0 };
    struct rs_strings origins = { 0 };
    rs_request_add_events(&request, text, &err);
    rs_request_add_located_events(&request, INPUT, &origins, &err);
    rs_strings_free(&origins);
    for (size_t i = 0; i < request.events.count && i < 2; i++) {
        struct rs_written_event written;
        struct rs_resolution resolution;
        if (rs_names_counters(request.events.items[i])) {
            if (rs_written_event_parse(request.events.items[i], &written, &err))
                rs_written_event_free(&written);
        } else if (rs_resolve_quietly(resolver(), request.events.items[i], &resolution)) {
            rs_resolution_free(&resolution);
        }
    }
    rs_request_free(&request);
}

static double by_position(size_t name, void *unused)
{
    (void)unused;
    return (double)name;
}

static void fuzz_formulas(const char *text)
{
    struct rs_formula formula;
    if (!rs_formula_parse(text, strlen(text) % 2 ? RS_HYPHENS_JOIN : RS_HYPHENS_SUBTRACT, &formula,
                          &err))
        return;
    enum rs_need *needs = rs_alloc(formula.names.count, sizeof *needs);
    rs_formula_evaluate(&formula, by_position, NULL);
    rs_formula_needs(&formula, by_position, NULL, needs);
    free(needs);
    rs_formula_free(&formula);
}

static bool any_event(const char *event, void *unused)
{
    (void)unused;
    return strlen(event) % 2;
}

static void fuzz_groups(const char *text)
{
    struct rs_request request = { 0 };
    struct rs_metric_needs needs = { 0 };
    struct rs_metric_set *set;
    (void)text;
    rs_strings_add(&request.groups, INPUT);
    if (rs_metric_set_load(resolver(), &request, &set, &err)) {
        rs_metric_set_needs(set, any_event, NULL, &needs);
        rs_metric_needs_free(&needs);
        rs_metric_set_free(set);
    }
    rs_request_free(&request);
}

static void fuzz_imports(const char *text)
{
    const struct rs_request request = { 0 };
    const struct rs_import_options options = { INPUT, "zen2", RS_SMT_OFF, .window = RS_WHOLE_FILE,
                                               .request = &request };
    struct rs_record record = { 0 }, reread = { 0 };
    struct rs_strings notes = { 0 };
    (void)text;
    if (rs_import(&options, &record, &notes, &err)) {
        json_t *stored = rs_record_store(&record);
        /* What is written must open. */
        if (!rs_record_load(stored, &reread, &err)) {
            fprintf(stderr, "%s\n", err.message);
            abort();
        }
        json_decref(stored);
    }
    rs_record_free(&reread);
    rs_record_free(&record);
    rs_strings_free(&notes);
}

static void fuzz_records(const char *text)
{
    static FILE *nowhere;
    struct rs_results results;
    struct rs_summary summary;
    if (!nowhere) {
        nowhere = fopen("/dev/null", "w");
        rs_make_parents("out/run-1/", &err);
        rs_manifest_write("out", &(struct rs_manifest){ 0 }, &err);
    }
    if (!rs_write_text("out/run-1/node-a.1.json", text, RS_REPLACE, &err) ||
        !rs_results_load("out", 0, &results, &err))
        return;
    if (rs_summarize(&results, SIZE_MAX, &summary, &err)) {
        rs_report_json(&summary, nowhere);
        rs_report_text(&summary, true, nowhere);
        rs_report_overview(&summary, nowhere);
        rs_summary_free(&summary);
    }
    rs_results_free(&results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*fuzz)(const char *text);
    } targets[] = { { "events", fuzz_events },
                    { "formulas", fuzz_formulas },
                    { "groups", fuzz_groups },
                    { "imports", fuzz_imports },
                    { "records", fuzz_records } };
    const char *chosen = getenv("FUZZ_TARGET");
    char *text = memcpy(rs_alloc(size + 1, 1), data, size);
    FILE *file = fopen(INPUT, "w");
    if (!chosen || !file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    for (size_t i = 0; i < RS_COUNT(targets); i++)
        if (strcmp(chosen, targets[i].name) == 0)
            targets[i].fuzz(text);
    free(text);
    return 0;
}
