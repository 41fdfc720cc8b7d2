/* gomp.c - parallel regions under GCC's libgomp, which has no tools interface.
 *
 * The function that a team or a task is to run is replaced by a thunk that times it. There is one
 * thunk per function, so its data, whose layout the runtime knows, passes untouched. */
#include "probe/openmp/gomp_runtime.h"
#include "probe/openmp/team.h"

typedef void body(void *data);

enum { THUNKS = 2048, MOST_PROBES = 64 };
enum { TASK_HAS_DEPENDENCES = 1 << 3, TASK_LOOP_WITHOUT_GROUP = 1 << 11 }; /* libgomp's flags */

static struct slot {
    body *_Atomic function;
    const struct rs_gomp *_Atomic runtime; /* set last */
    _Atomic uintptr_t site;                /* 0 for a task */
} slots[THUNKS];

/* Workers must not look for it themselves: their leader may hold the loader's lock. */
static RS_THREAD_LOCAL const struct rs_gomp *team_runtime;

__attribute__((noinline)) static void run_slot(void *data, unsigned index)
{
    const struct slot *slot = &slots[index];
    const struct rs_gomp *outer = team_runtime;
    team_runtime = slot->runtime;
    if (slot->site) {
        int (*team_size)(void) = team_runtime->omp_get_num_threads;
        rs_team_enter((uintptr_t)slot->function, slot->site, (uint32_t)team_size());
        slot->function(data);
        rs_team_leave();
    } else {
        const struct rs_team_state before = rs_team_switch(RS_PHASE_COMPUTE);
        slot->function(data);
        rs_team_resume(before);
    }
    team_runtime = outer;
}

