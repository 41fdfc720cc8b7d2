/* any_libc.h - comes before each file of the probe. Wherever it is built, it must load on glibc
 * 2.17 and on musl, since a loader that misses a symbol or a library does not start the program. */

/* musl has none of the checking functions. */
#undef _FORTIFY_SOURCE
#include <features.h>

/* From glibc 2.38 on, the headers would turn strtol and sscanf into functions of that version. */
#undef __GLIBC_USE_C2X_STRTOL
#define __GLIBC_USE_C2X_STRTOL 0
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C23_STRTOL 0

/* What only glibc has. The probe is active nowhere else, and so never uses them there. */
__asm__(".weak __clone, __register_atfork, on_exit");
/* An ordinary reference to these would make the probe need glibc's loader by its file name. */
__asm__(".weak _r_debug, __stack_chk_guard");
