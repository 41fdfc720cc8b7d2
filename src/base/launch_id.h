/* launch_id.h - which launch a process belongs to, by its launcher's variables. Nothing here
 * allocates, so the probe may call it.
 *
 * A launch's name is the same for all its ranks, and new for each start. The ranks that one call of
 * MPI_Comm_spawn makes are named "NAME/N", where NAME is that of the launch they descend from. */
#ifndef RS_BASE_LAUNCH_ID_H
#define RS_BASE_LAUNCH_ID_H
#include <sys/types.h>

#include "base/hash.h"
#include "base/job.h"
#include "base/variables.h"

/* Set by the probe in a launcher, which passes it on to its ranks: "KIND-START-PROGRAMS-INPUT".
 * KIND is an rs_launcher_kind, and START is new for each start; rs_launch_programs and
 * rs_launch_input give the others. Open MPI forwards only such names to other nodes. */
#define RS_ENV_MARK "OMPI_RANKSTAT_LAUNCH"
/* Set by the probe in an MPI program that no launcher started: the name of its launch. */
#define RS_ENV_SINGLETON "RANKSTAT_SINGLETON"

/* Begins the name of a launch that is a Slurm step. */
#define RS_SLURM_LAUNCH "slurm-"

/* rankstat's epilog for Slurm's tasks, and where the user's own is kept for it to call. */
#define RS_TASK_EPILOG "rankstat.task-epilog"
#define RS_ENV_USERS_EPILOG "SLURM_RANKSTAT_USERS_EPILOG"

/* For rs_is_one_of. */
#define RS_MPI_LAUNCHERS "mpirun mpiexec orterun prterun prun aprun mpirun_rsh"
#define RS_MPI_DAEMONS "orted prte prted hydra_pmi_proxy hydra_bstrap_proxy mpispawn"

/* Those by which the known launchers number their ranks. */
#define RS_RANK_VARIABLES                                                      \
    "PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID", \
        "MV2_COMM_WORLD_RANK", "FLUX_TASK_RANK", "PALS_RANKID", "ALPS_APP_PE"

enum rs_launcher_kind { RS_BY_MPI = 'm', RS_BY_SLURM = 's', RS_BY_FLUX = 'f' };
enum { RS_OUTER_LAUNCHES_SIZE = 256 };

struct rs_identity {
    int32_t rank, world_size; /* RS_NO_RANK if no launcher says */
    char launch[RS_LAUNCH_SIZE];
};

/* As getenv, but in a container also the host's value: see RS_ENV_HOST_PREFIX. */
const char *rs_launch_variable(const char *name);
/* False if the calling process is sure to be no rank. */
bool rs_launch_has_variables(void);
/* Of the calling process. Where launchers are nested, the innermost counts. */
void rs_launch_identify(struct rs_identity *identity);
/* The value for RS_ENV_OUTER_STEP with which the caller's children are no ranks of the launches
 * that the caller itself is in. */
void rs_launch_list_outer(char list[RS_OUTER_LAUNCHES_SIZE]);

/* Equal for a launch and all that it spawns. */
uint64_t rs_launch_family(const char *launch);
bool rs_launch_is_spawned(const char *launch);
/* Whether the caller's launcher says so. */
bool rs_launch_has_other_nodes(void);
/* Whether the caller's Slurm step holds this launch and no other. */
bool rs_launch_fills_step(const char *launch);
/* Where the ranks run several commands, so that none stands for the launch: a hash of the
 * launcher's own command and working directory. Else 0. */
uint64_t rs_launch_programs(const char *launch);
/* The rs_input_hash of the launch that `member`, a process with the caller's variables, is in. */
uint64_t rs_launch_input(const char *launch, pid_t member);
#endif
