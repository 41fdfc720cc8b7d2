#include "probe/linking/redirect.h"

#include <errno.h>
#include <stdlib.h>

#include "base/launch_id.h"
#include "probe/activation.h"
#include "probe/files/streams.h"
#include "probe/linking/code_map.h"
#include "probe/linking/fork_guard.h"
#include "probe/linking/lazy_binding.h"
#include "probe/linking/libc.h"
#include "probe/linking/own_imports.h"
#include "probe/mpi/fortran.h"
#include "probe/mpi/known_sends.h"
#include "probe/probe.h"

enum { MOST_UNBOUND_OBJECTS = 64 };

_Atomic uint32_t rs_address_generation;

/* Changed only under the loader's lock. */
static _Atomic uint64_t seen_loads;
static uint64_t seen_unloads;
static size_t objects_at_start;
static bool has_redirected;
/* The dynamic sections of objects with a call that was left to the loader, for another look. */
static const void *unbound_objects[MOST_UNBOUND_OBJECTS];

/* One object while its references are redirected. */
struct patching {
    const struct rs_load_history *history;
    const struct rs_object *libc; /* or NULL */
    bool is_late;                 /* it came by dlopen */
    bool has_unbound;
};

/* A plugin's calls of a runtime must all reach the same one. Those with a wrapper are bound now, so
 * the rest must not wait for a runtime that is loaded later. */
static bool goes_with_wrapped(const char *name)
{
    return rs_has_prefix(name, "omp_") || rs_has_prefix(name, "GOMP_") ||
           rs_has_prefix(name, "MPI_") || rs_has_prefix(name, "PMPI_") ||
           rs_has_prefix(name, "MPIX_") || rs_has_prefix(name, "PMPIX_");
}

static bool is_wrapped_runtime(const struct rs_object *object)
{
    return rs_object_symbol(object, "PMPI_Init", NULL) ||
           (rs_object_symbol(object, "GOMP_barrier", NULL) &&
            !rs_object_symbol(object, "__kmpc_fork_call", NULL));
}

static void *choose_for_file_call(const struct patching *patching,
                                  const struct rs_reference *reference)
{
    const struct rs_objects *objects = patching->history->objects;
    void *function = rs_libc_function_of(objects, patching->libc, reference);
    return function ? rs_claim_wrapper(reference->name, objects, patching->libc, function) : NULL;
}

static void *choose_address(const struct rs_reference *reference, void *data)
{
    struct patching *patching = data;
    const struct rs_objects *objects = patching->history->objects;
    const struct rs_object *object = reference->object;
    const char *name = reference->name;
    if (name[0] == '_' && name[1] == 'Z') /* most are C++'s */
        return NULL;
    if (rs_is_file_call(name))
        return patching->libc ? choose_for_file_call(patching, reference) : NULL;
    const bool is_wrapped = rs_is_wrapped(name);
    const bool binds_early = patching->is_late && reference->is_call && goes_with_wrapped(name);
    const bool is_fortran = rs_is_fortran_mpi_call(name) && !rs_is_mpi_binding(object->path);
    void *target = is_wrapped || binds_early || is_fortran ? rs_reference_target(reference) : NULL;
    const struct rs_object *definer = target ? rs_objects_holder(objects, (uintptr_t)target) : NULL;
    /* Until its first use, a call leads to the object's own stub for the loader. */
    const bool is_lazy =
        reference->is_call && definer == object && rs_object_address(object, name) != target;
    struct rs_lazy_binding binding = { 0 };
    if (is_lazy) {
        binding = rs_lazy_binding_of(patching->history, reference);
        definer = binding.definer;
        target = definer ? rs_object_address(definer, name) : NULL;
        patching->has_unbound = patching->has_unbound || !definer;
    }
    /* Anything but the definition itself is a wrapper already, or the program's own choice. */
    if (!target || !definer || definer->dynamic == _DYNAMIC ||
        rs_object_address(definer, name) != target)
        return NULL;
    void *wrapper = is_wrapped ? rs_claim_wrapper(name, objects, definer, target) : NULL;
    void *chosen = wrapper                                                 ? wrapper
                   : is_fortran && rs_is_mpi_binding(definer->path)        ? rs_fortran_stub(target)
                   : is_lazy && binds_early && is_wrapped_runtime(definer) ? target
                                                                           : NULL;
    if (chosen && binding.must_hold)
        rs_hold_global_definer(name);
    return chosen;
}

