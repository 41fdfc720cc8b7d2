/* objects.h - the process's loaded objects, and the symbols in them.
 *
 * The probe does not link against dlsym or pthread_*: glibc 2.34 moved them and gave them new
 * versions, so a probe that named them would not load in a container with an older glibc. */
#ifndef RS_LINKING_OBJECTS_H
#define RS_LINKING_OBJECTS_H
#include <stddef.h>

#include "probe/linking/elf_object.h"

#pragma GCC visibility push(hidden)

/* In the order of loading, which for those loaded at start is the loader's order of search. */
struct rs_objects {
    const struct rs_object *items;
    size_t count;
    bool *marks; /* one per object, for the visitor's own use */
    uint64_t loads;
    /* Those of `loads` that are not here. While it stays, objects are only added at the end. */
    uint64_t unloads;
};

/* Under another C library the probe's wrappers only pass calls on. */
bool rs_is_glibc(void);
/* The head of the loader's list, and the probe's place in it. */
struct link_map *rs_program_map(void);
const struct link_map *rs_own_map(void);

/* How many objects were ever loaded, into any namespace. */
uint64_t rs_load_count(void);
/* Calls `visit` once, while no object can be unloaded; or never, if there is no memory. */
void rs_visit_objects(void (*visit)(const struct rs_objects *objects, void *data), void *data);
const struct rs_object *rs_objects_holder(const struct rs_objects *objects, uintptr_t address);
/* Marks all that the marked objects need, directly or not. */
void rs_objects_mark_needed(const struct rs_objects *objects);

/* The first definition of `name` outside the probe, from the probe on. Cached in `cache`, which may
 * be NULL. It takes no lock, so it is for the C library's functions and not for a plugin's. */
void *rs_next_function(void *_Atomic *cache, const char *name);
/* The same for one version of the name, uncached. */
void *rs_next_version(const char *name, const char *version);
#define RS_NEXT(cache, name) ((__typeof__(name) *)rs_next_function(cache, #name))

/* As the code at `user` sees `name`: in the program itself, whose copy of a variable comes first,
 * or else in the user's object and those that it needs. With `user` NULL, in any object. */
void *rs_find_symbol(const void *user, const char *name);

/* The object that holds `code` is never unloaded from now on. */
void rs_keep_loaded(const void *code);

#pragma GCC visibility pop
#endif
