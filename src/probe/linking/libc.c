#include "probe/linking/libc.h"

static bool is_libc(const struct rs_object *object)
{
    return rs_object_symbol(object, "gnu_get_libc_version", NULL) != NULL;
}

void *rs_libc_function(const char *name)
{
    for (const struct link_map *map = rs_program_map(); map; map = map->l_next) {
        const struct rs_object object = rs_object_read_map(map);
        if (is_libc(&object))
            return rs_object_address(&object, name);
    }
    return NULL;
}

const struct rs_object *rs_find_libc(const struct rs_objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        if (is_libc(&objects->items[i]))
            return &objects->items[i];
    return NULL;
}

/* Before glibc 2.34, libpthread has copies of some functions. */
static bool is_part_of(const struct rs_object *libc, const struct rs_object *object)
{
    return object == libc || (object->soname && rs_is_same_text(object->soname, "libpthread.so.0"));
}

/* Even one that comes after libc, since a plugin may search its own libraries first. */
static bool has_rival(const struct rs_objects *objects, const struct rs_object *libc,
                      const struct rs_reference *reference, const char *version)
{
    for (const struct rs_object *object = objects->items; object < objects->items + objects->count;
         object++)
        if (object != libc && rs_object_symbol(object, reference->name, version) &&
            !is_part_of(libc, object))
            return true;
    return false;
}

void *rs_libc_function_of(const struct rs_objects *objects, const struct rs_object *libc,
                          const struct rs_reference *reference)
{
    const char *version = rs_object_wanted_version(reference->object, reference->symbol);
    void *function = rs_object_address_in(libc, reference->name, version),
         *target = rs_reference_target(reference);
    if (!function || !target || is_part_of(libc, reference->object))
        return NULL;
    if (target == function)
        return function;
    const struct rs_object *holder = rs_objects_holder(objects, (uintptr_t)target);
    /* Until its first use, a call leads to the object's own stub for the loader. */
    if (holder == reference->object && reference->is_call)
        return has_rival(objects, libc, reference, version) ? NULL : function;
    return holder && is_part_of(libc, holder) &&
                   rs_object_address_in(holder, reference->name, version) == target
               ? function
               : NULL;
}
