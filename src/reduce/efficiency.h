/* efficiency.h - where the threads' time went, as the POP centre's efficiencies. */
#ifndef RS_EFFICIENCY_H
#define RS_EFFICIENCY_H
#include "reduce/summary.h"

/* Adds one run, weighted, to the rank's `team`. */
void rs_team_times_add(struct rs_team_times *team, const struct rs_rank_record *rank,
                       double weight);

/* What follows from ranks: MPI time and share, efficiencies and memory. `ranks` rise; NULL is all.
 */
void rs_scope_set_rank_figures(struct rs_scope *scope, const struct rs_summary *summary,
                               const size_t *ranks, size_t count);
#endif
