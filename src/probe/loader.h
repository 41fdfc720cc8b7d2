/* loader.h - questions to the dynamic loader, which leave no message for the program's dlerror. */
#ifndef RS_LOADER_H
#define RS_LOADER_H
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

void *rs_look_up(void *scope, const char *name);
/* A handle on a library that is loaded already, and stays so until dlclose. NULL if there is none.
 */
void *rs_hold_library_at(const char *path);
void *rs_hold_library_of(const void *code);

bool rs_object_holds(const struct dl_phdr_info *object, uintptr_t address);

#pragma GCC visibility pop
#endif
