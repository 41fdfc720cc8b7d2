/* html.h - a report or a comparison as one page that needs no network and no script. */
#ifndef RS_HTML_H
#define RS_HTML_H
#include <stdio.h>

#include "study/comparison.h"

/* The summary is one of RS_DETAIL_ON_DEMAND. `metrics` are those of --metrics, of which the first
 * colours the nodes; it may be empty. */
void rs_report_html(const struct rs_summary *summary, const struct rs_strings *metrics, FILE *out);
void rs_comparison_html(const struct rs_comparison *comparison, FILE *out);
#endif
