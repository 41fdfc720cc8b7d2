#include "import/import.h"

#include <stdlib.h>
#include <string.h>

#include "events/cpu.h"
#include "import/evidence.h"
#include "metrics/metric_set.h"
#include "util/memory.h"

/* PerfSpect says "skylake" and "sapphirerapids", and means the Xeons. NULL if there is no table. */
static const char *cpu_of_architecture(const char *architecture, const struct rs_strings *cpus)
{
    const size_t length = strlen(architecture);
    if (strcasecmp(architecture, "ivybridge") == 0)
        return "ivytown";
    for (size_t i = 0; length && i < cpus->count; i++)
        if (strncasecmp(cpus->items[i], architecture, length) == 0 &&
            (!cpus->items[i][length] || strcmp(cpus->items[i] + length, "x") == 0))
            return cpus->items[i];
    return NULL;
}

static bool open_resolver(struct rs_evidence *evidence, struct rs_error *err)
{
    const struct rs_import_options *options = evidence->options;
    struct rs_strings cpus = { 0 };
    if (!rs_cpu_names(&cpus, err))
        return false;
    const char *stated = cpu_of_architecture(evidence->file.header.architecture, &cpus);
    const char *cpu = options->cpu ? options->cpu : stated ? stated : RS_GENERIC_CPU;
    const struct rs_target target = { cpu, options->smt, options->request->vendor_dir };
    const bool ok = rs_resolver_open(&target, &evidence->resolver, err);
    if (ok && stated && strcmp(stated, rs_resolver_cpu(evidence->resolver)) != 0)
        rs_import_note(evidence->notes, "the header says %s; taking %s, as --cpu says", stated,
                       rs_resolver_cpu(evidence->resolver));
    rs_strings_free(&cpus);
    return ok;
}

static bool check_groups(const struct rs_evidence *evidence, struct rs_error *err)
{
    struct rs_metric_set *set = NULL;
    const bool ok = rs_metric_set_load(evidence->resolver, evidence->options->request, &set, err);
    rs_metric_set_free(set);
    return ok;
}

/* Tracepoints and perf's own clocks are on no CPU's list. */
static bool could_be_of_a_cpu(const struct rs_imported_name *name)
{
    return !name->resolved && (name->role == RS_IMPORT_OTHER || name->role == RS_IMPORT_UNCORE) &&
           !strstr(name->identity, "_time") && !rs_starts_with(name->identity, "msr/") &&
           (!strchr(name->identity, ':') || strchr(name->identity, '.'));
}

static void note_unknown_events(const struct rs_evidence *evidence, const char *cpu)
{
    const struct rs_sheet *sheet = &evidence->file.sheet;
    const char *unknown = NULL, *of_other_cores = NULL;
    size_t count = 0;
    for (size_t i = 0; i < sheet->event_count; i++) {
        if (could_be_of_a_cpu(&evidence->names[i]) && !count++)
            unknown = sheet->events[i].name;
        if (evidence->names[i].role == RS_IMPORT_OTHER_CORE && !of_other_cores)
            of_other_cores = sheet->events[i].name;
    }
    if (unknown && !evidence->options->cpu && strcmp(cpu, RS_GENERIC_CPU) == 0)
        rs_import_note(
            evidence->notes,
            "the file names no CPU that rankstat knows, so no metric uses events such as "
            "%.80s: give --cpu, from 'rankstat list cpus'",
            unknown);
    else if (unknown)
        rs_import_note(evidence->notes,
                       "events not known on %s are kept as counts only: %zu, such as %.80s", cpu,
                       count, unknown);
    if (of_other_cores)
        rs_import_note(evidence->notes,
                       "the metrics leave out the other kind of core, as in %.80s; --cpu chooses "
                       "the kind",
                       of_other_cores);
}

static bool make_record(struct rs_evidence *evidence, struct rs_record *record,
                        struct rs_error *err)
{
    const char *model = evidence->file.header.model;
    *record = (struct rs_record){ .run = 1,
                                  .planned_runs = 1,
                                  .final = true,
                                  .host = rs_strdup("imported"),
                                  .instance = rs_strdup("1"),
                                  .cpu = rs_strdup(rs_resolver_cpu(evidence->resolver)),
                                  .cpu_model = *model ? rs_strdup(model) : NULL };
    evidence->names = rs_import_names(&evidence->file.sheet, evidence->resolver);
    note_unknown_events(evidence, record->cpu);
    if (!rs_import_circumstances(evidence, record, err) ||
        !rs_import_topology(evidence, record, err))
        return false;
    rs_import_times(evidence, record);
    rs_import_counts(evidence, record);
    rs_import_energy(evidence, record);
    return true;
}

bool rs_import(const struct rs_import_options *options, struct rs_record *record,
               struct rs_strings *notes, struct rs_error *err)
{
    struct rs_evidence evidence = { .options = options, .notes = notes };
    const bool ok = rs_perf_file_read(options->path, options->window, &evidence.file, notes, err) &&
                    open_resolver(&evidence, err) && check_groups(&evidence, err) &&
                    make_record(&evidence, record, err);
    rs_import_names_free(evidence.names, evidence.file.sheet.event_count);
    rs_sheet_free(&evidence.file.sheet);
    rs_resolver_close(evidence.resolver);
    free(evidence.spots);
    return ok;
}
