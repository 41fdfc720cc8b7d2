/* energy.h - the energy of a socket, a node and the job. */
#ifndef RS_REDUCE_ENERGY_H
#define RS_REDUCE_ENERGY_H
#include "reduce/layout.h"
#include "reduce/summary.h"

/* Sets the scope's energy and power: the mean over `runs`. `socket` -1 is the whole node. */
void rs_scope_set_energy(struct rs_scope *scope, const struct rs_layout *runs, size_t run_count,
                         size_t node, int32_t socket);
/* Each step's agent sees all of the node, so one whose span lies within another's adds nothing. */
bool rs_span_is_outermost(const struct rs_placed_node *node, size_t index);
/* For a domain of which the record has no zone. */
const char *rs_why_no_energy(const struct rs_record *record, enum rs_energy_domain domain);
/* Package plus DRAM, as a total is defined. */
struct rs_metric_value rs_energy_total(struct rs_metric_value package, struct rs_metric_value dram);
void rs_scope_sum_energy(struct rs_scope *job, const struct rs_node_summary *nodes, size_t count);
#endif
