#include "study/costs.h"

#include <math.h>
#include <stdlib.h>

#include "reduce/energy.h"
#include "reduce/energy_notes.h"
#include "util/memory.h"
#include "util/name_index.h"

const struct rs_cost_info rs_cost_infos[RS_COST_COUNT] = {
    [RS_COST_TIME] = { "wall_s", "wall time", "s", false },
    [RS_COST_ENERGY] = { "energy_j", "energy", "J", true },
    [RS_COST_ABOVE_IDLE] = { "energy_above_idle_j", "above idle", "J", true },
    [RS_COST_POWER] = { "power_w", "mean power", "W", true },
    [RS_COST_PEAK_POWER] = { "peak_power_w", "peak power", "W", true },
    [RS_COST_IDLE_POWER] = { "idle_power_w", "idle power", "W", true },
    [RS_COST_EDP] = { "edp_js", "EDP", "Js", true },
    [RS_COST_PER_INSTRUCTION] = { "energy_per_instruction_j", "per instruction", "J", true },
    [RS_COST_PER_FLOP] = { "energy_per_flop_j", "per flop", "J", true },
    [RS_COST_TSC] = { "tsc_ticks", "TSC ticks", "", false },
    [RS_COST_START_TEMPERATURE] = { "start_temperature_c", "at start", "C", false },
    [RS_COST_MAX_TEMPERATURE] = { "max_temperature_c", "hottest", "C", false },
    [RS_COST_DOMAINS + RS_ENERGY_PACKAGE] = { "energy_package_j", "package energy", "J", false },
    [RS_COST_DOMAINS + RS_ENERGY_DRAM] = { "energy_dram_j", "DRAM energy", "J", false },
    [RS_COST_DOMAINS + RS_ENERGY_CORES] = { "energy_cores_j", "cores' energy", "J", false },
    [RS_COST_DOMAINS + RS_ENERGY_GRAPHICS] = { "energy_graphics_j", "graphics energy", "J", false },
    [RS_COST_DOMAINS + RS_ENERGY_PLATFORM] = { "energy_platform_j", "platform energy", "J", false },
    [RS_COST_DOMAINS + RS_ENERGY_GPU] = { "energy_gpu_j", "GPU energy", "J", false },
};

/* What all runs of one summary have in common. */
struct common {
    const struct rs_summary *summary;
    struct rs_name_index hosts;
    const struct rs_record **baselines; /* per host, its first record with an idle baseline */
    struct rs_metric_value flops;
};

static struct rs_metric_value missing(const char *why)
{
    return (struct rs_metric_value){ NAN, why };
}

/* A later step's baseline may have been taken while an earlier step worked. */
static void keep_earliest_baseline(struct common *common, const struct rs_record *record)
{
    size_t count = common->hosts.count;
    const size_t host = rs_name_index_intern(&common->hosts, record->host);
    if (host == count)
        *RS_PUSH(common->baselines, count) = record;
    else if (record->start_unix_ns < common->baselines[host]->start_unix_ns)
        common->baselines[host] = record;
}

static void find_baselines(struct common *common)
{
    const struct rs_results *results = common->summary->results;
    for (const struct rs_stored_run *run = results->runs; run < results->runs + results->run_count;
         run++)
        for (const struct rs_record *record = run->records;
             record < run->records + run->record_count; record++)
            if (record->idle_ns > 0)
                keep_earliest_baseline(common, record);
}

/* A run may not have counted the flops itself, so all take the job's. */
static struct rs_metric_value count_flops(const struct rs_summary *summary)
{
    const size_t rate = rs_summary_metric(summary, "gflops");
    if (rate == RS_NONE)
        return missing("flops were not counted; add -g flops");
    double seconds = 0;
    for (size_t n = 0; n < summary->node_count; n++)
        seconds = fmax(seconds, summary->nodes[n].scope.figures[RS_WALL_S].value);
    struct rs_metric_value flops = summary->job.metrics[rate];
    flops.value *= 1e9 * seconds;
    return flops;
}

