#!/bin/sh
# sbatch --array=1-N array.sbatch EVENTS PROGRAM [ARGUMENT...]: measures the N runs that
# 'rankstat plan -e EVENTS' shows on a compute node side by side, all into rankstat-JOBID.
#SBATCH --ntasks=2
#SBATCH --time=10

events=$1
shift
exec rankstat run -q -e "$events" --only-run "$SLURM_ARRAY_TASK_ID" \
    -o "rankstat-$SLURM_ARRAY_JOB_ID" -- srun "$@"
