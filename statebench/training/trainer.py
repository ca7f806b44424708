"""One optimiser step over the global batch, whatever the number of processes and micro-batches."""

import gc
import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.runs.weights import load_tensors, private_randomness
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data
from statebench.runtime.world import World
from statebench.training.checkpoints import Progress, load_checkpoint
from statebench.training.curriculum import Planner
from statebench.training.init_from import initial_model
from statebench.training.labels import TERMS, Labelled
from statebench.training.ladder import Curriculum
from statebench.training.loader import Loader
from statebench.training.objective import Objective
from statebench.training.optimizers import build_optimizers, learning_rate, rate_factor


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
        self.loader = Loader(self.planner, world)
        self.progress = Progress(has_declared_gates=True)
        #: Set on every process in the same step, once any of them has been signalled.
        self.stopping = False

        self._replica: Any = self.objective
        if world.size > 1:
            self._replica = DistributedDataParallel(self.objective)
        self._forward = torch.compile(self._replica) if self.config.compile else self._replica

    def resume(self, checkpoint: Path) -> None:
        """A run ends with the groups of parameters that it began with."""
        is_declared = from_data(Progress, load_tensors(checkpoint)[1]).has_declared_gates
        self.optimizers = build_optimizers(
            self.objective, self.config, has_declared_gates=is_declared
        )
        self.progress = load_checkpoint(checkpoint, self.objective, self.optimizers)

    def close(self) -> None:
        self.loader.close()
        # The replica must go before the process group does. If it holds the last reference, it
        # destroys the group without releasing the GIL, and deadlocks with Gloo's threads.
        del self._replica, self._forward
        if self.world.size > 1:
            gc.collect()

    def step(self) -> StepResult:
        progress, config = self.progress, self.config
        step = progress.step + 1
        planner = self.planner
        curriculum = planner.at(step, progress.curriculum)
        if restarted := planner.is_due_to_restart(step, curriculum):
            self._start_again(step)
            curriculum = planner.at(step, Curriculum())
        lesson = planner.lesson(step, curriculum)
        plan, micro_batches = self.loader.load(step, curriculum)
        for mixer in self.model.mixers:
            mixer.progress = step / config.steps
        # A mixer with dropout gets noise that a resumed run repeats.
        with private_randomness(hash((self.seed, step, self.world.rank)), self.world.device):
            loss, accuracy, tokens = self._accumulate_gradients(step, micro_batches)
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
        progress.assignments += lesson.assignments
        hardest = lesson.problem.task.difficulty()
        length = plan[-1].length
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

    def _accumulate_gradients(
        self, step: int, micro_batches: list[Labelled]
    ) -> tuple[float, float, int]:
        """The global batch's loss, accuracy and tokens, with its gradient left in the module."""
        world, terms = self.world, TERMS[self.config.supervision]
        ours = [sum(each.counts[term] for each in micro_batches) for term in terms]
        ours.append(sum(each.size for each in micro_batches))  # a penalty is paid at every token
        terms = terms | {"penalty": self.config.penalty * step / self.config.steps}
        counts = dict(zip(terms, world.sum(ours), strict=True))
        counts = {term: max(1, count) for term, count in counts.items()}  # a window may cut all off
        weights = {
            term: torch.tensor(weight / counts[term] if micro_batches else 0.0, device=world.device)
            for term, weight in terms.items()
        }
        bf16 = self.config.bf16 and world.device.type == "cuda"
        totals = torch.zeros(2, dtype=torch.float64, device=world.device)
        work = micro_batches or [self.loader.stand_in(step)]
        for micro_batch in work:
            exchange = world.size == 1 or micro_batch is work[-1]
            with nullcontext() if exchange else self._replica.no_sync():
                with torch.autocast("cuda", torch.bfloat16) if bf16 else nullcontext():
                    loss, right = self._forward(micro_batch, weights)
                (loss * world.size).backward()  # the exchange averages, and we want the sum
            if micro_batches:
                totals += torch.stack([loss.detach().double(), right.double()])

        total_loss, total_right, signals = world.sum([*totals.tolist(), world.stop.signal_number])
        self.stopping = signals > 0
        return total_loss, total_right / counts["answer"], int(counts["penalty"])
