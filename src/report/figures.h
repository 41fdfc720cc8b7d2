/* figures.h - what the figures that need no counter are called in words, and how they are shown. */
#ifndef RS_REPORT_FIGURES_H
#define RS_REPORT_FIGURES_H
#include "reduce/scopes.h"
#include "report/format.h"

struct rs_figure_look {
    const char *label;
    struct rs_shown (*show)(double);
};

extern const struct rs_figure_look rs_figure_looks[RS_FIGURE_COUNT];

/* NULL if no figure has that name. */
const struct rs_figure_look *rs_figure_look_of(const char *name);
#endif
