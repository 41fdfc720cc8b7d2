/* gomp_runtime.h - finds the libgomp that a piece of code was linked with. A Python process can
 * hold several, each visible to one extension alone. */
#ifndef RS_GOMP_RUNTIME_H
#define RS_GOMP_RUNTIME_H
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* clang-format off */
#define RS_GOMP_FUNCTIONS(X) \
    X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
    X(GOMP_barrier) X(GOMP_barrier_cancel) X(GOMP_loop_end) X(GOMP_loop_end_cancel) \
    X(GOMP_sections_end) X(GOMP_sections_end_cancel) \
    X(GOMP_single_copy_start) X(GOMP_single_copy_end) \
    X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull) \
    X(GOMP_taskwait) X(GOMP_taskwait_depend) X(GOMP_taskgroup_end) \
    X(omp_get_num_threads)
/* clang-format on */

#define RS_GOMP_MEMBER(name) void *(name);
struct rs_gomp {
    RS_GOMP_FUNCTIONS(RS_GOMP_MEMBER)
    bool reports_itself; /* LLVM's or Intel's runtime under libgomp's names, which OMPT covers */
};

/* The runtime that all code sees, once rs_gomp_of has found it; else NULL. */
const struct rs_gomp *rs_gomp_global(void);
/* That one, or else the one that `code` sees. May take the loader's lock. Never NULL: with no
 * runtime at all it ends the process, as the loader would have. */
const struct rs_gomp *rs_gomp_of(const void *code);

#pragma GCC visibility pop
#endif
