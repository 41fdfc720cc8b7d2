/* energy.c - perf's power/energy-... rows, which are in joules, as the record's energy. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/evidence.h"
#include "util/memory.h"

static struct rs_energy *zone_of(struct rs_record *record, enum rs_energy_domain domain,
                                 int32_t socket)
{
    for (size_t i = 0; i < record->energy_count; i++)
        if (record->energy[i].domain == domain && record->energy[i].socket == socket)
            return &record->energy[i];
    struct rs_energy *zone = RS_PUSH(record->energy, record->energy_count);
    *zone = (struct rs_energy){ .domain = domain,
                                .socket = socket,
                                .source = rs_strdup("perf"),
                                .caveat = rs_strdup("imported from perf") };
    return zone;
}

/* Why the event gives no energy, or NULL. */
static const char *why_none(const struct rs_sheet *sheet, size_t event)
{
    const struct rs_sheet_cell total = rs_sheet_total(sheet, event);
    if (!total.counted || total.starved)
        return sheet->events[event].supported ? "perf says <not counted>"
                                              : "perf says <not supported>";
    if (total.sum == 0)
        return "perf counted 0, as it does where the CPU has no such sensor";
    return total.sum >= 9e12L ? "the imported count is too large to be in joules" : NULL;
}

static void add_series(const struct rs_timeline *from, size_t event, enum rs_energy_domain domain,
                       struct rs_timeline *timeline)
{
    const size_t series = rs_timeline_add_series(
        timeline, RS_SERIES_ENERGY, rs_energy_domain_names[domain], RS_SERIES_ADDITIVE);
    memcpy(timeline->series[series].values, from->series[event].values,
           from->point_count * sizeof(double));
}

static void add_domain(const struct rs_evidence *evidence, size_t event, struct rs_record *record)
{
    const struct rs_sheet *sheet = &evidence->file.sheet;
    const enum rs_energy_domain domain = evidence->names[event].domain;
    const char *missing = why_none(sheet, event);
    if (missing) {
        zone_of(record, domain, -1)->missing = rs_strdup(missing);
        return;
    }
    for (size_t place = 0; place < sheet->place_count; place++) {
        const struct rs_sheet_cell *cell = rs_sheet_cell_at(sheet, place, event);
        const int32_t socket = domain == RS_ENERGY_PLATFORM ? -1 : evidence->spots[place].socket;
        if (cell->counted)
            zone_of(record, domain, socket)->microjoules += (uint64_t)roundl(cell->sum * 1e6L);
    }
    if (sheet->timed)
        add_series(&sheet->timeline, event, domain, &record->timeline);
}

void rs_import_energy(const struct rs_evidence *evidence, struct rs_record *record)
{
    bool seen[RS_ENERGY_DOMAIN_COUNT] = { false };
    for (size_t i = 0; i < evidence->file.sheet.event_count; i++) {
        const struct rs_imported_name *name = &evidence->names[i];
        if (name->role == RS_IMPORT_ENERGY && !seen[name->domain]) {
            seen[name->domain] = true;
            add_domain(evidence, i, record);
        }
    }
    /* It also stands for the domains that have no zone. */
    record->energy_missing = rs_strdup("the imported file has no power/energy-* event for it");
}
