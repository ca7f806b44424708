"""The gradient of one step's global batch, from micro-batches and torchrun's processes."""

import gc
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch.nn.parallel import DistributedDataParallel

from statebench.runs.weights import private_randomness
from statebench.runtime.world import World
from statebench.training.curriculum import Planner
from statebench.training.labels import TERMS, Labelled
from statebench.training.ladder import Curriculum
from statebench.training.loader import Loader, Parts
from statebench.training.objective import Objective


class Totals(NamedTuple):
    """Of the global batch."""

    loss: float
    accuracy: float
    tokens: int
    #: Whether any process has been asked to stop.
    is_signalled: bool


class Gradients:
    def __init__(
        self, objective: Objective, planner: Planner, world: World, parts: int = 1
    ) -> None:
        self.objective, self.world, self.loader = objective, world, Loader(planner, world, parts)
        self.config, self.seed = planner.config, planner.seed
        self._replica: Any = DistributedDataParallel(objective) if world.size > 1 else objective
        self._forward = torch.compile(self._replica) if self.config.compile else self._replica

    def compute(self, step: int, curriculum: Curriculum) -> Totals:
        """Leave the gradient in the module."""
        (micro_batches,), counts = self._prepare(step, curriculum)
        loss, right = self._backward(micro_batches, counts, step, self.world.rank)
        return self._totals(loss, right, counts)

    def close(self) -> None:
        self.loader.close()
        # The replica must go before the process group does. If it holds the last reference, it
        # destroys the group without releasing the GIL, and deadlocks with Gloo's threads.
        del self._replica, self._forward
        if self.world.size > 1:
            gc.collect()

    def _prepare(self, step: int, curriculum: Curriculum) -> tuple[Parts, dict[str, int]]:
        """This process's micro-batches, and the global batch's labels of each term."""
        model = self.objective.model
        model.loops = self.loader.planner.loops(step, curriculum, model.config.loops)
        for mixer in model.mixers:
            mixer.progress = step / self.config.steps
        parts, terms = self.loader.load(step, curriculum), TERMS[self.config.supervision]
        micro_batches = [each for part in parts for each in part]
        ours = [sum(each.counts[term] for each in micro_batches) for term in terms]
        ours.append(sum(each.size for each in micro_batches))  # a penalty is paid at every token
        totals = zip([*terms, "penalty"], self.world.sum(ours), strict=True)
        return parts, {term: max(1, int(n)) for term, n in totals}  # a window may cut all

    def _backward(
        self, micro_batches: Sequence[Labelled], counts: dict[str, int], step: int, part: int
    ) -> list[float]:
        """Add the gradient of one part of a step, and return its loss and its right answers."""
        world, config = self.world, self.config
        terms = TERMS[config.supervision] | {"penalty": config.penalty * step / config.steps}
        weights = {
            term: torch.tensor(weight / counts[term] if micro_batches else 0.0, device=world.device)
            for term, weight in terms.items()
        }
        bf16 = config.bf16 and world.device.type == "cuda"
        totals = torch.zeros(2, dtype=torch.float64, device=world.device)
        work = micro_batches or [self.loader.stand_in(step)]
        # A mixer with dropout gets noise that a resumed run repeats.
        with private_randomness(hash((self.seed, step, part)), world.device):
            for micro_batch in work:
                exchange = world.size == 1 or micro_batch is work[-1]
                with nullcontext() if exchange else self._replica.no_sync():
                    with torch.autocast("cuda", torch.bfloat16) if bf16 else nullcontext():
                        loss, right = self._forward(micro_batch, weights)
                    (loss * world.size).backward()  # the exchange averages, and we want the sum
                if micro_batches:
                    totals += torch.stack([loss.detach().double(), right.double()])
        return totals.tolist()

    def _totals(self, loss: float, right: float, counts: dict[str, int]) -> Totals:
        loss, right, signals = self.world.sum([loss, right, self.world.stop.signal_number])
        return Totals(loss, right / counts["answer"], counts["penalty"], signals > 0)