static struct rs_metric_value idle_watts(const struct common *common, const char *host,
                                         bool with_dram)
{
    const size_t index = rs_name_index_find(&common->hosts, host);
    if (index == RS_NONE || !common->baselines)
        return missing("no idle baseline was measured on the host that it ran on");
    const struct rs_record *record = common->baselines[index];
    struct rs_metric_value watts = { 0 };
    for (const struct rs_energy *zone = record->energy;
         zone < record->energy + record->energy_count; zone++) {
        if (zone->domain != RS_ENERGY_PACKAGE && !(with_dram && zone->domain == RS_ENERGY_DRAM))
            continue;
        watts.value += zone->idle_microjoules > 0
                           ? (double)zone->idle_microjoules * 1e3 / (double)record->idle_ns
                           : NAN;
        /* `incomplete` tells of the run: a baseline that is incomplete is not stored. */
        for (int doubt = RS_DOUBT_INCOMPLETE + 1; doubt < RS_DOUBT_COUNT; doubt++)
            if (rs_note_has(zone->caveat, doubt))
                watts.note = rs_note_with(watts.note, doubt);
    }
    return watts.value > 0 ? watts : missing("an energy counter gave nothing during the baseline");
}

static void note_temperatures(const struct rs_record *record, bool is_first,
                              struct rs_metric_value *of)
{
    for (const struct rs_condition *level = record->conditions;
         level < record->conditions + record->condition_count; level++) {
        if (level->missing ||
            (level->kind != RS_PACKAGE_TEMPERATURE && level->kind != RS_CORE_TEMPERATURE))
            continue;
        struct rs_metric_value *start = &of[RS_COST_START_TEMPERATURE],
                               *most = &of[RS_COST_MAX_TEMPERATURE];
        if (is_first)
            *start = (struct rs_metric_value){ fmax(start->value, level->start), level->caveat };
        *most = (struct rs_metric_value){ fmax(most->value, level->max), level->caveat };
    }
}

static void add_node(const struct common *common, const struct rs_layout *layout, size_t node,
                     struct rs_metric_value *of)
{
    const struct rs_placed_node *placed = &layout->nodes[node];
    const struct rs_summary *summary = common->summary;
    double seconds = 0, ticks = 0, peak_w = 0;
    uint64_t start = UINT64_MAX;
    for (size_t i = 0; i < placed->record_count; i++)
        start =
            placed->records[i]->start_unix_ns < start ? placed->records[i]->start_unix_ns : start;
    for (size_t i = 0; i < placed->record_count; i++) {
        const struct rs_record *record = placed->records[i];
        peak_w = fmax(peak_w, (double)record->peak_microwatts * 1e-6);
        note_temperatures(record, record->start_unix_ns == start, of);
        if (rs_span_is_outermost(placed, i)) {
            seconds += (double)record->wall_ns * 1e-9;
            ticks += (double)record->tsc_ticks;
        }
    }
    if (ticks > 0)
        of[RS_COST_TSC] = (struct rs_metric_value){ fmax(of[RS_COST_TSC].value, ticks), NULL };

    struct rs_scope scope = { 0 };
    rs_scope_set_energy(&scope, layout, 1, node, -1);
    /* The totals of all runs must cover the same, so DRAM counts only if every run has it. */
    const bool with_dram = node >= summary->node_count ||
                           !isnan(summary->nodes[node].scope.energy[RS_ENERGY_DRAM].value);
    const struct rs_metric_value total = rs_energy_total(
        scope.energy[RS_ENERGY_PACKAGE], with_dram ? scope.energy[RS_ENERGY_DRAM] : missing(NULL));
    const struct rs_metric_value idle = idle_watts(common, placed->records[0]->host, with_dram);
    for (int domain = 0; domain < RS_ENERGY_DOMAIN_COUNT; domain++)
        rs_energy_add(&of[RS_COST_DOMAINS + domain], 1, scope.energy[domain]);
    rs_energy_add(&of[RS_COST_ENERGY], 1, total);
    rs_energy_add(&of[RS_COST_POWER], seconds > 0 ? 1 / seconds : NAN, total);
    rs_energy_add(&of[RS_COST_IDLE_POWER], 1, idle);
    rs_energy_add(&of[RS_COST_ABOVE_IDLE], 1, total);
    rs_energy_add(&of[RS_COST_ABOVE_IDLE], -seconds, idle);
    rs_energy_add(&of[RS_COST_PEAK_POWER], 1,
                  peak_w > 0 ? (struct rs_metric_value){ peak_w, total.note }
                             : missing("the run was too short, or was not sampled, for a peak"));
    rs_scope_free(&scope);
}

