#include "probe/papi_sets.h"

#include <dlfcn.h>
#include <papi.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/probe.h"

/* clang-format off */
#define PAPI_FUNCTIONS(X)                                                                  \
    X(library_init) X(thread_init) X(register_thread) X(unregister_thread)                 \
    X(event_name_to_code) X(get_event_component) X(create_eventset)                        \
    X(assign_eventset_component) X(attach) X(add_event) X(start) X(read) X(stop)           \
    X(cleanup_eventset) X(destroy_eventset)
/* clang-format on */

#define DECLARE(name) __typeof__(PAPI_##name) *(name);
static struct {
    PAPI_FUNCTIONS(DECLARE)
} papi;

enum { NOT_LOADED = INT32_MAX };
static int32_t library_error = NOT_LOADED;

/* PAPI wants one set per component. */
struct event_set {
    int handle, component;
    bool readable_by_others, running;
    uint8_t size, members[RS_MAX_PAPI_EVENTS];
};

struct thread_sets {
    LIST_ENTRY(thread_sets) link;
    struct rs_thread_row *row;
    size_t count;
    struct event_set sets[RS_MAX_PAPI_EVENTS];
};

static LIST_HEAD(, thread_sets) threads;
static RS_THREAD_LOCAL struct thread_sets own;

static unsigned long thread_id(void)
{
    return (unsigned long)syscall(SYS_gettid);
}

static int32_t load(const char *path)
{
    /* A thread has one running set per component: ours would make the application's fail. */
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init"))
        return RS_PAPI_IN_USE;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool complete = library != NULL;
#define FIND(name) complete = complete && (papi.name = dlsym(library, "PAPI_" #name));
    PAPI_FUNCTIONS(FIND)
    dlerror(); /* leaves the application no stale message */
    if (!complete)
        return RS_PAPI_NO_LIBRARY;
    const int version = papi.library_init(PAPI_VER_CURRENT);
    if (version != PAPI_VER_CURRENT)
        return version < 0 ? version : RS_PAPI_NO_LIBRARY;
    return papi.thread_init(thread_id);
}

static int find_set(int component, struct event_set **found)
{
    for (*found = own.sets; *found < own.sets + own.count; ++*found)
        if ((*found)->component == component)
            return PAPI_OK;
    struct event_set *set = *found;
    *set = (struct event_set){ .handle = PAPI_NULL, .component = component };
    int result = papi.create_eventset(&set->handle);
    if (result != PAPI_OK)
        return result;
    own.count++;
    result = papi.assign_eventset_component(set->handle, component);
    /* Threads that are alive at exit are read by another. Attaching makes that true, by turning
     * rdpmc off; it is refused where there is no PMU, and by components that never use one. */
    const int attached = result == PAPI_OK ? papi.attach(set->handle, thread_id()) : result;
    set->readable_by_others =
        attached == PAPI_OK || attached == PAPI_ENOEVNT || attached == PAPI_ECMP;
    return result;
}

static int add(const char *name, uint8_t index)
{
    struct event_set *set;
    int code;
    int result = papi.event_name_to_code(name, &code);
    if (result != PAPI_OK || (result = papi.get_event_component(code)) < 0 ||
        (result = find_set(result, &set)) != PAPI_OK ||
        (result = papi.add_event(set->handle, code)) != PAPI_OK)
        return result;
    set->members[set->size++] = index;
    if (strncmp(name, "appio:", strlen("appio:")) == 0)
        set->readable_by_others = false; /* it keeps its counts in thread-local variables */
    return RS_PAPI_UNREAD;
}

static void store(const struct event_set *set, struct rs_thread_row *row, const long long *values,
                  int error)
{
    for (size_t i = 0; i < set->size; i++)
        row->papi[set->members[i]] = (struct rs_papi_result){ error ? 0 : values[i], error };
}

void rs_papi_begin(const struct rs_welcome *welcome, struct rs_thread_row *row)
{
    if (welcome->papi_count == 0)
        return;
    if (library_error == NOT_LOADED)
        library_error = load(welcome->papi_library);
    const int error = library_error ? library_error : papi.register_thread();
    for (uint32_t i = 0; i < welcome->papi_count; i++)
        row->papi[i].error = error ? error : add(welcome->papi_names[i], (uint8_t)i);
    if (error)
        return;
    own.row = row;
    LIST_INSERT_HEAD(&threads, &own, link);
    for (struct event_set *set = own.sets; set < own.sets + own.count; set++) {
        const int result = papi.start(set->handle);
        set->running = result == PAPI_OK;
        if (!set->running)
            store(set, row, NULL, result);
    }
}

void rs_papi_end(void)
{
    if (!own.row)
        return;
    for (struct event_set *set = own.sets; set < own.sets + own.count; set++) {
        long long values[RS_MAX_PAPI_EVENTS];
        if (set->running)
            store(set, own.row, values, papi.stop(set->handle, values));
        papi.cleanup_eventset(set->handle);
        papi.destroy_eventset(&set->handle);
    }
    papi.unregister_thread();
    LIST_REMOVE(&own, link);
    own.row = NULL;
}

void rs_papi_read_all(void)
{
    for (const struct thread_sets *thread = LIST_FIRST(&threads); thread;
         thread = LIST_NEXT(thread, link)) {
        for (const struct event_set *set = thread->sets; set < thread->sets + thread->count;
             set++) {
            long long values[RS_MAX_PAPI_EVENTS];
            if (set->running && (set->readable_by_others || thread == &own))
                store(set, thread->row, values, papi.read(set->handle, values));
        }
    }
}

void rs_papi_forget(void)
{
    if (library_error == PAPI_OK)
        library_error = RS_PAPI_FORKED;
    LIST_INIT(&threads);
    own.row = NULL;
}
