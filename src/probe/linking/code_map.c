#include "probe/linking/code_map.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "probe/kernel.h"
#include "probe/process.h"

struct table {
    size_t room, count;
    uint64_t unloads;
    struct rs_code_place places[];
};

/* One is read while the other is written. A table that is too small stays mapped for its readers.
 */
static struct table *_Atomic tables[2];
static _Atomic uint64_t updates;

static uint64_t build_id_in(uintptr_t start, const rs_elf_segment *notes)
{
    const size_t mask = notes->p_align == 8 ? 7 : 3;
    uint64_t id = 0;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_filesz;) {
        const ElfW(Nhdr) *note = rs_pointer(start + at);
        const size_t bits_at = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (bits_at + note->n_descsz + mask) & ~mask;
        if (at > notes->p_filesz || note->n_type != NT_GNU_BUILD_ID || note->n_descsz < sizeof id ||
            note->n_namesz != sizeof "GNU" || !rs_has_prefix((const char *)(note + 1), "GNU"))
            continue;
        for (size_t i = 0; i < sizeof id; i++)
            id = id << 8 | *(const uint8_t *)rs_pointer(start + bits_at + i);
    }
    return id;
}

static struct rs_code_place place_of(const struct rs_object *object)
{
    struct rs_code_place place = { object->path, object->base, object->start, object->end, 0 };
    for (size_t i = 0; i < object->segment_count && !place.build_id; i++) {
        const rs_elf_segment *segment = &object->segments[i];
        const uintptr_t start = object->base + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && rs_object_segment_at(object, start))
            place.build_id = build_id_in(start, segment);
    }
    return place;
}

void rs_code_map_update(const struct rs_objects *objects)
{
    enum { SPARE_PLACES = 32 };
    struct table *table = tables[(updates + 1) % 2];
    if (!table || table->room < objects->count) {
        const size_t room = 2 * objects->count + SPARE_PLACES;
        table = rs_map_private(sizeof *table + room * sizeof *table->places);
        if (!table)
            return;
        table->room = room;
        tables[(updates + 1) % 2] = table;
    }
    const size_t known = table->unloads == objects->unloads ? table->count : 0;
    for (size_t i = known; i < objects->count; i++)
        table->places[i] = place_of(&objects->items[i]);
    table->unloads = objects->unloads;
    table->count = objects->count;
    updates++;
}

bool rs_locate_code(uintptr_t address, struct rs_code_place *place)
{
    for (;;) {
        const uint64_t seen = updates;
        const struct table *table = tables[seen % 2];
        bool found = false;
        for (size_t i = 0; table && !found && i < table->count; i++) {
            *place = table->places[i];
            found = address >= place->start && address < place->end;
        }
        atomic_thread_fence(memory_order_acquire);
        if (seen == updates)
            return found;
    }
}

void rs_describe_code_file(const struct rs_code_place *place, char *text, size_t size)
{
    const char *path = *place->path ? place->path : rs_process_path();
    snprintf(text, size, "#%016" PRIx64 " %s", place->build_id, *path ? path : "?");
}
