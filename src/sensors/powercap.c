/* powercap.c - RAPL through /sys/class/powercap. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "counters/clock.h"
#include "sensors/energy.h"
#include "util/files.h"
#include "util/memory.h"

/* Not "intel-rapl-mmio:", which shows the same packages again. AMD's zones have this name too. */
#define ZONE_PREFIX "intel-rapl:"
#define SHORTEST_PERIOD_NS (10 * RS_NS_PER_MS)
#define LONGEST_PERIOD_NS (100 * RS_NS_PER_MS)
#define MOST_WATTS 4000 /* of one zone, with room to spare */

struct zone {
    char *folder;
    enum rs_energy_domain domain;
    int32_t socket;
    uint64_t range, last, total; /* microjoules; range is 0 if unknown */
    bool has_last, lost_wrap;
    int error; /* of the last sample */
    /* Two dies of a package can show one counter. */
    size_t first_die;
    uint64_t samples, samples_like_first_die;
};

struct rs_energy_meter {
    struct zone *zones;
    size_t count;
    bool stand_in;
};

static bool has_zone(const struct rs_energy_meter *meter, const char *id)
{
    for (size_t i = 0; i < meter->count; i++)
        if (strcmp(basename(meter->zones[i].folder), id) == 0)
            return true;
    return false;
}

static void add_zone(struct rs_energy_meter *meter, const char *folder,
                     enum rs_energy_domain domain, int32_t socket)
{
    size_t first = 0;
    while (first < meter->count &&
           (meter->zones[first].domain != domain || meter->zones[first].socket != socket))
        first++;
    struct zone *zone = RS_PUSH(meter->zones, meter->count);
    *zone = (struct zone){
        .folder = rs_strdup(folder), .domain = domain, .socket = socket, .first_die = first
    };
    rs_read_u64(&zone->range, "%s/max_energy_range_uj", folder);
}

/* A package's zones are in its folder, and linked beside it. */
static void add_subzones(struct rs_energy_meter *meter, const char *place, const char *package_id,
                         int32_t socket)
{
    static const struct {
        const char *name;
        enum rs_energy_domain domain;
    } known[] = { { "dram", RS_ENERGY_DRAM },
                  { "core", RS_ENERGY_CORES },
                  { "uncore", RS_ENERGY_GRAPHICS } };
    struct rs_strings ids = { 0 };
    char *prefix = rs_format("%s:", package_id);
    rs_list_folder(place, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        char *folder = rs_format("%s/%s", place, ids.items[i]), name[64];
        if (rs_starts_with(ids.items[i], prefix) && !has_zone(meter, ids.items[i]) &&
            rs_read_text(name, sizeof name, "%s/name", folder))
            for (size_t k = 0; k < RS_COUNT(known); k++)
                if (strcmp(name, known[k].name) == 0)
                    add_zone(meter, folder, known[k].domain, socket);
        free(folder);
    }
    free(prefix);
    rs_strings_free(&ids);
}

static void add_top_zones(struct rs_energy_meter *meter, const char *place)
{
    struct rs_strings ids = { 0 };
    rs_list_folder(place, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        const char *id = ids.items[i];
        char *folder = rs_format("%s/%s", place, id), name[64] = "";
        if (rs_starts_with(id, ZONE_PREFIX) && !has_zone(meter, id))
            rs_read_text(name, sizeof name, "%s/name", folder);
        if (rs_starts_with(name, "psys")) {
            add_zone(meter, folder, RS_ENERGY_PLATFORM, -1);
        } else if (rs_starts_with(name, "package-")) {
            const int32_t socket = (int32_t)strtol(name + strlen("package-"), NULL, 10);
            add_zone(meter, folder, RS_ENERGY_PACKAGE, socket);
            add_subzones(meter, folder, id, socket);
            add_subzones(meter, place, id, socket);
        }
        free(folder);
    }
    rs_strings_free(&ids);
}

