/* compare.h - what `report` hands over to `compare`: a sweep, and a row per run. */
#ifndef RS_CLI_COMPARE_H
#define RS_CLI_COMPARE_H
#include "study/comparison.h"

enum rs_comparison_format { RS_COMPARE_TEXT, RS_COMPARE_JSON, RS_COMPARE_CSV };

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
