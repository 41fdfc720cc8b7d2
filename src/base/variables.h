/* variables.h - the options and variables by which rankstat's processes instruct each other. */
#ifndef RS_BASE_VARIABLES_H
#define RS_BASE_VARIABLES_H

#define RS_AGENT_COMMAND "--agent"
#define RS_EXEC_COMMAND "--exec"
/* What Open MPI 4 and 5 put before each rank's command, and the variables that they forward. */
#define RS_EXEC_HOOKS "OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"
#define RS_OPEN_MPI_PREFIX "OMPI_"
#define RS_ENV_OUTPUT "RANKSTAT_OUTPUT"
/* Anything but 0 keeps a preloaded probe inert. */
#define RS_ENV_DISABLE "RANKSTAT_DISABLE"
/* How many seccomp filters a process may have that are known not to end it for a clone.
 */
#define RS_ENV_SAFE_FILTERS "RANKSTAT_SAFE_FILTERS"
/* Seconds for which the agent measures an idle node before it answers the first process. */
#define RS_ENV_IDLE "RANKSTAT_IDLE"
/* Anything but 0 has the probe take two timestamps for each MPI call, however fast they come. */
#define RS_ENV_TIME_EVERY_POLL "RANKSTAT_TIME_EVERY_POLL"
/* 0 in the first turns sampling off; anything else in the second has it take call stacks. */
#define RS_ENV_PROFILE "RANKSTAT_PROFILE"
#define RS_ENV_STACKS "RANKSTAT_STACKS"
/* Samples in a second of a thread's CPU time, in place of the rate that the agent would choose. */
#define RS_ENV_SAMPLE_HZ "RANKSTAT_SAMPLE_HZ"
/* Set by `run` alone: "RUN:TOKEN", where the token is new for each start of the command. */
#define RS_ENV_RUN "RANKSTAT_RUN"
/* Set by `run`: hashes of the launches that it is itself in. */
#define RS_ENV_OUTER_STEP "RANKSTAT_OUTER_STEP"
/* Before the names of a launcher's variables, in a container that is not given those. */
#define RS_ENV_HOST_PREFIX "RANKSTAT_HOST_"
#endif
