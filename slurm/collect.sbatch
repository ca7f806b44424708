#!/usr/bin/env bash
# Writes a sweep's results.csv and figures, and names the runs that did not finish.
#
#   sbatch --dependency=afterany:JOB slurm/collect.sbatch DIR
#SBATCH --job-name=statebench-collect
#SBATCH --time=30
#SBATCH --open-mode=append
exec "${STATEBENCH_PYTHON:-python}" -m statebench collect "$@"
