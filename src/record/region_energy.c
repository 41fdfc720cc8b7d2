#include "record/region_energy.h"

#include <stdlib.h>
#include <string.h>

#include "record/record.h"
#include "util/memory.h"

static int by_name(const void *left, const void *right)
{
    const struct rs_region_energy *a = left, *b = right;
    const int order = strcmp(a->name, b->name);
    return order                    ? order
           : a->domain != b->domain ? RS_ORDER(a->domain, b->domain)
                                    : RS_ORDER(a->socket, b->socket);
}

void rs_region_energies_sort(struct rs_region_energies *list)
{
    rs_sort(list->items, list->count, sizeof *list->items, by_name);
}

struct rs_region_energies rs_region_energies_of(const struct rs_region_energies *list,
                                                const char *name)
{
    size_t first = 0, count = 0;
    for (size_t end = list->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (strcmp(list->items[middle].name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (first + count < list->count && strcmp(list->items[first + count].name, name) == 0)
        count++;
    return (struct rs_region_energies){ count > 0 ? &list->items[first] : NULL, count };
}

void rs_region_energies_free(struct rs_region_energies *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
    *list = (struct rs_region_energies){ 0 };
}

void rs_region_energies_store(json_t *record, const struct rs_region_energies *list)
{
    json_t *array = list->count > 0 ? rs_put_array(record, "region_energy") : NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct rs_region_energy *item = &list->items[i];
        json_t *stored = rs_append_object(array);
        rs_put_text(stored, "name", item->name);
        rs_put_text(stored, "domain", rs_energy_domain_names[item->domain]);
        rs_put_id(stored, "socket", item->socket);
        rs_put_amount(stored, "inside_ns", item->inside_ns);
        rs_put_amount(stored, "microjoules", item->microjoules);
        rs_put_amount(stored, "edge_microjoules", item->edge_microjoules);
    }
}

void rs_region_energies_load(struct rs_fields record, struct rs_region_energies *list)
{
    for (size_t i = 0, count = rs_field_length(record, "region_energy"); i < count; i++) {
        const struct rs_fields stored =
            rs_fields_of(record, rs_field_element(record, "region_energy", i));
        *RS_PUSH(list->items, list->count) = (struct rs_region_energy){
            .name = rs_field_text(stored, "name"),
            .domain = (uint32_t)rs_field_choice(stored, "domain", rs_energy_domain_names,
                                                RS_ENERGY_DOMAIN_COUNT),
            .socket = rs_field_id(stored, "socket"),
            .inside_ns = rs_field_amount(stored, "inside_ns"),
            .microjoules = rs_field_amount(stored, "microjoules"),
            .edge_microjoules = rs_field_amount(stored, "edge_microjoules"),
        };
    }
    rs_region_energies_sort(list);
}
