#include "probe/openmp/gomp_runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/loader.h"

struct known {
    struct rs_gomp runtime;
    struct known *next;
};

static struct known *_Atomic runtimes;
static const struct rs_gomp *_Atomic global;

/* NULL if `scope` has none. */
static const struct rs_gomp *runtime_in(void *scope)
{
    const void *barrier = rs_look_up(scope, "GOMP_barrier");
    for (const struct known *known = runtimes; known; known = known->next)
        if (known->runtime.GOMP_barrier == barrier)
            return &known->runtime;
    /* A reference that is never given back keeps the addresses good when a plugin is unloaded. */
    void *library = rs_hold_library_of(barrier);
    struct known *known = library ? calloc(1, sizeof *known) : NULL;
    if (!known)
        return NULL;
#define FIND(name) known->runtime.name = rs_look_up(library, #name);
    RS_GOMP_FUNCTIONS(FIND)
    known->runtime.reports_itself = rs_look_up(library, "__kmpc_fork_call") != NULL;
    known->next = runtimes;
    while (!atomic_compare_exchange_weak(&runtimes, &known->next, known))
        continue;
    return &known->runtime;
}

const struct rs_gomp *rs_gomp_global(void)
{
    return atomic_load_explicit(&global, memory_order_acquire);
}

const struct rs_gomp *rs_gomp_of(const void *code)
{
    const int error = errno;
    const struct rs_gomp *runtime = global;
    if (!runtime && (runtime = runtime_in(RTLD_NEXT)))
        global = runtime;
    void *plugin = runtime ? NULL : rs_hold_library_of(code);
    if (plugin) {
        runtime = runtime_in(plugin);
        dlclose(plugin);
    }
    /* After a tail call, `code` is that of the plugin's caller. */
    if (!runtime && runtimes)
        runtime = &runtimes->runtime;
    if (!runtime) {
        fputs("rankstat: the program calls an OpenMP runtime that is not loaded\n", stderr);
        abort();
    }
    errno = error;
    return runtime;
}
