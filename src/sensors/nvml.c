/* nvml.c - NVIDIA's GPUs, through the library that comes with their driver. */
#include <dlfcn.h>
#include <stdlib.h>

#include "sensors/sensor.h"
#include "util/memory.h"

enum { SUCCESS = 0, NOT_SUPPORTED = 3, DRIVER_NOT_LOADED = 9 }; /* of nvmlReturn_t */

static struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*millijoules)(void *device, unsigned long long *energy);
    int (*milliwatts)(void *device, unsigned *power);
    const char *(*explain)(int code);
    size_t users;
} nvml;

static bool load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && (nvml.init = dlsym(library, "nvmlInit_v2")) &&
           (nvml.shutdown = dlsym(library, "nvmlShutdown")) &&
           (nvml.count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
           (nvml.device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (nvml.millijoules = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption")) &&
           (nvml.milliwatts = dlsym(library, "nvmlDeviceGetPowerUsage")) &&
           (nvml.explain = dlsym(library, "nvmlErrorString"));
}

static void add_device(unsigned index, struct rs_sensors *found)
{
    struct rs_sensor *gpu =
        rs_sensors_add(found, RS_ENERGY_GPU, -1, 1e3, rs_format("GPU %u", index));
    unsigned long long energy;
    const int code = nvml.device(index, &gpu->handle);
    gpu->device = (int32_t)index;
    gpu->slot = (int)nvml.users++;
    if (code != SUCCESS) {
        gpu->missing = rs_format("NVML cannot open %s: %s", gpu->name, nvml.explain(code));
        return;
    }
    /* GPUs before Volta have no energy counter. */
    gpu->is_power = nvml.millijoules(gpu->handle, &energy) == NOT_SUPPORTED;
    gpu->costly = !gpu->is_power;
}

static void find(const struct rs_machine *machine, struct rs_sensors *found)
{
    unsigned count = 0;
    (void)machine;
    int code = load() ? nvml.init() : DRIVER_NOT_LOADED;
    const bool started = code == SUCCESS;
    if (started)
        code = nvml.count(&count);
    /* Nodes without a GPU often have the library all the same. */
    if (code != SUCCESS && code != DRIVER_NOT_LOADED)
        rs_sensors_add(found, RS_ENERGY_GPU, -1, 0, rs_strdup("NVML"))->missing =
            rs_format("NVML does not start: %s", nvml.explain(code));
    for (unsigned i = 0; code == SUCCESS && i < count; i++)
        add_device(i, found);
    if (started && nvml.users == 0)
        nvml.shutdown();
}

static bool read_device(const struct rs_sensor *gpu, uint64_t *value, struct rs_error *err)
{
    unsigned long long energy = 0;
    unsigned power = 0;
    const int code = gpu->is_power ? nvml.milliwatts(gpu->handle, &power)
                                   : nvml.millijoules(gpu->handle, &energy);
    if (code != SUCCESS)
        return rs_fail(err, "NVML cannot read %s: %s", gpu->name, nvml.explain(code));
    *value = gpu->is_power ? power : energy;
    return true;
}

static void release(const struct rs_sensor *gpu)
{
    if (gpu->slot >= 0 && --nvml.users == 0)
        nvml.shutdown();
}

const struct rs_sensor_source rs_source_nvml = { .name = "nvml",
                                                 .needed_for = 1U << RS_ENERGY_GPU,
                                                 .rootless = true,
                                                 .find = find,
                                                 .read = read_device,
                                                 .release = release };