/* clang-format off */
#define EIGHT(M, p) M(p##0) M(p##1) M(p##2) M(p##3) M(p##4) M(p##5) M(p##6) M(p##7)
#define SIXTY_FOUR(M, p) EIGHT(M, p##0) EIGHT(M, p##1) EIGHT(M, p##2) EIGHT(M, p##3) \
                         EIGHT(M, p##4) EIGHT(M, p##5) EIGHT(M, p##6) EIGHT(M, p##7)
#define FIVE_TWELVE(M, p) SIXTY_FOUR(M, p##0) SIXTY_FOUR(M, p##1) SIXTY_FOUR(M, p##2) \
                          SIXTY_FOUR(M, p##3) SIXTY_FOUR(M, p##4) SIXTY_FOUR(M, p##5) \
                          SIXTY_FOUR(M, p##6) SIXTY_FOUR(M, p##7)
#define EACH_OCTAL_INDEX(M) FIVE_TWELVE(M, 00) FIVE_TWELVE(M, 01) FIVE_TWELVE(M, 02) FIVE_TWELVE(M, 03)
#define THUNK(index) static void thunk_##index(void *data) { run_slot(data, index); }
#define THUNK_NAME(index) thunk_##index,
EACH_OCTAL_INDEX(THUNK)
static body *const thunks[THUNKS] = { EACH_OCTAL_INDEX(THUNK_NAME) };
/* clang-format on */

static const struct rs_gomp *runtime_for(const void *code)
{
    const struct rs_gomp *runtime = rs_gomp_global();
    return runtime ? runtime : team_runtime ? team_runtime : rs_gomp_of(code);
}

/* Replaces *function by its thunk, and says whether it could. */
static bool divert(body **function, uintptr_t site, const struct rs_gomp **runtime)
{
    const unsigned start = (unsigned)((uintptr_t)*function * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
        const unsigned index = (start + probe) % THUNKS;
        struct slot *slot = &slots[index];
        body *holder = slot->function;
        if (!holder && atomic_compare_exchange_strong(&slot->function, &holder, *function))
            holder = *function;
        if (holder != *function)
            continue;
        if (!slot->runtime) {
            slot->site = site;
            slot->runtime = site ? rs_gomp_of(*function) : runtime_for(*function);
        }
        *runtime = slot->runtime;
        /* A linker may fold a task's function and a region's into one. */
        if (!slot->site != !site)
            continue;
        if ((*runtime)->reports_itself)
            return false;
        *function = thunks[index];
        return true;
    }
    *runtime = runtime_for(*function);
    return false;
}

#define SITE ((uintptr_t)__builtin_return_address(0))
#define LIST(...) __VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */
#define WRAPPER(type, name, version, parameters)                               \
    RS_HIDDEN_EXPORT(name, "GOMP_" #version, type, rs_wrap_##name, parameters) \
    type rs_wrap_##name parameters
#define REAL(runtime, name) ((__typeof__(rs_wrap_##name) *)(runtime)->name)

#define PARALLEL(name, version, parameters, arguments)                                             \
    WRAPPER(void, name, version, (body * function, void *data, unsigned threads, LIST parameters)) \
    {                                                                                              \
        const struct rs_gomp *runtime;                                                             \
        const bool timed = divert(&function, SITE, &runtime);                                      \
        if (!timed) {                                                                              \
            REAL(runtime, name)(function, data, threads, LIST arguments);                          \
            return;                                                                                \
        }                                                                                          \
        rs_team_fork();                                                                            \
        REAL(runtime, name)(function, data, threads, LIST arguments);                              \
        rs_team_join();                                                                            \
    }

#define CHUNKED_LOOP(schedule, version)                                     \
    PARALLEL(GOMP_parallel_loop_##schedule, version,                        \
             (long start, long end, long step, long chunk, unsigned flags), \
             (start, end, step, chunk, flags))
#define RUNTIME_LOOP(schedule, version)              \
    PARALLEL(GOMP_parallel_loop_##schedule, version, \
             (long start, long end, long step, unsigned flags), (start, end, step, flags))

/* What libgomp returns in a register passes through as a whole word, be it nothing or a bool. */
#define WAIT_WITH(name, version, parameters, arguments)                           \
    WRAPPER(uintptr_t, name, version, parameters)                                 \
    {                                                                             \
        const struct rs_gomp *runtime = runtime_for(__builtin_return_address(0)); \
        if (runtime->reports_itself)                                              \
            return REAL(runtime, name)(LIST arguments);                           \
        const struct rs_team_state before = rs_team_switch(RS_PHASE_OPENMP_WAIT); \
        const uintptr_t result = REAL(runtime, name)(LIST arguments);             \
        rs_team_resume(before);                                                   \
        return result;                                                            \
    }
#define WAIT(name, version) WAIT_WITH(name, version, (void), ())

/* `waits`: the call may wait for tasks. Those that it runs meanwhile are work all the same. */
#define TASKS(name, version, waits, parameters, arguments)                                     \
    WRAPPER(void, name, version,                                                               \
            (body * function, void *data, void *copy, long size, long align, LIST parameters)) \
    {                                                                                          \
        const struct rs_gomp *runtime;                                                         \
        if (!divert(&function, 0, &runtime) || !(waits)) {                                     \
            REAL(runtime, name)(function, data, copy, size, align, LIST arguments);            \
            return;                                                                            \
        }                                                                                      \
        const struct rs_team_state before = rs_team_switch(RS_PHASE_OPENMP_WAIT);              \
        REAL(runtime, name)(function, data, copy, size, align, LIST arguments);                \
        rs_team_resume(before);                                                                \
    }

#define TASK_LOOP(name, bound)                                                                     \
    TASKS(name, 4.5, !(flags & TASK_LOOP_WITHOUT_GROUP),                                           \
          (unsigned flags, unsigned long tasks, int priority, bound start, bound end, bound step), \
          (flags, tasks, priority, start, end, step))
/* NOLINTEND(bugprone-macro-parentheses) */

PARALLEL(GOMP_parallel, 4.0, (unsigned flags), (flags))
PARALLEL(GOMP_parallel_sections, 4.0, (unsigned count, unsigned flags), (count, flags))
CHUNKED_LOOP(static, 4.0)
CHUNKED_LOOP(dynamic, 4.0)
CHUNKED_LOOP(guided, 4.0)
CHUNKED_LOOP(nonmonotonic_dynamic, 4.5)
CHUNKED_LOOP(nonmonotonic_guided, 4.5)
RUNTIME_LOOP(runtime, 4.0)
RUNTIME_LOOP(nonmonotonic_runtime, 5.0)
RUNTIME_LOOP(maybe_nonmonotonic_runtime, 5.0)

WRAPPER(unsigned, GOMP_parallel_reductions, 5.0,
        (body * function, void *data, unsigned threads, unsigned flags))
{
    const struct rs_gomp *runtime;
    const bool timed = divert(&function, SITE, &runtime);
    if (timed)
        rs_team_fork();
    const unsigned team = REAL(runtime, GOMP_parallel_reductions)(function, data, threads, flags);
    if (timed)
        rs_team_join();
    return team;
}

WAIT(GOMP_barrier, 1.0)
WAIT(GOMP_barrier_cancel, 4.0)
WAIT(GOMP_loop_end, 1.0)
WAIT(GOMP_loop_end_cancel, 4.0)
WAIT(GOMP_sections_end, 1.0)
WAIT(GOMP_sections_end_cancel, 4.0)
WAIT(GOMP_single_copy_start, 1.0)
WAIT_WITH(GOMP_single_copy_end, 1.0, (void *data), (data))
WAIT(GOMP_taskwait, 2.0)
WAIT_WITH(GOMP_taskwait_depend, 5.0, (void **depend), (depend))
WAIT(GOMP_taskgroup_end, 4.0)

TASKS(GOMP_task, 2.0, !deferred && (flags & TASK_HAS_DEPENDENCES),
      (bool deferred, unsigned flags, void **depend, int priority, void *detach),
      (deferred, flags, depend, priority, detach))
TASK_LOOP(GOMP_taskloop, long)
TASK_LOOP(GOMP_taskloop_ull, unsigned long long)
