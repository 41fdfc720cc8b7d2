/* process.h - a process's life in the eyes of the agent: start, fork, MPI_Init and exit. */
#ifndef RS_PROCESS_H
#define RS_PROCESS_H
#include "probe/protocol.h"

/* Decides, the first time, whether this process is measured, and starts if so. */
void rs_process_start(void);

/* With the process's rank and launch. */
struct rs_message rs_message_of(enum rs_message_kind kind);

/* The definition of `name` that the probe's own hides, remembered in `cache`. */
void *rs_next_function(void *_Atomic *cache, const char *name);
#endif