struct rs_energy_meter *rs_energy_open(const char *sysroot)
{
    struct rs_energy_meter *meter = rs_alloc(1, sizeof *meter);
    char *class = rs_format("%s/sys/class/powercap", sysroot ? sysroot : "");
    char *control_type = rs_format("%s/intel-rapl", class);
    meter->stand_in = sysroot && *sysroot;
    add_top_zones(meter, class);
    add_top_zones(meter, control_type);
    free(control_type);
    free(class);
    return meter;
}

void rs_energy_close(struct rs_energy_meter *meter)
{
    if (!meter)
        return;
    for (size_t i = 0; i < meter->count; i++)
        free(meter->zones[i].folder);
    free(meter->zones);
    free(meter);
}

uint64_t rs_energy_period_ns(const struct rs_energy_meter *meter)
{
    uint64_t period = meter->count > 0 ? LONGEST_PERIOD_NS : 3600 * RS_NS_PER_S;
    for (const struct zone *zone = meter->zones; zone < meter->zones + meter->count; zone++)
        if (zone->range > 0)
            period = rs_clamp_ns(zone->range / MOST_WATTS * 1000, SHORTEST_PERIOD_NS, period);
    return period;
}

static void sample_zone(struct zone *zone)
{
    uint64_t now;
    zone->error = rs_read_u64(&now, "%s/energy_uj", zone->folder) ? 0 : errno;
    if (zone->error)
        return;
    if (zone->has_last && now >= zone->last) {
        zone->total += now - zone->last;
    } else if (zone->has_last) {
        const bool knows_range = zone->range >= zone->last;
        zone->total += now + (knows_range ? zone->range - zone->last : 0);
        zone->lost_wrap = zone->lost_wrap || !knows_range;
    }
    zone->last = now;
    zone->has_last = true;
}

void rs_energy_sample(struct rs_energy_meter *meter)
{
    for (struct zone *zone = meter->zones; zone < meter->zones + meter->count; zone++) {
        const uint64_t before = zone->total;
        sample_zone(zone);
        if (zone->total != before) {
            zone->samples++;
            zone->samples_like_first_die += zone->last == meter->zones[zone->first_die].last;
        }
    }
}

void rs_energy_restart(struct rs_energy_meter *meter)
{
    rs_energy_sample(meter);
    for (struct zone *zone = meter->zones; zone < meter->zones + meter->count; zone++) {
        zone->total = 0;
        zone->lost_wrap = false;
    }
}

static char *why_missing(const struct zone *zone)
{
    if (zone->error == EACCES || zone->error == EPERM)
        return rs_strdup("only root may read the RAPL counters; an administrator can allow it with "
                         "'chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj'");
    if (!zone->has_last)
        return rs_format("cannot read %s/energy_uj: %s", zone->folder, strerror(zone->error));
    return zone->total == 0 ? rs_strdup("the energy counter did not advance") : NULL;
}

static const char *caveat(const struct rs_energy_meter *meter, const struct zone *zone)
{
    if (zone->lost_wrap)
        return "incomplete: the counter wrapped, and its range is unknown";
    if (zone->error)
        return "incomplete: the counter could not be read at the end";
    return meter->stand_in ? "read from a stand-in system root (RANKSTAT_SYSROOT)" : NULL;
}

void rs_energy_record(const struct rs_energy_meter *meter, struct rs_record *record)
{
    if (meter->count == 0)
        record->energy_missing = rs_strdup("this machine exposes no RAPL energy counters");
    for (size_t i = 0; i < meter->count; i++) {
        const struct zone *zone = &meter->zones[i];
        /* The counter can step between the two readings, so a mirror is only nearly always equal.
         */
        if (zone->first_die != i && 2 * zone->samples_like_first_die > zone->samples)
            continue;
        *RS_PUSH(record->energy, record->energy_count) = (struct rs_energy){
            .domain = zone->domain,
            .socket = zone->socket,
            .microjoules = zone->total,
            .source = rs_strdup("powercap"),
            .missing = why_missing(zone),
            .caveat = rs_strdup(caveat(meter, zone)),
        };
    }
}
