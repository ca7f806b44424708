#!/usr/bin/env bash
# Trains one run, and requeues itself near the time limit or on pre-emption.
#
#   sbatch --gpus-per-node=4 --time=4:00:00 slurm/train.sbatch model=gdn_neg scale=paper
#   sbatch --array=0-23 slurm/train.sbatch --sweep DIR [INDEX_OFFSET]
#
# STATEBENCH_PYTHON is the interpreter, and STATEBENCH_PROCESSES the processes a node (one a GPU).
#SBATCH --job-name=statebench
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# One task's SLURM_JOB_ID is the whole array's, so a task is named by its index.
job=$SLURM_JOB_ID
[[ -n ${SLURM_ARRAY_TASK_ID:-} ]] && job=${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}

command=(train "$@")
[[ ${1:-} == --sweep ]] && command=(task "$2" $((SLURM_ARRAY_TASK_ID + ${3:-0})))

cpus=${SLURM_CPUS_PER_TASK:-1}
processes=${STATEBENCH_PROCESSES:-${SLURM_GPUS_ON_NODE:-1}}
launch=("${STATEBENCH_PYTHON:-python}")
if ((processes * SLURM_JOB_NUM_NODES > 1)); then
  # Jobs that share a node need ports of their own; 0 takes any free one.
  meet=localhost:0
  ((SLURM_JOB_NUM_NODES > 1)) && meet=$(hostname):$((20000 + SLURM_JOB_ID % 10000))
  launch+=(-m statebench.runtime.torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="$processes"
    --rdzv-backend=c10d --rdzv-endpoint="$meet" --rdzv-id="$job")
fi
# Seconds to save, a little under the warning above. torchrun would allow only 30.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-150}
export OMP_NUM_THREADS=$((cpus > processes ? cpus / processes : 1))
# Tasks share the compilers' caches: one fills them under a lock while the others wait. Triton's is
# ~/.triton/cache, or TRITON_CACHE_DIR. Numba's holds code for one kind of processor.
processor=$(grep -m1 -E '^(flags|Features)' /proc/cpuinfo | cksum | cut -d' ' -f1)
export NUMBA_CACHE_DIR=${NUMBA_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/statebench/numba-$processor}

# USR1 reaches this shell alone, and torchrun would not pass it on: send the workers TERM.
out_of_time=false
trap 'out_of_time=true; scancel --signal=TERM "$job"' USR1
trap : TERM # the workers get it too; outlive them while they save

srun --cpus-per-task="$cpus" --export=ALL "${launch[@]}" -m statebench "${command[@]}" &
worker=$!
while kill -0 $worker 2>/dev/null; do wait $worker; done # a trap ends `wait` early
wait $worker && exit 0
status=$?

# A job that the user cancelled is no longer RUNNING, and stays cancelled.
state=$(scontrol --oneliner show job "$job")
if [[ $state == *JobState=RUNNING* ]] && { $out_of_time || [[ $state =~ PreemptTime=[0-9] ]]; }; then
  echo "requeueing $job"
  scontrol requeue "$job"
fi
exit $status
