/* comparison.h - the ways in which a comparison is shown. */
#ifndef RS_REPORT_COMPARISON_H
#define RS_REPORT_COMPARISON_H
#include <stdio.h>

#include "study/comparison.h"

/* Each side's time and energy, and which is best. */
void rs_comparison_overview(const struct rs_comparison *comparison, FILE *out);
/* The overview, then each side's ratios to the baseline. */
void rs_comparison_text(const struct rs_comparison *comparison, FILE *out);
/* `failures` are those of the limits, or NULL if none was set. */
void rs_comparison_json(const struct rs_comparison *comparison, const struct rs_strings *failures,
                        FILE *out);
/* A row per run of every side. */
void rs_comparison_csv(const struct rs_comparison *comparison, FILE *out);
#endif
