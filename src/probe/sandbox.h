/* sandbox.h - keeps the probe from system calls for which a seccomp filter would end the program.
 *
 * A filter that the program installs through libc is read first. One that was there at the start
 * cannot be read, so a child process tries the calls, if starting it is known to be safe. */
#ifndef RS_PROBE_SANDBOX_H
#define RS_PROBE_SANDBOX_H
#include <stdbool.h>
#include <stddef.h>

/* Before any system call that the loader has not made. */
void rs_sandbox_check_inherited(void);
/* Whether the probe may reach or start an agent. Without that, shared memory may still work. */
bool rs_sandbox_allows_sockets(void);

/* How many bytes rs_sandbox_environment needs as room: 0 unless programs that this process
 * starts must run without the probe, or be told which filters are safe. */
size_t rs_sandbox_environment_size(char *const *environment);
/* `environment`, or a copy of it in `room` with that change. */
char *const *rs_sandbox_environment(char *const *environment, void *room, size_t size);
#endif
