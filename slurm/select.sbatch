#!/usr/bin/env bash
# Follows the trials of a sweep with select=: chooses the best, and submits its runs.
#
#   sbatch --dependency=afterany:JOB slurm/select.sbatch DIR/trials
#SBATCH --job-name=statebench-select
#SBATCH --time=30
#SBATCH --open-mode=append

# The jobs that this one submits would inherit its cores and memory.
for name in "${!SLURM_@}"; do
  [[ $name == SLURM_CONF* ]] || unset "$name"
done
exec "${STATEBENCH_PYTHON:-python}" -m statebench select "$@"
