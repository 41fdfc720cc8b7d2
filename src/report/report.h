/* report.h - the ways in which a summary is shown. */
#ifndef RS_REPORT_H
#define RS_REPORT_H
#include <stdio.h>

#include "reduce/summary.h"

/* Where text tables stop, and so the number of nodes that a text report needs in detail. */
enum { RS_TEXT_ROWS = 32 };

void rs_report_json(const struct rs_summary *summary, FILE *out);
/* What fits one screen. */
void rs_report_overview(const struct rs_summary *summary, FILE *out);
/* A line that ends in a rankstat command, fit to paste into a shell. */
void rs_print_pointer(FILE *out, const char *to_what, const char *command, const char *directory);
/* The line that says how to see more than the overview. */
void rs_report_pointer(const struct rs_summary *summary, FILE *out);
/* The overview, then tables. Unless `all`, a long table is cut short. */
void rs_report_text(const struct rs_summary *summary, bool all, FILE *out);
/* The parts of it that the page has too. */
void rs_print_metrics_and_counts(const struct rs_summary *summary, FILE *out);
void rs_print_drift(const struct rs_summary *summary, FILE *out);
#endif
