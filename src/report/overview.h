/* overview.h - the job in a few sentences, for someone who has not read the manual. */
#ifndef RS_OVERVIEW_H
#define RS_OVERVIEW_H
#include <stdio.h>

#include "reduce/summary.h"

/* The title, one line per subject, and what the runs cost. */
void rs_print_headlines(const struct rs_summary *summary, FILE *out);
/* The calls that start and end MPI, whose time is the launcher's doing and not the program's. */
bool rs_is_mpi_setup(const char *call);
#endif
