#include "html/html.h"

bool rs_report_html(const struct rs_summary *summary, const struct rs_strings *metrics, FILE *out,
                    struct rs_error *err)
{
    (void)summary, (void)metrics, (void)out;
    return rs_refuse(err, "the page is not written yet");
}

bool rs_comparison_html(const struct rs_comparison *comparison, FILE *out, struct rs_error *err)
{
    (void)comparison, (void)out;
    return rs_refuse(err, "the page is not written yet");
}
