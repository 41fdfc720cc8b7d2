#include "probe/mpi/wrapper.h"

#include "mpi_call_names.h"
#include "probe/files/slots.h"

_Atomic uint32_t rs_mpi_paused;
RS_THREAD_LOCAL struct rs_mpi_tally *rs_mpi_fast_tally;
RS_THREAD_LOCAL struct rs_mpi_route rs_mpi_route;

static RS_THREAD_LOCAL const struct rs_mpi_observer *boundary_observer;
static _Atomic bool seen_to_start;

void rs_mpi_observe_boundaries(const struct rs_mpi_observer *observer)
{
    boundary_observer = observer;
    rs_mpi_fast_tally = NULL;
}

void rs_mpi_forget_row(struct rs_thread_row *row)
{
    (void)row;
    rs_mpi_observe_boundaries(NULL);
}

void rs_mpi_control(int level)
{
    if (level >= 0)
        rs_mpi_paused = level == 0;
    rs_mpi_forget_sends();
}

_Unwind_Reason_Code rs_mpi_unwinding(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && rs_row)
        rs_row->mpi.current = 0;
    return _URC_CONTINUE_UNWIND;
}

static bool starts_mpi(uint32_t call)
{
    return call == RS_CALL_MPI_Init || call == RS_CALL_MPI_Init_thread ||
           call == RS_CALL_MPI_Session_init;
}

/* A call within a call is the library's own, or a callback's. One that is no deeper in the stack
 * shows that a longjmp left the other. */
static bool is_nested(const struct rs_thread_row *row, uintptr_t frame)
{
    return row && (row->role == RS_ROLE_MPI || (row->mpi.current != 0 && frame < row->mpi.frame));
}

/* MPI was started out of sight: through a pointer from dlsym. */
static void join_late(void *function)
{
    rs_probe_mpi_starting();
    rs_mpi_join(function);
    seen_to_start = true;
}

void rs_mpi_enter(struct rs_mpi_visit *visit, uint32_t call)
{
    const struct rs_mpi_route route = rs_mpi_route;
    *visit = (struct rs_mpi_visit){ route.function, .call = call };
    if (call == 0 || is_nested(rs_row, route.frame))
        return;
    if (starts_mpi(call)) {
        visit->starts_mpi = true;
        seen_to_start = true;
        rs_probe_mpi_starting();
    } else if (!seen_to_start) {
        join_late(visit->function);
    }
    struct rs_thread_row *row = rs_row ? rs_row : rs_probe_adopt_thread();
    if (!row)
        return;

    struct rs_mpi_tally *tally = visit->tally = &row->mpi;
    visit->readable = rs_mpi.known;
    visit->counted =
        !rs_mpi_paused || call <= RS_MPI_LAST_LIFECYCLE_CALL || rs_mpi_is_file_call(call);
    if (!tally->used)
        tally->first_entered_at = rs_ticks();
    tally->used = true;
    if (tally->current != 0 && !tally->has_overlap) {
        tally->has_overlap = true;
        rs_mpi_forget_sends();
    }
    tally->made_calls[call / 64] |= (uint64_t)!rs_mpi_is_file_call(call) << call % 64;
    rs_mpi_interrupt_stretch(tally, RS_MPI_AFTER_POLLS);
    rs_mpi_enter_site(tally, call, route.caller);
    rs_mpi_fast_tally = visit->readable && !boundary_observer ? tally : NULL;
    if (boundary_observer)
        boundary_observer->enter(row);
    rs_mpi_begin(tally, call, route.frame);
    if (call == RS_CALL_MPI_Finalize || call == RS_CALL_MPI_Session_finalize) {
        tally->finalized_at = tally->entered_at;
        row->files.ticks_at_finalize = rs_ticks_in_files(&row->files) + 1;
    }
    if (call == RS_CALL_MPI_Abort)
        rs_probe_mpi_aborting();
}

void rs_mpi_leave(struct rs_mpi_visit *visit, int result)
{
    struct rs_mpi_tally *tally = visit->tally;
    const bool started = visit->starts_mpi && result == RS_MPI_SUCCESS;
    if (started)
        rs_mpi_join(visit->function);
    if (!tally)
        return;
    if (visit->counted) {
        visit->ticks = rs_mpi_end(tally, visit->call);
    } else {
        tally->paused_ticks += rs_ticks() - tally->entered_at;
        tally->current = 0;
    }
    if (started && tally->started_at == 0) {
        tally->started_at = rs_ticks();
        if (rs_row)
            rs_row->files.ticks_at_start = rs_ticks_in_files(&rs_row->files) + 1;
    }
    if (boundary_observer)
        boundary_observer->leave(rs_row);
}

bool rs_mpi_counts(const struct rs_mpi_visit *visit, int result)
{
    if (visit->counted && !visit->readable)
        visit->tally->gaps[visit->call] = RS_MPI_GAP_UNKNOWN_LIBRARY;
    return visit->counted && visit->readable && result == RS_MPI_SUCCESS;
}
