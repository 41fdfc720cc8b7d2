/* shell.h - words, quoted where a shell needs it. The caller frees each result. */
#ifndef RS_SHELL_H
#define RS_SHELL_H
#include "util/text.h"

char *rs_shell_word(const char *word);
char *rs_shell_line(const struct rs_strings *words);
#endif
