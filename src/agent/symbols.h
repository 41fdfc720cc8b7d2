/* symbols.h - names a parallel region from its program's symbols and debug information. */
#ifndef RS_SYMBOLS_H
#define RS_SYMBOLS_H
#include <stdint.h>

/* "solve (solver.c:42)", "solve+0x1c" or "libsolver.so+0x4f20", as far as `file` tells. `body` is
 * the function that the team runs and `site` follows the call that starts it; either may be 0.
 * Names are kept, and stay valid until rs_forget_symbols. */
const char *rs_region_name(const char *file, uint64_t body, uint64_t site);
void rs_forget_symbols(void);
#endif
