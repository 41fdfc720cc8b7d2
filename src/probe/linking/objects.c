#include "probe/linking/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "probe/kernel.h"
#include "probe/linking/code_map.h"
#include "probe/linking/fork_guard.h"

typedef int object_callback(struct dl_phdr_info *info, size_t size, void *data);

/* musl's name for what glibc has as _r_debug. */
extern __attribute__((weak, visibility("default"))) struct r_debug *_dl_debug_addr;

bool rs_is_glibc(void)
{
    return &_dl_debug_addr == NULL;
}

struct link_map *rs_program_map(void)
{
    return rs_is_glibc() ? _r_debug.r_map : _dl_debug_addr->r_map;
}

/* Not by name, which would lead through the sanitizers' wrappers and the probe's own. */
static void for_each_object(object_callback *callback, void *data)
{
    static void *_Atomic next;
    rs_fork_guard_take();
    RS_NEXT(&next, dl_iterate_phdr)(callback, data);
    rs_fork_guard_release();
}

static void *first_definition(const struct link_map *from, const char *name, const char *version)
{
    for (const struct link_map *map = from; map; map = map->l_next) {
        const struct rs_object object = rs_object_read_map(map);
        void *address = map->l_ld == _DYNAMIC ? NULL : rs_object_address_in(&object, name, version);
        if (address)
            return address;
    }
    return NULL;
}

const struct link_map *rs_own_map(void)
{
    const struct link_map *own = rs_program_map();
    while (own && own->l_ld != _DYNAMIC)
        own = own->l_next;
    return own;
}

void *rs_next_version(const char *name, const char *version)
{
    void *function = first_definition(rs_own_map(), name, version);
    /* As a library's dependency, the probe may come after libc. */
    return function ? function : first_definition(rs_program_map(), name, version);
}

void *rs_next_function(void *_Atomic *cache, const char *name)
{
    void *function = cache ? atomic_load_explicit(cache, memory_order_relaxed) : NULL;
    if (function)
        return function;
    function = rs_next_version(name, NULL);
    if (cache)
        atomic_store_explicit(cache, function, memory_order_relaxed);
    return function;
}

static int note_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

uint64_t rs_load_count(void)
{
    uint64_t loads = 0;
    for_each_object(note_loads, &loads);
    return loads;
}

enum { FEW_OBJECTS = 12 };

/* Python loads hundreds of objects, one at a time, so those that are read stay for the next visit.
 */
struct object_list {
    struct rs_object *items; /* followed by as many marks */
    size_t room, count;
    uint64_t unloads;
};

static size_t bytes_for(size_t room)
{
    return room * (sizeof(struct rs_object) + sizeof(bool));
}

struct visit {
    void (*function)(const struct rs_objects *objects, void *data);
    void *data;
    struct rs_objects objects;
    struct object_list *list; /* NULL while they are only counted */
    size_t passed;
};

static int collect(struct dl_phdr_info *info, size_t size, void *data)
{
    struct visit *visit = data;
    struct object_list *list = visit->list;
    (void)size;
    if (list && visit->passed == list->count)
        list->items[list->count++] = rs_object_read(info);
    visit->passed++;
    return 0;
}

/* False if there is no memory. */
static bool make_room(struct object_list *list, size_t count)
{
    if (count <= list->room)
        return true;
    rs_unmap(list->items, bytes_for(list->room));
    struct rs_object *items = rs_map_private(bytes_for(2 * count));
    *list = (struct object_list){ .items = items, .room = items ? 2 * count : 0 };
    return items != NULL;
}

static void visit_list(struct visit *visit, struct object_list *list, bool *marks)
{
    list->count = list->unloads == visit->objects.unloads ? list->count : 0;
    list->unloads = visit->objects.unloads;
    visit->list = list;
    visit->passed = 0;
    for_each_object(collect, visit);
    for (volatile bool *mark = marks; mark < marks + list->count; mark++) /* with no memset */
        *mark = false;
    visit->objects.items = list->items;
    visit->objects.marks = marks;
    visit->function(&visit->objects, visit->data);
}

/* The loader's lock is recursive, and held for as long as this callback runs. */
static int visit_under_lock(struct dl_phdr_info *info, size_t size, void *data)
{
    static struct object_list kept;
    static atomic_bool kept_is_in_use; /* by a visit that this one is within */
    struct visit *visit = data;
    (void)size;
    for_each_object(collect, visit);
    const size_t count = visit->passed;
    /* Not dlpi_subs, which glibc miscounts once there are several namespaces. */
    visit->objects = (struct rs_objects){ .count = count,
                                          .loads = info->dlpi_adds,
                                          .unloads = info->dlpi_adds - count };
    /* Most processes are small, and would notice the cost of a mapping. */
    if (count <= FEW_OBJECTS) {
        struct rs_object few[FEW_OBJECTS];
        bool marks[FEW_OBJECTS];
        visit_list(visit, &(struct object_list){ .items = few, .room = FEW_OBJECTS }, marks);
        return 1;
    }
    struct object_list own = { 0 }, *list = atomic_exchange(&kept_is_in_use, true) ? &own : &kept;
    if (make_room(list, count))
        visit_list(visit, list, (bool *)(list->items + list->room));
    rs_unmap(own.items, bytes_for(own.room));
    kept_is_in_use = list != &kept;
    return 1;
}

void rs_visit_objects(void (*visit)(const struct rs_objects *objects, void *data), void *data)
{
    for_each_object(visit_under_lock, &(struct visit){ .function = visit, .data = data });
}

const struct rs_object *rs_objects_holder(const struct rs_objects *objects, uintptr_t address)
{
    for (size_t i = 0; i < objects->count; i++)
        if (rs_object_segment_at(&objects->items[i], address))
            return &objects->items[i];
    return NULL;
}

static void mark_needed_by(const struct rs_objects *objects, size_t user)
{
    for (size_t i = 0; i < objects->count; i++) {
        if (!objects->marks[i] && rs_object_needs(&objects->items[user], &objects->items[i])) {
            objects->marks[i] = true;
            mark_needed_by(objects, i);
        }
    }
}

void rs_objects_mark_needed(const struct rs_objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (objects->marks[i])
            mark_needed_by(objects, i);
}

struct search {
    const void *user;
    const char *name;
    void *found;
};

static void search_objects(const struct rs_objects *objects, void *data)
{
    struct search *search = data;
    const struct rs_object *user = rs_objects_holder(objects, (uintptr_t)search->user);
    search->found = rs_object_address(&objects->items[0], search->name);
    if (!search->found && user)
        search->found = rs_object_address(user, search->name);
    if (!search->found && user) {
        objects->marks[user - objects->items] = true;
        rs_objects_mark_needed(objects);
    }
    for (size_t i = 0; !search->found && i < objects->count; i++)
        if (objects->marks[i] || !search->user)
            search->found = rs_object_address(&objects->items[i], search->name);
}

void *rs_find_symbol(const void *user, const char *name)
{
    struct search search = { user, name, NULL };
    rs_visit_objects(search_objects, &search);
    return search.found;
}

void rs_keep_loaded(const void *code)
{
    __typeof__(dlopen) *open_library = RS_NEXT(NULL, dlopen);
    struct rs_code_place place;
    if (open_library && rs_locate_code((uintptr_t)code, &place) && *place.path &&
        !open_library(place.path, RTLD_LAZY | RTLD_NOLOAD))
        RS_NEXT(NULL, dlerror)();
}
