/* hwmon_temperature.c - the temperatures of Intel's coretemp driver and of AMD's k10temp. */
#include <stdlib.h>

#include "sensors/hwmon.h"
#include "sensors/sensor.h"
#include "util/memory.h"

static void add_channel(struct rs_sensors *found, enum rs_condition_kind kind, int32_t socket,
                        const char *chip, const struct rs_hwmon_channel *channel)
{
    rs_sensors_add(found, kind, socket, 1e-3, rs_format("%s/%s_input", chip, channel->stem));
}

static const struct rs_hwmon_channel *labelled(const struct rs_hwmon_channel *channels,
                                               size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++)
        if (rs_starts_with(channels[i].label, prefix))
            return &channels[i];
    return NULL;
}

/* `socket` follows from the chip's place among its kind; Intel's label says it outright. */
static void add_chip(const char *chip, int32_t socket, struct rs_sensors *found)
{
    size_t count;
    struct rs_hwmon_channel *channels = rs_hwmon_channels(chip, "_label", &count);
    const struct rs_hwmon_channel *package = labelled(channels, count, "Package id ");
    if (package)
        socket = rs_hwmon_number(package, "Package id ");
    /* Tctl is for fans. Where it has an offset, Tdie is there too. */
    package = package ? package : labelled(channels, count, "Tdie");
    package = package ? package : labelled(channels, count, "Tctl");
    if (package)
        add_channel(found, RS_PACKAGE_TEMPERATURE, socket, chip, package);
    for (size_t i = 0; i < count; i++)
        if (rs_starts_with(channels[i].label, "Core ") || rs_starts_with(channels[i].label, "Tccd"))
            add_channel(found, RS_CORE_TEMPERATURE, socket, chip, &channels[i]);
    free(channels);
}

static void find(const struct rs_machine *machine, struct rs_sensors *found)
{
    static const char *const drivers[] = { "coretemp", "k10temp" };
    const size_t sockets = rs_machine_socket_count(machine);
    for (size_t d = 0; d < RS_COUNT(drivers); d++) {
        struct rs_strings chips = rs_hwmon_chips(machine, drivers[d]);
        for (size_t i = 0; i < chips.count; i++)
            add_chip(chips.items[i], rs_machine_socket(machine, i * sockets / chips.count), found);
        rs_strings_free(&chips);
    }
}

const struct rs_sensor_source rs_source_hwmon_temperature = { .name = "hwmon",
                                                              .find = find,
                                                              .read = rs_sensor_read_file };
