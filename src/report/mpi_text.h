/* mpi_text.h - the text report's tables of MPI calls, message sizes and traffic. */
#ifndef RS_MPI_TEXT_H
#define RS_MPI_TEXT_H
#include <stdio.h>

#include "reduce/summary.h"
#include "report/format.h"

/* The mean of the runs, marked if it is an estimate. */
struct rs_shown rs_show_call_time(const struct rs_mpi_call *call, double runs);
void rs_print_mpi_tables(const struct rs_summary *summary, size_t most_rows, FILE *out);
#endif
