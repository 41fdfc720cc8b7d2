/* thread_create.c - sees each thread created, and tells whose it is. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>

#include "probe/loader.h"
#include "probe/process.h"
#include "probe/thread.h"

/* In a page of its own: a free() in the new thread would give it a malloc arena. */
struct start {
    union {
        void *(*posix)(void *);
        thrd_start_t c11;
    } routine;
    void *argument;
    enum rs_role role;
    uint64_t serial;
};

static bool is_openmp_runtime(const char *path)
{
    static const char *const runtimes[] = { "/libgomp", "/libomp", "/libiomp", "/libnvomp",
                                            "/libcraymp" };
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
        if (strstr(path, runtimes[i]))
            return true;
    return false;
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE
/* This takes none of the loader's locks, which a fork can leave held for ever in its child. */
static bool is_openmp_routine(void *routine)
{
    struct dl_find_object object;
    return _dl_find_object(routine, &object) == 0 &&
           is_openmp_runtime(object.dlfo_link_map->l_name);
}
#else
static int holds_openmp_routine(struct dl_phdr_info *object, size_t size, void *routine)
{
    (void)size;
    return is_openmp_runtime(object->dlpi_name) && rs_object_holds(object, (uintptr_t)routine);
}

static bool is_openmp_routine(void *routine)
{
    return dl_iterate_phdr(holds_openmp_routine, routine) != 0;
}
#endif

static enum rs_role role_of(void *routine)
{
    if (is_openmp_routine(routine))
        return RS_ROLE_OPENMP;
    const bool by_mpi = rs_row && (rs_row->mpi.current != 0 || rs_row->role == RS_ROLE_MPI);
    return by_mpi ? RS_ROLE_MPI : RS_ROLE_PTHREAD;
}

/* NULL if the new thread is not to be measured. */
static struct start *prepare(void *routine, void *argument)
{
    rs_process_start(); /* a library's constructor can create threads before the probe's has run */
    if (!rs_threads_enabled())
        return NULL;
    const int error = errno;
    struct start *start =
        mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = error;
    if (start == MAP_FAILED)
        return NULL;
    *start = (struct start){ .argument = argument,
                             .role = role_of(routine),
                             .serial = rs_thread_serial() };
    return start;
}

static struct start begin(struct start *page)
{
    const struct start start = *page;
    munmap(page, sizeof *page);
    rs_thread_begin(start.role, start.serial);
    return start;
}

static void *run_posix(void *page)
{
    const struct start start = begin(page);
    return start.routine.posix(start.argument);
}

static int run_c11(void *page)
{
    const struct start start = begin(page);
    return start.routine.c11(start.argument);
}

RS_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    static void *_Atomic next;
    __typeof__(pthread_create) *create = rs_next_function(&next, "pthread_create");
    struct start *start = prepare(__extension__(void *) routine, argument);
    if (!start)
        return create(thread, attributes, routine, argument);
    start->routine.posix = routine;
    const int result = create(thread, attributes, run_posix, start);
    if (result != 0)
        munmap(start, sizeof *start);
    return result;
}

/* glibc's own does not pass through pthread_create. */
RS_EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    static void *_Atomic next;
    __typeof__(thrd_create) *create = rs_next_function(&next, "thrd_create");
    struct start *start = prepare(__extension__(void *) routine, argument);
    if (!start)
        return create(thread, routine, argument);
    start->routine.c11 = routine;
    const int result = create(thread, run_c11, start);
    if (result != thrd_success)
        munmap(start, sizeof *start);
    return result;
}
