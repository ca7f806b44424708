"""One optimiser step over the global batch, whatever the number of processes and micro-batches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.runs.weights import load_tensors, private_randomness
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data
from statebench.runtime.workers import suits_workers
from statebench.runtime.world import World
from statebench.training.checkpoints import Progress, load_checkpoint
from statebench.training.curriculum import Planner
from statebench.training.gradients import Gradients
from statebench.training.init_from import initial_model
from statebench.training.ladder import Curriculum
from statebench.training.objective import Objective
from statebench.training.optimizers import build_optimizers, learning_rate, rate_factor
from statebench.training.parts import GradientsInParts, parts_for


class Diverged(UserError):
    #: In every such message, which is all that a sweep keeps of a failure.
    SIGN = "is not finite at step"

    def __init__(self, what: str, step: int) -> None:
        super().__init__(
            f"the {what} {self.SIGN} {step}, so training stopped; checkpoints are as "
            "they were. Try a lower train.lr"
        )


@dataclass(frozen=True)
class StepResult:
    loss: float
    #: The share of answer values that were right, with the earlier gold ones in view.
    accuracy: float
    length: int
    lr: float
    grad_norm: float
    #: How far the curriculum has come, counted from 0. A review step's programs are easier.
    stage: int = 0
    #: `Family.difficulty` of the step's task.
    difficulty: Mapping[str, float] = field(default_factory=dict)
    #: The step began from new weights.
    restarted: bool = False


class Trainer:
    def __init__(self, config: RunConfig, model: Backbone, world: World) -> None:
        self.config, self.seed, self.world = config.train, config.seed, world
        self.model, self.problem = model, config.problem()
        self._initial_model = partial(initial_model, config)
        model.recompute = self.config.recompute
        with private_randomness(config.seed + 2**32):  # apart from the model's own stream
            self.objective = Objective(model, self.problem, self.config).to(world.device)
        self.optimizers = build_optimizers(self.objective, self.config)
        self.planner = Planner(self.problem, self.config, config.seed)
        self.gradients: Gradients
        if suits_workers(world, model.parameter_count()) and not self.config.compile:
            parts = parts_for(config, world.cores)
            self.gradients = GradientsInParts(self.objective, self.planner, world, parts)
        else:
            self.gradients = Gradients(self.objective, self.planner, world)
        self.progress = Progress(has_declared_gates=True, flops=0.0)
        #: Set on every process in the same step, once any of them has been signalled.
        self.stopping = False

    def resume(self, checkpoint: Path) -> None:
        """A run ends with the groups of parameters that it began with."""
        is_declared = from_data(Progress, load_tensors(checkpoint)[1]).has_declared_gates
        self.optimizers = build_optimizers(
            self.objective, self.config, has_declared_gates=is_declared
        )
        self.progress = load_checkpoint(checkpoint, self.objective, self.optimizers)

    def close(self) -> None:
        self.gradients.close()

    def step(self) -> StepResult:
        progress, config = self.progress, self.config
        step = progress.step + 1
        planner = self.planner
        curriculum = planner.at(step, progress.curriculum)
        if restarted := planner.is_due_to_restart(step, curriculum):
            self._start_again(step)
            curriculum = planner.at(step, Curriculum())
        lesson = planner.lesson(step, curriculum)
        with self.model.looping(self.model.loops):  # the step sets its own number
            loss, accuracy, tokens, self.stopping = self.gradients.compute(step, curriculum)
            sequences = lesson.windows or lesson.plan[-1].indices.stop
            flops = tokens * self.model.training_flops(tokens // sequences)
        if curriculum.stage < min(config.head_start, planner.top):
            self.model.blocks[1:].zero_grad()  # optimisers skip what has no gradient
        parameters = self.objective.parameters()
        grad_norm = float(torch.nn.utils.clip_grad_norm_(parameters, config.clip or math.inf))
        if not math.isfinite(loss + grad_norm):
            raise Diverged("gradient" if math.isfinite(loss) else "loss", step)

        lr = learning_rate(step, config)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = lr * rate_factor(group, step, config)
            optimizer.step()
            optimizer.zero_grad()

        if step == 1 or restarted:
            progress.hardest_stage = -1
        if not lesson.is_review:
            self._note_stage(curriculum.stage)
        progress.curriculum = (
            curriculum if lesson.is_review else planner.after(curriculum, accuracy)
        )
        progress.step = step
        progress.tokens += tokens
        progress.flops = None if progress.flops is None else progress.flops + flops
        progress.assignments += lesson.assignments
        hardest = lesson.problem.task.difficulty()
        length = lesson.plan[-1].length
        return StepResult(
            loss, accuracy, length, lr, grad_norm, curriculum.stage, hardest, restarted
        )

    def _note_stage(self, stage: int) -> None:
        progress = self.progress
        if progress.hardest_stage is None:  # its checkpoint does not say when it came here
            progress.hardest_stage = stage
        elif stage != progress.hardest_stage:  # a rung that the ladder gave up does not count
            progress.hardest_stage, progress.tokens_to_hardest = stage, progress.tokens

    def _start_again(self, step: int) -> None:
        """New weights, or the parent's, and optimisers. The schedules go on: it adds no steps."""
        self.model.load_state_dict(self._initial_model(hash((self.seed, step))).state_dict())
        for optimizer in self.optimizers:
            optimizer.state.clear()
