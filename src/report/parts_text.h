/* parts_text.h - the text report's tables of efficiencies, phases and regions. */
#ifndef RS_PARTS_TEXT_H
#define RS_PARTS_TEXT_H
#include <stdio.h>

#include "reduce/summary.h"

void rs_print_efficiencies(const struct rs_summary *summary, size_t most_nodes, FILE *out);
void rs_print_phases(const struct rs_summary *summary, FILE *out);
void rs_print_regions(const struct rs_summary *summary, enum rs_part_kind kind, size_t most,
                      FILE *out);
#endif
