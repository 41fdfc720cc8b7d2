/* region_energy.h - what one sensor counted while some thread near it was in a named region. */
#ifndef RS_REGION_ENERGY_H
#define RS_REGION_ENERGY_H
#include "record/stored.h"

struct rs_region_energy {
    char *name;
    uint32_t domain; /* an rs_energy_domain */
    int32_t socket;  /* -1: the sensor covers the node */
    uint64_t inside_ns, microjoules;
    /* The part that was shared out by time, from readings that the region did not fill. */
    uint64_t edge_microjoules;
};

/* Owns its items, which are in the order of their names. Empty when zeroed. */
struct rs_region_energies {
    struct rs_region_energy *items;
    size_t count;
};

/* Puts the items in order. */
void rs_region_energies_sort(struct rs_region_energies *list);
/* The items of one region, which stay the list's. */
struct rs_region_energies rs_region_energies_of(const struct rs_region_energies *list,
                                                const char *name);
void rs_region_energies_free(struct rs_region_energies *list);

/* The optional member "region_energy" of `record`. */
void rs_region_energies_store(json_t *record, const struct rs_region_energies *list);
void rs_region_energies_load(struct rs_fields record, struct rs_region_energies *list);
#endif
