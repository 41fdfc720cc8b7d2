#!/bin/sh
# sbatch job.sbatch PROGRAM [ARGUMENT...]: measures one job, into rankstat-JOBID.
#SBATCH --ntasks=2
#SBATCH --time=10

exec rankstat run -o "rankstat-$SLURM_JOB_ID" -- srun "$@"
