#include "reduce/energy.h"

#include <math.h>

#include "reduce/tally.h"
#include "util/memory.h"

static const char *const why_absent[RS_ENERGY_DOMAIN_COUNT] = {
    [RS_ENERGY_PACKAGE] = "no package energy counter was found",
    [RS_ENERGY_DRAM] = "this CPU has no energy counter for memory",
    [RS_ENERGY_CORES] = "this CPU has no energy counter for its cores",
    [RS_ENERGY_GRAPHICS] = "this CPU has no energy counter for graphics",
    [RS_ENERGY_PLATFORM] = "there is no energy counter for the whole platform",
    [RS_ENERGY_GPU] = "no GPU with an energy counter was found",
};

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
        rs_value_add(&sum, 1e-6,
                     zone->missing
                         ? (struct rs_metric_value){ NAN, zone->missing }
                         : (struct rs_metric_value){ (double)zone->microjoules, zone->caveat });
    }
    if (!found)
        sum = (struct rs_metric_value){ NAN, record->energy_missing ? record->energy_missing
                                                                    : why_absent[domain] };
    return sum;
}

/* Cores are inside the package, and the platform holds all: neither is added. */
struct rs_metric_value rs_energy_total(struct rs_metric_value package, struct rs_metric_value dram)
{
    if (isnan(dram.value) && !isnan(package.value))
        return (struct rs_metric_value){ package.value,
                                         package.note
                                             ? "the package alone, with no energy of the memory; "
                                               "and the package's is an estimate"
                                             : "the package alone, with no energy of the memory" };
    rs_value_add(&package, 1, dram);
    return package;
}

static bool overlap(const struct rs_placed_node *node)
{
    for (size_t a = 0; a < node->record_count; a++)
        for (size_t b = 0; b < node->record_count; b++)
            if (a != b && node->records[a]->start_unix_ns <= node->records[b]->start_unix_ns &&
                node->records[b]->start_unix_ns <
                    node->records[a]->start_unix_ns + node->records[a]->wall_ns)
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
        const bool doubled = overlap(placed);
        for (size_t i = 0; i < placed->record_count; i++) {
            seconds += (double)placed->records[i]->wall_ns * 1e-9 / (double)run_count;
            for (int domain = 0; domain < RS_ENERGY_DOMAIN_COUNT; domain++) {
                struct rs_metric_value part = joules_in(placed->records[i], domain, socket);
                if (doubled && !isnan(part.value))
                    part = (struct rs_metric_value){
                        NAN, "steps that ran side by side each saw the whole node's "
                             "energy; measure them under one 'rankstat run'"
                    };
                rs_value_add(&energy[domain], 1 / (double)run_count, part);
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
            rs_value_add(&job->energy[i], 1, nodes[n].scope.energy[i]);
        rs_value_add(&job->figures[RS_POWER_W], 1, nodes[n].scope.figures[RS_POWER_W]);
    }
}
