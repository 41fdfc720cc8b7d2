/* efficiency.h - where the threads' time went, as the POP centre's efficiencies. */
#ifndef RS_REDUCE_EFFICIENCY_H
#define RS_REDUCE_EFFICIENCY_H
#include "analysis/reduce/summary.h"

/* The ranks of one step. Each maximum is taken within a run, and then the mean over the runs. */
struct rs_step_times {
    double mean_work_s, most_work_s, longest_s;
    const struct rs_rank_summary *slowest; /* NULL if that is another rank from run to run */
};

/* Of the summary's ranks from `first` to `end`; or if `ranks` is not NULL, of those that it lists
 * there. */
struct rs_step_times rs_step_times_of(const struct rs_summary *summary, const size_t *ranks,
                                      size_t first, size_t end);

/* NULL if the rank's waiting in MPI is known. */
const char *rs_why_waiting_is_hidden(const struct rs_rank_record *rank);
/* From its `runs`: its time in MPI and off the CPU. */
void rs_rank_set_figures(struct rs_rank_summary *rank, size_t run_count);
/* What follows from ranks: MPI time and share, efficiencies and memory. `ranks` rise; NULL is all.
 */
void rs_scope_set_rank_figures(struct rs_scope *scope, const struct rs_summary *summary,
                               const size_t *ranks, size_t count);
#endif
