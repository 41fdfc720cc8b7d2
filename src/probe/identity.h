/* identity.h - what a process can tell about its place in a job before MPI starts. */
#ifndef RS_PROBE_IDENTITY_H
#define RS_PROBE_IDENTITY_H
#include "base/launch_id.h"
#include "wire/protocol.h"

/* False if the library is merely linked or turned off, or the process is rankstat itself or a
 * hook of Slurm's. */
bool rs_probe_is_wanted(void);
bool rs_is_launcher(void);
/* Whether a program with this file name is a launcher, or rankstat itself. */
bool rs_stays_inert_in(const char *program);
/* False for one that only reserves nodes, or starts daemons on them. */
bool rs_launcher_starts_ranks(void);
/* False if its arguments cannot be a command to launch. */
bool rs_launcher_has_work(void);
/* As putenv, which allocates, but only before main: a program may take a changed `environ` for its
 * own. "NAME=" alone removes NAME. */
void rs_put_variable(char *setting);
void rs_identify(struct rs_identity *identity);
/* Makes a process that calls MPI_Init with no launcher rank 0, and its children part of it. */
void rs_identify_singleton(struct rs_identity *identity);
#endif
