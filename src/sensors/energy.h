/* energy.h - a node's energy, from the kernel's powercap zones (RAPL). */
#ifndef RS_ENERGY_H
#define RS_ENERGY_H
#include "record/record.h"

struct rs_energy_meter;

/* Reads under SYSROOT/sys, or /sys if `sysroot` is NULL. A meter with no zones says why. */
struct rs_energy_meter *rs_energy_open(const char *sysroot);
void rs_energy_close(struct rs_energy_meter *meter); /* accepts NULL */

/* Samples must be at most this far apart, or a wrap of the counters could pass unseen. */
uint64_t rs_energy_period_ns(const struct rs_energy_meter *meter);
void rs_energy_sample(struct rs_energy_meter *meter);
/* Counts from now. */
void rs_energy_restart(struct rs_energy_meter *meter);
/* Fills the record's `energy` or `energy_missing`, up to the last sample. */
void rs_energy_record(const struct rs_energy_meter *meter, struct rs_record *record);
#endif
