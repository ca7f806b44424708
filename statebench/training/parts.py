"""The gradient of a small model on a CPU, with a part of the step for each core.

Weights and gradients pass through shared memory, and the parts are added in a fixed order.
"""

import mmap
from typing import NamedTuple

import torch
from torch import Tensor

from statebench.config.settings import RunConfig
from statebench.runtime.workers import MOST_WORKERS, Workers
from statebench.runtime.world import World
from statebench.training.curriculum import Planner
from statebench.training.gradients import Gradients, Totals
from statebench.training.ladder import Curriculum
from statebench.training.objective import Objective

#: A part with fewer tokens would spend most of its time in Python.
PART_TOKENS = 1000

#: A mixer's stored buffers, such as running statistics, by their names.
Buffers = dict[str, Tensor]


class Order(NamedTuple):
    step: int
    curriculum: Curriculum
    buffers: Buffers


class Done(NamedTuple):
    """One part. Its gradient is in shared memory."""

    loss: float
    right: float
    counts: dict[str, int]
    #: For each parameter, whether it has a gradient.
    reached: list[bool]
    buffers: Buffers


def parts_for(config: RunConfig, cores: int) -> int:
    most = config.tokens_a_step() // max(PART_TOKENS, config.train.window or 0)
    return max(1, min(cores, MOST_WORKERS, int(most)))


class GradientsInParts(Gradients):
    def __init__(self, objective: Objective, planner: Planner, world: World, parts: int) -> None:
        super().__init__(objective, planner, world, parts)
        self._parameters: list[Tensor] = list(objective.parameters())
        stored = objective.state_dict()
        self._buffer_names = [name for name, _ in objective.named_buffers() if name in stored]
        self._weights = [_shared(each, 1)[0] for each in self._parameters]
        self._gradients = [_shared(each, parts) for each in self._parameters]
        self._workers = Workers(self._work, parts)

    def compute(self, step: int, curriculum: Curriculum) -> Totals:
        _copy(self._weights, self._parameters)
        parts = self._workers.run(Order(step, curriculum, self._buffers()))
        for number, parameter in enumerate(self._parameters):
            if any(each.reached[number] for each in parts):
                parameter.grad = self._gradients[number].sum(0)
        self._set_buffers(parts[0].buffers)  # as torchrun's processes take the first one's
        loss, right = sum(each.loss for each in parts), sum(each.right for each in parts)
        return self._totals(loss, right, parts[0].counts)

    def close(self) -> None:
        self._workers.close()
        super().close()

    def _work(self, order: Order, part: int) -> Done:
        if part:
            _copy(self._parameters, self._weights)
        self._set_buffers(order.buffers)
        parts, counts = self._prepare(order.step, order.curriculum)
        loss, right = self._backward(parts[part], counts, order.step, part)
        reached = [each.grad is not None for each in self._parameters]
        for parameter, gradients in zip(self._parameters, self._gradients, strict=True):
            gradients[part] = 0 if parameter.grad is None else parameter.grad
            parameter.grad = None
        return Done(loss, right, counts, reached, self._buffers())

    def _buffers(self) -> Buffers:
        return {name: self.objective.get_buffer(name).detach() for name in self._buffer_names}

    def _set_buffers(self, buffers: Buffers) -> None:
        for name, buffer in buffers.items():
            owner, _, attribute = name.rpartition(".")
            setattr(self.objective.get_submodule(owner), attribute, buffer.clone())


def _shared(like: Tensor, copies: int) -> Tensor:
    """Memory that forks share. Unlike PyTorch's, it needs no room in a container's /dev/shm."""
    memory = mmap.mmap(-1, copies * max(like.nbytes, like.itemsize))
    numbers = torch.frombuffer(memory, dtype=like.dtype)
    return numbers[: copies * like.numel()].view(copies, *like.shape)


@torch.no_grad()
def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
