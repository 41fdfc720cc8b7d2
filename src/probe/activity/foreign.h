/* foreign.h - what the stand-ins for other tools' region markers share. */
#ifndef RS_FOREIGN_H
#define RS_FOREIGN_H
#include "probe/probe.h"

#pragma GCC visibility push(hidden)

/* Starts the definition of a stand-in, which is hidden from the linker and dlsym as MPI's are. */
#define RS_STAND_IN(type, name, parameters)                                  \
    RS_HIDDEN_EXPORT(name, "RANKSTAT_MPI", type, rs_wrap_##name, parameters) \
    type rs_wrap_##name parameters

#define RS_CALLER __builtin_return_address(0)

/* One function of the other tool. */
struct rs_foreign {
    const char *name;
    const char *variable; /* if this is set, the user wants the tool's own results as well */
    void *_Atomic address;
    _Atomic enum { RS_WISH_UNKNOWN, RS_WISH_RANKSTAT_ALONE, RS_WISH_BOTH } wish;
};

/* The tool's function if the call is to reach it, else NULL. `caller` is code that called the
 * stand-in, for a tool that only a plugin has loaded. Keeps errno. */
void *rs_foreign_function(struct rs_foreign *function, const void *caller);

struct rs_c_name {
    char text[RS_REGION_TEXT_SIZE];
};

/* From a Fortran string, which is padded with blanks. Gives name->text. */
const char *rs_from_fortran(struct rs_c_name *name, const char *text, int length);

#pragma GCC visibility pop
#endif
