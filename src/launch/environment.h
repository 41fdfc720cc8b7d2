/* environment.h - how the probe gets into every rank: by variables alone, never by the command. */
#ifndef RS_ENVIRONMENT_H
#define RS_ENVIRONMENT_H
#include <stdint.h>

#include "util/error.h"

#define RS_EXEC_COMMAND "--exec"

/* Fails if the installation has no probe, or one that the loader cannot be told of. */
bool rs_environment_check(struct rs_error *err);
/* Changes this process's variables. For the child that is about to become the command. */
void rs_environment_prepare(const char *directory, uint32_t run);
/* The same in a rank that Open MPI starts, to which it has passed only its own variables. */
void rs_environment_restore(void);
#endif
