/* rank_memory.h - the most memory that a rank's processes have held at once. The kernel keeps the
 * peak of each alone. */
#ifndef RS_AGENT_RANK_MEMORY_H
#define RS_AGENT_RANK_MEMORY_H
#include "agent/process_table.h"

/* Raises the rank's peak if it has several processes, and sets the time of the next look. */
void rs_rank_memory_sample(const struct rs_process_table *table, struct rs_rank_totals *totals);
/* The same before a process gives its memory back, unless that could tell little new. */
void rs_rank_memory_sample_at_exit(const struct rs_process_table *table,
                                   const struct rs_process *process);
#endif
