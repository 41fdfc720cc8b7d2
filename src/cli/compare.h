/* compare.h - what `report` hands over to `compare`: a sweep, and a row per run. */
#ifndef RS_CLI_COMPARE_H
#define RS_CLI_COMPARE_H
#include "study/comparison.h"

enum rs_output_format { RS_AS_TEXT, RS_AS_JSON, RS_AS_CSV, RS_AS_HTML };
extern const char *const rs_output_formats[]; /* their names, then NULL */

struct rs_compare_options {
    char *const *directories;
    size_t directory_count;
    const char *output, *vendor_dir; /* or NULL */
    int format;
    struct rs_limit *limits;
    size_t limit_count;
};

/* Gives the exit status. */
int rs_compare(const struct rs_compare_options *options);
#endif
