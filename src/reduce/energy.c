#include "reduce/energy.h"

#include <math.h>

#include "reduce/energy_notes.h"
#include "util/memory.h"

static const char *const why_absent[RS_ENERGY_DOMAIN_COUNT] = {
    [RS_ENERGY_PACKAGE] = "no package energy counter was found",
    [RS_ENERGY_DRAM] = "this CPU has no energy counter for memory",
    [RS_ENERGY_CORES] = "this CPU has no energy counter for its cores",
    [RS_ENERGY_GRAPHICS] = "this CPU has no energy counter for graphics",
    [RS_ENERGY_PLATFORM] = "there is no energy counter for the whole platform",
    [RS_ENERGY_GPU] = "no GPU with an energy counter was found",
};

static const char why_doubled[] =
    "steps overlapped on a node and none lasted throughout, so their energies cannot be added; "
    "run them one after another, or on separate nodes";

const char *rs_why_no_energy(const struct rs_record *record, enum rs_energy_domain domain)
{
    return record->energy_missing ? record->energy_missing : why_absent[domain];
}

static struct rs_metric_value joules_in(const struct rs_record *record,
                                        enum rs_energy_domain domain, int32_t socket)
{
    struct rs_metric_value sum = { 0 };
    bool found = false;
    for (const struct rs_energy *zone = record->energy;
         zone < record->energy + record->energy_count; zone++) {
        if (zone->domain != domain || (socket >= 0 && zone->socket != socket))
            continue;
        found = true;
        rs_energy_add(&sum, 1e-6,
                      zone->missing
                          ? (struct rs_metric_value){ NAN, zone->missing }
                          : (struct rs_metric_value){ (double)zone->microjoules, zone->caveat });
    }
    if (!found)
        sum = (struct rs_metric_value){ NAN, rs_why_no_energy(record, domain) };
    return sum;
}

/* Cores are inside the package, and the platform holds all: neither is added. */
struct rs_metric_value rs_energy_total(struct rs_metric_value package, struct rs_metric_value dram)
{
    if (!isnan(dram.value))
        rs_energy_add(&package, 1, dram);
    else if (!isnan(package.value) && !rs_note_has(package.note, RS_DOUBT_DRAM_INSIDE))
        package.note = rs_note_with(package.note, RS_DOUBT_NO_DRAM);
    return package;
}

static uint64_t end_of(const struct rs_record *record)
{
    return record->start_unix_ns + record->wall_ns;
}

static bool contains(const struct rs_record *outer, const struct rs_record *inner)
{
    return outer->start_unix_ns <= inner->start_unix_ns && end_of(inner) <= end_of(outer);
}

bool rs_span_is_outermost(const struct rs_placed_node *node, size_t index)
{
    const struct rs_record *record = node->records[index];
    for (size_t i = 0; i < node->record_count; i++)
        if (contains(node->records[i], record) &&
            (i < index || !contains(record, node->records[i])))
            return false;
    return true;
}

/* Whether another span begins within this one, and outlasts it. */
static bool is_straddled(const struct rs_placed_node *node, const struct rs_record *record)
{
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i]->start_unix_ns < end_of(record) &&
            end_of(record) < end_of(node->records[i]))
            return true;
    return false;
}

void rs_scope_set_energy(struct rs_scope *scope, const struct rs_layout *runs, size_t run_count,
                         size_t node, int32_t socket)
{
    struct rs_metric_value *energy = scope->energy = rs_alloc(RS_ENERGY_VALUES, sizeof *energy);
    double seconds = 0;
    for (const struct rs_layout *run = runs; run < runs + run_count; run++) {
        const struct rs_placed_node *placed = &run->nodes[node];
        for (size_t i = 0; i < placed->record_count; i++) {
            if (!rs_span_is_outermost(placed, i))
                continue;
            const bool doubled = is_straddled(placed, placed->records[i]);
            seconds += (double)placed->records[i]->wall_ns * 1e-9 / (double)run_count;
            for (int domain = 0; domain < RS_ENERGY_DOMAIN_COUNT; domain++) {
                struct rs_metric_value part = joules_in(placed->records[i], domain, socket);
                if (doubled && !isnan(part.value))
                    part = (struct rs_metric_value){ NAN, why_doubled };
                rs_energy_add(&energy[domain], 1 / (double)run_count, part);
            }
        }
    }
    energy[RS_ENERGY_TOTAL] = rs_energy_total(energy[RS_ENERGY_PACKAGE], energy[RS_ENERGY_DRAM]);
    if (!isnan(energy[RS_ENERGY_TOTAL].value) && seconds > 0)
        scope->figures[RS_POWER_W] =
            (struct rs_metric_value){ energy[RS_ENERGY_TOTAL].value / seconds,
                                      energy[RS_ENERGY_TOTAL].note };
}

void rs_scope_sum_energy(struct rs_scope *job, const struct rs_node_summary *nodes, size_t count)
{
    job->energy = rs_alloc(RS_ENERGY_VALUES, sizeof *job->energy);
    job->figures[RS_POWER_W] = (struct rs_metric_value){ 0 };
    for (size_t n = 0; n < count; n++) {
        for (size_t i = 0; i < RS_ENERGY_VALUES; i++)
            rs_energy_add(&job->energy[i], 1, nodes[n].scope.energy[i]);
        rs_energy_add(&job->figures[RS_POWER_W], 1, nodes[n].scope.figures[RS_POWER_W]);
    }
}
