/* account.h - credits a thread's time and counts to its phase and to its open regions. */
#ifndef RS_ACCOUNT_H
#define RS_ACCOUNT_H
#include "probe/probe.h"

#pragma GCC visibility push(hidden)

/* For a thread's new row. With --split it will read its counters at each boundary. */
void rs_account_open(struct rs_thread_row *row, const struct rs_welcome *welcome);

/* Closes the counters that the thread has borrowed, and changes nothing in the row. */
void rs_account_close(const struct rs_thread_row *row);

/* Credits all since the last call, and must come before any change to the phase or the open
 * regions. `counts_needed`: a named region opens or closes. Gives the time. Keeps errno. */
uint64_t rs_account_settle(struct rs_thread_row *row, bool counts_needed);
/* Gives the phase that it leaves. */
enum rs_phase rs_account_switch(struct rs_thread_row *row, enum rs_phase phase);

/* Credits the MPI time since the last call to the open parallel region, if there is one. */
void rs_account_note_mpi(struct rs_thread_row *row);

/* Gives the region's index. A new one may need the loader's list, but never its lock. */
uint16_t rs_openmp_region(struct rs_activity_tally *tally, uintptr_t body, uintptr_t site,
                          uint32_t team);
void rs_region_open(struct rs_activity_tally *tally, enum rs_region_kind kind, uint16_t region);

uint32_t rs_account_counter_count(void);

#pragma GCC visibility pop
#endif
