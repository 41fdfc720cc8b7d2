/* named_text.h - the text report's tables of named regions. */
#ifndef RS_NAMED_TEXT_H
#define RS_NAMED_TEXT_H
#include <stdio.h>

#include "reduce/summary.h"

/* `regions` are the job's, longest first. The first `most` are shown, each below its parent. */
void rs_print_named_regions(const struct rs_summary *summary, const struct rs_part *const *regions,
                            size_t count, size_t most, FILE *out);
#endif