/* Gives whether a call was left to the loader. */
static bool redirect_object(const struct rs_load_history *history, const struct rs_object *libc,
                            size_t index)
{
    const struct rs_object *object = &history->objects->items[index];
    struct patching patching = { history, libc, index >= history->at_start, false };
    if (object->dynamic != _DYNAMIC)
        rs_rebind_references(object, choose_address, &patching);
    return patching.has_unbound;
}

static const void **place_among_unbound(const void *dynamic)
{
    for (size_t i = 0; i < MOST_UNBOUND_OBJECTS; i++)
        if (unbound_objects[i] == dynamic)
            return &unbound_objects[i];
    return NULL;
}

/* Sets *found for an address that the program could hold on to, and later find changed. */
static void *note_wrapped_address(const struct rs_reference *reference, void *found)
{
    const char *name = reference->name;
    /* Every object has these, and is spared the tables' pages. */
    const bool is_of_start_files = rs_has_prefix(name, "__libc_") ||
                                   rs_has_prefix(name, "__cxa_") || rs_has_prefix(name, "_ITM_") ||
                                   rs_has_prefix(name, "__gmon_");
    if (!reference->is_call && *name && !is_of_start_files &&
        (rs_is_file_call(name) || rs_is_wrapped(name)))
        *(bool *)found = true;
    return NULL;
}

/* Outside a rank, only MPI_Init can wake the probe. An OpenMP runtime cannot be joined later. */
static bool can_wait_for_dlopen(const struct rs_objects *objects, const struct rs_object *libc)
{
    bool must_begin = getenv(RS_ENV_RUN) || rs_launch_has_variables();
    for (const struct rs_object *object = objects->items;
         !must_begin && object < objects->items + objects->count; object++) {
        must_begin = rs_object_symbol(object, "PMPI_Init", NULL) ||
                     rs_object_symbol(object, "omp_get_num_threads", NULL);
        if (object != libc && object->dynamic != _DYNAMIC)
            rs_rebind_references(object, note_wrapped_address, &must_begin);
    }
    return !must_begin;
}

static void redirect_new_objects(const struct rs_objects *objects, void *caller)
{
    const uint64_t loads = objects->loads - seen_loads;
    /* New objects come last. Those that failed to load count too, so some old ones may be seen
     * again, which changes nothing. */
    const size_t first_new =
        objects_at_start > 0 && loads < objects->count ? objects->count - loads : 0;
    const struct rs_object *libc = rs_find_libc(objects);
    if (objects_at_start == 0) {
        objects_at_start = objects->count;
        if (libc)
            rs_bind_own_imports(objects, libc);
        rs_fork_guard_start();
        if (can_wait_for_dlopen(objects, libc)) {
            seen_loads = objects->loads;
            return;
        }
    } else {
        /* Called from an older object, the new ones are another thread's and not yet relocated. */
        const struct rs_object *holder = rs_objects_holder(objects, (uintptr_t)caller);
        if (!holder || holder < objects->items + first_new)
            return;
    }
    if (libc && !has_redirected)
        rs_redirect_streams(libc);
    if (objects->unloads != seen_unloads) {
        rs_free_wrappers_of_unloaded(objects);
        rs_address_generation++;
        rs_mpi_forget_sends();
    }
    rs_code_map_update(objects);
    seen_loads = objects->loads;
    seen_unloads = objects->unloads;
    const struct rs_load_history history = { objects, objects_at_start, first_new };
    for (size_t i = 0; i < objects->count; i++) {
        const struct rs_object *object = &objects->items[i];
        const void **place = object->dynamic ? place_among_unbound(object->dynamic) : NULL;
        if (i < first_new && !place && has_redirected)
            continue;
        const bool has_unbound = redirect_object(&history, libc, i);
        place = place ? place : place_among_unbound(NULL);
        if (place)
            *place = has_unbound ? object->dynamic : NULL;
    }
    has_redirected = true;
}

static void redirect_calls(void *caller)
{
    const int error = errno;
    if (rs_probe_is_active() && rs_load_count() != seen_loads)
        rs_visit_objects(redirect_new_objects, caller);
    errno = error;
}

/* The start-up code that the compiler links into each object calls this, if there is one, after
 * relocation and before the object's constructors. Wrapping dlopen would be too late for those, and
 * would make the loader search the probe's RUNPATH in place of the caller's. */
void __gmon_start__(void);
RS_EXPORT void __gmon_start__(void)
{
    redirect_calls(__builtin_return_address(0));
}

/* A program that was built for gprof has a __gmon_start__ of its own. */
__attribute__((constructor(101))) static void redirect_calls_at_start(void)
{
    if (seen_loads == 0)
        redirect_calls(NULL);
}
