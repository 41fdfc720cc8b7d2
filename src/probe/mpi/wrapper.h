/* wrapper.h - the two ways through a generated wrapper.
 *
 * The fast path is inline, and serves a thread that is measured, outside MPI and counting. All else
 * takes the slow path: a site's first call, calls within calls, a paused or unknown MPI, an
 * observer. */
#ifndef RS_MPI_WRAPPER_H
#define RS_MPI_WRAPPER_H
#include <unwind.h>

#include "base/clock.h"
#include "probe/linking/redirect.h"
#include "probe/mpi/files.h"
#include "probe/mpi/known_sends.h"
#include "probe/mpi/polls.h"
#include "probe/mpi/requests.h"
#include "probe/mpi/rules.h"
#include "probe/mpi/sites.h"
#include "probe/mpi/waits.h"
#include "probe/probe.h"

#pragma GCC visibility push(hidden)

/* An rs_wrapper's `accepts`: true for one MPI in a process, and for tools that stand before it. */
bool rs_mpi_accepts(const struct rs_objects *objects, const struct rs_object *definer,
                    struct rs_wrapper *wrapper);

#define RS_MPI_INLINE static inline __attribute__((always_inline))
/* Where the wrapper's caller stands on the stack. */
#define RS_MPI_FRAME ((uintptr_t)__builtin_dwarf_cfa())
#define RS_MPI_CALLER ((uintptr_t)__builtin_return_address(0))

/* Has the unwinder call rs_mpi_unwinding when an exception leaves the function, as one thrown by an
 * error handler does. It costs no instruction, and unlike a cleanup it needs no libgcc. */
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && (defined(__x86_64__) || defined(__aarch64__))
#define RS_MPI_NOTICE_UNWINDING() __asm__ volatile(".cfi_personality 0x1b, rs_mpi_unwinding")
#else
#define RS_MPI_NOTICE_UNWINDING() (void)0
#endif
_Unwind_Reason_Code rs_mpi_unwinding(int version, _Unwind_Action actions);

/* This thread's, once the slow path has found it fit for the fast one. */
extern RS_THREAD_LOCAL struct rs_mpi_tally *rs_mpi_fast_tally;
extern _Atomic uint32_t rs_mpi_paused;

RS_MPI_INLINE uint32_t rs_mpi_hindrances(const struct rs_mpi_tally *tally)
{
    return atomic_load_explicit(&rs_mpi_paused, memory_order_relaxed) | tally->current;
}

RS_MPI_INLINE bool rs_mpi_is_fast(const struct rs_mpi_tally *tally)
{
    return RS_LIKELY(tally) && RS_LIKELY(!(rs_mpi_hindrances(tally) | tally->stretch.call));
}

/* A poll may also go on with a stretch of its own kind: untimed, or else timed. This enters its
 * site too, which needs no search if it is the last poll's. An address in a Fortran binding does
 * not tell that. */
RS_MPI_INLINE bool rs_mpi_enter_untimed(struct rs_mpi_tally *tally, uint32_t call,
                                        uintptr_t return_address)
{
    if (!RS_LIKELY(tally))
        return false;
    const uint64_t caller =
        return_address + atomic_load_explicit(&rs_address_generation, memory_order_relaxed);
    if (RS_LIKELY(tally->poll_samples[call].caller == caller))
        return RS_LIKELY(!rs_mpi_hindrances(tally)) && rs_mpi_is_same_jiffy(&tally->stretch);
    if (tally->stretch.call != call + RS_MPI_UNTIMED || rs_mpi_hindrances(tally) ||
        !rs_mpi_is_same_jiffy(&tally->stretch))
        return false;
    tally->poll_samples[call].caller = rs_fortran_caller ? 0 : caller;
    return rs_mpi_enter_known_site(tally, call, return_address);
}

RS_MPI_INLINE bool rs_mpi_is_fast_poll(const struct rs_mpi_tally *tally, uint32_t call)
{
    return rs_mpi_is_fast(tally) ||
           (tally && tally->stretch.call == call && !rs_mpi_hindrances(tally));
}

RS_MPI_INLINE void rs_mpi_begin_untimed(struct rs_mpi_tally *tally, uint32_t call, uintptr_t frame)
{
    tally->frame = frame;
    tally->current = call;
}

RS_MPI_INLINE void rs_mpi_end_untimed(struct rs_mpi_tally *tally, uint32_t call)
{
    tally->calls[call].calls++;
    tally->site->untimed_calls++;
    tally->current = 0;
}

RS_MPI_INLINE void rs_mpi_begin(struct rs_mpi_tally *tally, uint32_t call, uintptr_t frame)
{
    rs_mpi_begin_untimed(tally, call, frame);
    tally->entered_at = rs_ticks();
}

/* Gives the ticks that the call took. */
RS_MPI_INLINE uint64_t rs_mpi_end(struct rs_mpi_tally *tally, uint32_t call)
{
    const uint64_t ticks = rs_ticks() - tally->entered_at;
    struct rs_mpi_site *site = tally->site;
    tally->calls[call].ticks += ticks;
    site->ticks += ticks;
    tally->calls[call].calls++;
    site->calls++;
    tally->current = 0;
    return ticks;
}

/* What an entry tells its slow path, whose arguments are MPI's alone so that it is a tail call. */
extern RS_THREAD_LOCAL struct rs_mpi_route {
    void *function;
    uintptr_t frame, caller;
} rs_mpi_route;

#define RS_MPI_ROUTE(wrapper) \
    (rs_mpi_route = (struct rs_mpi_route){ rs_target(&(wrapper)), RS_MPI_FRAME, RS_MPI_CALLER })

/* One pass along the slow path. */
struct rs_mpi_visit {
    void *function;
    struct rs_mpi_tally *tally; /* NULL unless this is the program's call, on a measured thread */
    uint64_t ticks;             /* that it took, if it is counted */
    uint32_t call;
    bool starts_mpi;
    bool readable; /* there is a tally, and the library's handles are understood */
    bool counted;  /* there is a tally, and counting is on */
};

/* `call` is 0 for a function that is not counted. */
void rs_mpi_enter(struct rs_mpi_visit *visit, uint32_t call);
void rs_mpi_leave(struct rs_mpi_visit *visit, int result);
/* For a call that moves data: whether to credit it. Notes the gap if it cannot be known. */
bool rs_mpi_counts(const struct rs_mpi_visit *visit, int result);

void rs_mpi_control(int level);

/* Where counters can be read at MPI's boundaries. A thread with an observer takes the slow path,
 * which calls `enter` just before and `leave` just after each of the program's own MPI calls.
 * Threads without one pay nothing. */
struct rs_mpi_observer {
    void (*enter)(struct rs_thread_row *row);
    void (*leave)(struct rs_thread_row *row);
};

/* For the calling thread, from its next call on. */
void rs_mpi_observe_boundaries(const struct rs_mpi_observer *observer);

/* Before the calling thread gives up its row. */
void rs_mpi_forget_row(struct rs_thread_row *row);

#pragma GCC visibility pop
#endif
