/* report.c - one results directory as a page: what to do first, then the evidence. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "html/html.h"
#include "html/sections.h"
#include "html/time_split.h"
#include "report/caveats.h"
#include "report/conditions.h"
#include "report/mpi_text.h"
#include "report/overview.h"
#include "report/parts_text.h"
#include "report/report.h"
#include "report/study_text.h"
#include "util/memory.h"
#include "util/shell.h"

enum { MOST_CPU_MODELS = 8 };

static void add_facts(struct rs_page *page, const struct rs_summary *summary)
{
    const struct rs_record *record = summary->nodes[0].record;
    const time_t start = (time_t)(record->start_unix_ns / 1000000000);
    struct rs_strings models = { 0 };
    char date[32] = "";
    struct tm parts;
    if (start > 0 && summary->rank_count > 0 && gmtime_r(&start, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", &parts);
    rs_page_fact(page, "Started", date);
    for (size_t i = 0; i < summary->node_count && models.count < MOST_CPU_MODELS; i++) {
        record = summary->nodes[i].record;
        rs_strings_intern(&models, record->cpu_model ? record->cpu_model : record->cpu);
    }
    for (size_t i = 0; i < models.count; i++)
        rs_page_fact(page, "CPU", models.items[i]);
    rs_strings_free(&models);
    if (summary->rank_count > 0 && rs_main_rank(summary, NULL)->record->mpi_library) {
        const char *library = rs_main_rank(summary, NULL)->record->mpi_library;
        char *name = rs_format("%.*s", (int)strcspn(library, ",\n"), library);
        rs_page_fact(page, "MPI", name);
        free(name);
    }
    rs_page_fact(page, "Results", summary->results->directory);
}

static struct rs_page start_page(const struct rs_summary *summary)
{
    char *shape = rs_describe_job(summary);
    char *command = rs_shell_line(&summary->results->manifest.command);
    struct rs_page page = rs_page_start(
        summary->rank_count > 0 ? rs_main_rank(summary, NULL)->record->program : "Imported counts",
        shape, command);
    free(command);
    free(shape);
    add_facts(&page, summary);
    return page;
}

static void add_summary(struct rs_page *page, const struct rs_study *study)
{
    const struct rs_summary *summary = study->summary;
    FILE *text = rs_page_open_text(page);
    rs_print_subjects(study, text);
    rs_page_close_text(text);
    if (!rs_has_time_split(summary))
        return;
    const struct rs_time_split split = rs_time_split_of_job(summary);
    struct rs_bars bars = { .title = isnan(summary->job.figures[RS_MPI_SHARE].value)
                                         ? "Where the threads' time went"
                                         : "Where the threads' time went, between MPI_Init and "
                                           "MPI_Finalize",
                            .parts = rs_use_parts,
                            .part_count = RS_USE_COUNT,
                            .longest = rs_time_split_total(&split),
                            .show = rs_show_seconds,
                            .size = "large" };
    /* Threads that compute while another is in MPI, or ranks with teams of different sizes. */
    if (fabs(split.seconds[RS_USE_MPI] / bars.longest - summary->job.figures[RS_MPI_SHARE].value) >
        0.01)
        bars.note = "MPI's share differs from the one above, since here every thread counts, and "
                    "there only the one of each rank that was most in MPI.";
    rs_bars_add(page, &bars, NULL, split.seconds, NULL);
    rs_say_if_mpi_is_estimated(page, summary);
}

static void add_caveats(struct rs_page *page, const struct rs_summary *summary)
{
    struct rs_strings missing = rs_describe_missing(summary);
    struct rs_strings estimates = rs_describe_estimates(summary);
    if (summary->rank_count > 0 && summary->nodes[0].record->timeline.point_count == 0)
        rs_strings_add(&missing, "the timeline: it needs rankstat run --interval SECONDS");
    rs_page_list(page, "Not measured", &missing);
    rs_page_list(page, "Estimates, marked ~", &estimates);
    rs_strings_free(&missing);
    rs_strings_free(&estimates);
}

/* Each drawing is followed by the text report's tables on the same subject. */
static void add_evidence(struct rs_page *page, struct rs_study *study,
                         const struct rs_strings *metrics)
{
    const struct rs_summary *summary = study->summary;
    FILE *text = rs_page_open_text(page);
    rs_page_section(page, "ranks", "Time per rank");
    rs_page_ranks(page, summary);
    if (summary->rank_count > 1)
        rs_say_if_mpi_is_estimated(page, summary);
    rs_print_efficiencies(summary, SIZE_MAX, text);
    rs_page_section(page, "nodes", "Nodes");
    rs_page_nodes(page, summary, metrics);
    rs_print_conditions(summary, text);
    rs_page_section(page, "topdown", "TopDown");
    rs_page_topdown(page, summary);
    rs_page_section(page, "mpi", "MPI");
    rs_page_mpi(page, summary);
    page->folds_tables = true;
    rs_print_mpi_tables(summary, SIZE_MAX, text);
    rs_page_section(page, "regions", "Regions");
    rs_page_regions(page, &summary->job, RS_PART_NAMED);
    rs_print_regions(summary, RS_PART_NAMED, SIZE_MAX, text);
    rs_page_regions(page, &summary->job, RS_PART_OPENMP);
    page->folds_tables = true;
    rs_print_regions(summary, RS_PART_OPENMP, SIZE_MAX, text);
    rs_page_section(page, "timeline", "Timeline");
    rs_page_timeline(page, summary);
    rs_page_section(page, "runs", "Runs");
    rs_page_runs(page, study);
    rs_print_study(study, text);
    rs_print_drift(summary, text);
    rs_page_section(page, "tables", "Tables");
    rs_print_metrics_and_counts(summary, text);
    rs_print_phases(summary, text);
    rs_print_scope_tables(study, text);
    rs_page_close_text(text);
}

void rs_report_html(const struct rs_summary *summary, const struct rs_strings *metrics, FILE *out)
{
    struct rs_study study;
    struct rs_page page = start_page(summary);
    rs_study_make(summary, &study);
    rs_page_section(&page, "findings", "What to fix");
    rs_page_warnings(&page, summary->complete ? "Take care" : "These results are partial",
                     &summary->warnings);
    rs_page_findings(&page, summary);
    rs_page_section(&page, "summary", "Summary");
    add_summary(&page, &study);
    add_evidence(&page, &study, metrics);
    rs_page_section(&page, "caveats", "Missing or estimated");
    add_caveats(&page, summary);
    rs_page_write(&page, out);
    rs_study_free(&study);
}
