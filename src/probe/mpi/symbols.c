#include "probe/mpi/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/loader.h"

void *rs_mpi_next[RS_MPI_MAX_ENTRIES];

/* What the callers in one range of addresses are bound to. Libraries loaded with RTLD_LOCAL may
 * each have brought their own: one a true MPI, another a stand-in. */
struct scope {
    uintptr_t start, end;
    struct scope *next;
    void *_Atomic functions[RS_MPI_MAX_ENTRIES];
    _Atomic bool is_mpi[RS_MPI_MAX_ENTRIES];
};

static struct scope global_scope;
static struct scope *_Atomic local_scopes;
static bool started_without_mpi;

__attribute__((constructor)) static void look_for_mpi(void)
{
    const int error = errno;
    started_without_mpi = !rs_look_up(RTLD_NEXT, "MPI_Init");
    errno = error;
}

void *rs_mpi_find_symbol(void *library, const char *name)
{
    void *address = rs_look_up(RTLD_DEFAULT, name);
    return address || !library ? address : rs_look_up(library, name);
}

static struct rs_mpi_target search(void *scope, uint32_t entry)
{
    const char *profiling_name = rs_mpi_function_names[entry / 2];
    void *function = rs_look_up(scope, entry % 2 ? profiling_name : profiling_name + 1);
    return (struct rs_mpi_target){ function, function && rs_look_up(scope, profiling_name) };
}

/* Asks for the loaded object that holds `address` or, if that is 0, for the one at `index`. */
struct object {
    uintptr_t address, start, end;
    size_t index, earlier; /* `earlier` objects were loaded before it */
    char path[PATH_MAX];
};

static int match_object(struct dl_phdr_info *info, size_t size, void *wanted)
{
    struct object *object = wanted;
    (void)size;
    object->start = UINTPTR_MAX;
    object->end = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            object->start = start < object->start ? start : object->start;
            object->end = start + segment->p_memsz;
        }
    }
    if (object->address ? object->address < object->start || object->address >= object->end
                        : object->earlier < object->index) {
        object->earlier++;
        return 0;
    }
    snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
    return 1;
}

static struct rs_mpi_target search_object(const struct object *object, uint32_t entry)
{
    void *handle = *object->path ? rs_hold_library_at(object->path) : NULL;
    if (!handle)
        return (struct rs_mpi_target){ 0 };
    const struct rs_mpi_target target = search(handle, entry);
    if (target.function)
        rs_hold_library_of(target.function);
    dlclose(handle);
    return target;
}

/* For a caller that does not itself depend on its MPI, or that left by a tail call. */
static struct rs_mpi_target search_everywhere(uint32_t entry)
{
    struct rs_mpi_target best = { 0 };
    for (size_t index = 0; !best.is_mpi; index++) {
        struct object object = { .index = index };
        if (!dl_iterate_phdr(match_object, &object))
            break;
        const struct rs_mpi_target target = search_object(&object, entry);
        if (target.is_mpi || !best.function)
            best = target;
    }
    return best;
}

static struct scope *scope_of(uintptr_t caller)
{
    struct scope *scope = local_scopes;
    while (scope && (caller < scope->start || caller >= scope->end))
        scope = scope->next;
    return scope;
}

static struct scope *add_scope(const struct object *object)
{
    struct scope *scope = calloc(1, sizeof *scope);
    if (!scope)
        return NULL;
    scope->start = object->start;
    scope->end = object->end;
    scope->next = local_scopes;
    while (!atomic_compare_exchange_weak(&local_scopes, &scope->next, scope))
        ;
    return scope;
}

static void remember(struct scope *scope, uint32_t entry, struct rs_mpi_target target)
{
    if (!scope)
        return;
    scope->is_mpi[entry] = target.is_mpi;
    scope->functions[entry] = target.function;
}

static size_t load_order(void *function)
{
    struct object object = { .address = (uintptr_t)function };
    dl_iterate_phdr(match_object, &object);
    return object.earlier;
}

/* `global` takes precedence, unless it came too late for the caller to have been bound to it: Open
 * MPI makes itself global when it starts. */
static struct rs_mpi_target resolve_locally(uint32_t entry, uintptr_t caller,
                                            struct rs_mpi_target global)
{
    struct object object = { .address = caller };
    struct rs_mpi_target target = { 0 };
    if (dl_iterate_phdr(match_object, &object))
        target = search_object(&object, entry);
    else
        object = (struct object){ .start = caller, .end = caller + 1 }; /* code made at run time */
    if (global.function &&
        (!target.function || load_order(global.function) < load_order(target.function))) {
        target = global;
        rs_hold_library_of(target.function);
    }
    if (!target.function)
        target = search_everywhere(entry);
    struct scope *scope = scope_of(caller);
    remember(scope ? scope : add_scope(&object), entry, target);
    return target;
}

static int no_such_function(void)
{
    enum { SOME_MPI_ERROR = 16 };
    return SOME_MPI_ERROR;
}

static __attribute__((noinline)) struct rs_mpi_target resolve_anew(uint32_t entry, uintptr_t caller)
{
    const int error = errno;
    struct rs_mpi_target target = search(RTLD_NEXT, entry);
    if (target.function && !started_without_mpi) {
        remember(&global_scope, entry, target);
        if (target.is_mpi)
            __atomic_store_n(&rs_mpi_next[entry], target.function, __ATOMIC_RELAXED);
    } else {
        target = resolve_locally(entry, caller, target);
    }
    errno = error;
    return target.function ? target : (struct rs_mpi_target){ no_such_function, false };
}

struct rs_mpi_target rs_mpi_resolve(uint32_t entry, uintptr_t caller)
{
    struct scope *scope = scope_of(caller);
    if (!scope || !scope->functions[entry])
        scope = &global_scope;
    void *function = scope->functions[entry];
    return function ? (struct rs_mpi_target){ function, scope->is_mpi[entry] }
                    : resolve_anew(entry, caller);
}
