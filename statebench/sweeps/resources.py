"""What a run asks of Slurm, where the user has not said."""

import dataclasses
import math

from statebench.sweeps.settings import SlurmConfig
from statebench.training.estimates import Estimate

#: The GPUs of a node, from so many operations: scale=small gets one, and scale=paper four.
GPUS_FROM = {1e15: 1, 1e18: 4}
CPUS_A_GPU, GIGABYTES_A_GPU = 4, 16
#: A run on CPUs that needs less is left to the cluster's default.
USUAL_GIGABYTES = 2


def fitted(slurm: SlurmConfig, run: Estimate) -> SlurmConfig:
    """With its GPUs, processes and CPUs all given."""
    gpus = slurm.gpus
    if gpus is None:
        wanted = (count for least, count in GPUS_FROM.items() if run.operations >= least)
        device = run.config.device
        gpus = 0 if device == "cpu" else max(wanted, default=int(device != "auto"))
        gpus = gpus and (slurm.processes or gpus)  # a process needs a GPU of its own
    processes = slurm.processes or gpus or 1
    cpus = slurm.cpus or processes * (run.config.threads or (CPUS_A_GPU if gpus else 1))
    each = GIGABYTES_A_GPU if gpus else math.ceil(1.5 * run.memory(on_gpu=False) / 1e9)
    memory = slurm.memory or (f"{processes * each}G" if each > USUAL_GIGABYTES else None)
    return dataclasses.replace(slurm, gpus=gpus, processes=processes, cpus=cpus, memory=memory)
