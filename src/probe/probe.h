/* probe.h - what the probe's wrappers see of its core. Every function keeps errno. */
#ifndef RS_PROBE_PROBE_H
#define RS_PROBE_PROBE_H
#include "wire/protocol.h"

#define RS_EXPORT __attribute__((visibility("default")))
#define RS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* What pthread_atfork calls. That is linked in statically, with a reference that cannot be weak. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *library);

/* The calling thread's row. NULL while it is not measured. */
extern __attribute__((visibility("hidden"))) RS_THREAD_LOCAL struct rs_thread_row *rs_row;

/* For a wrapper that finds rs_row NULL: starts measuring a thread that began unseen. Gives NULL,
 * quickly and with no system call, if the probe is asleep or the thread cannot be measured. */
struct rs_thread_row *rs_probe_adopt_thread(void);

/* Before the real MPI_Init: the process is a rank, so a sleeping probe wakes. */
void rs_probe_mpi_starting(void);
/* After it. `rank` and `size` are RS_NO_RANK if the MPI's handles are unknown. */
void rs_probe_mpi_started(int rank, int size, const char *library);
/* Before the real MPI_Abort, after which the launcher may kill the agent too. */
void rs_probe_mpi_aborting(void);
#endif
