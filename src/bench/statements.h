/* statements.h - a snippet as it is typed, as statements for the assembler. */
#ifndef RS_BENCH_STATEMENTS_H
#define RS_BENCH_STATEMENTS_H
#include "bench/machine.h"
#include "util/error.h"
#include "util/text.h"

/* Splits at semicolons and line ends, drops comments, and spells out `|n`, a NOP of n bytes, and
 * `n*|x|`, n copies of x. The caller frees `statements` in any case. */
bool rs_split_statements(const struct rs_machine *machine, const char *text,
                         struct rs_strings *statements, struct rs_error *err);
#endif
