/* libc.h - which references lead to the C library's own functions. Those of a program or another
 * tool may have the same names, and are left alone. */
#ifndef RS_LINKING_LIBC_H
#define RS_LINKING_LIBC_H
#include "probe/linking/address_table.h"
#include "probe/linking/objects.h"

#pragma GCC visibility push(hidden)

/* NULL if it is not glibc. */
const struct rs_object *rs_find_libc(const struct rs_objects *objects);
/* NULL if glibc has none of that name. Before main, when no object can be unloaded. */
void *rs_libc_function(const char *name);
/* The function of `libc` that the reference is bound to, or is sure to be; or else NULL. */
void *rs_libc_function_of(const struct rs_objects *objects, const struct rs_object *libc,
                          const struct rs_reference *reference);

#pragma GCC visibility pop
#endif