static struct rs_metric_value energy_per(struct rs_metric_value energy, struct rs_metric_value work)
{
    if (!(work.value > 0))
        return missing(isnan(work.value) ? work.note : "none were counted");
    return (struct rs_metric_value){ energy.value / work.value,
                                     energy.note ? energy.note : work.note };
}

static struct rs_metric_value instructions_of(const struct rs_summary *summary,
                                              const struct rs_run_summary *run)
{
    const size_t event = rs_strings_find(&summary->events, "instructions");
    const char *note = event == RS_NONE ? NULL : summary->job.counts[event].note;
    if (isnan(run->instructions) && !note)
        note = "the run did not count instructions";
    return (struct rs_metric_value){ run->instructions, note };
}

static struct rs_costs costs_of(const struct common *common, const struct rs_run_summary *run)
{
    const struct rs_layout *layout = run->layout;
    struct rs_costs costs = { 0 };
    struct rs_metric_value *of = costs.of;
    for (size_t i = 0; layout->node_count == 0 && i < RS_COST_COUNT; i++)
        of[i] = missing("no node left a record");
    of[RS_COST_TSC] = missing("no time-stamp counter was read");
    of[RS_COST_START_TEMPERATURE] = of[RS_COST_MAX_TEMPERATURE] =
        missing("no temperature sensor was read");
    for (size_t node = 0; node < layout->node_count; node++)
        add_node(common, layout, node, of);

    const struct rs_metric_value energy = of[RS_COST_ENERGY];
    of[RS_COST_TIME] =
        (struct rs_metric_value){ run->wall_s, isnan(run->wall_s) ? "it was not timed" : NULL };
    of[RS_COST_EDP] = (struct rs_metric_value){ energy.value * run->wall_s, energy.note };
    of[RS_COST_PER_INSTRUCTION] = energy_per(energy, instructions_of(common->summary, run));
    of[RS_COST_PER_FLOP] = energy_per(energy, common->flops);
    if (layout->node_count > 1 && !isnan(of[RS_COST_PEAK_POWER].value))
        of[RS_COST_PEAK_POWER].note =
            rs_note_with(of[RS_COST_PEAK_POWER].note, RS_DOUBT_SUMMED_PEAKS);
    for (size_t i = 0; isnan(energy.value) && i < RS_COST_COUNT; i++)
        if (rs_cost_infos[i].from_total)
            of[i] = energy;
    if (common->hosts.count == 0 && common->summary->results->design.settings[RS_IDLE_S] == 0)
        of[RS_COST_ABOVE_IDLE] = of[RS_COST_IDLE_POWER] = missing(NULL);
    return costs;
}

struct rs_costs *rs_costs_of_runs(const struct rs_summary *summary)
{
    struct rs_costs *costs = rs_alloc(summary->run_count + summary->warmup_count, sizeof *costs);
    struct common common = { .summary = summary, .flops = count_flops(summary) };
    find_baselines(&common);
    for (size_t i = 0; i < summary->run_count; i++)
        costs[i] = costs_of(&common, &summary->runs[i]);
    for (size_t i = 0; i < summary->warmup_count; i++)
        costs[summary->run_count + i] = costs_of(&common, &summary->warmups[i]);
    rs_name_index_free(&common.hosts);
    free(common.baselines);
    return costs;
}
