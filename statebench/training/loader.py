"""This process's part of each step's batch, in micro-batches that fit in memory."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from statebench.runtime.world import World
from statebench.tasks import Batch, Problem, training_batch
from statebench.tasks.batches import gather
from statebench.tasks.scratchpad import with_scratchpads
from statebench.training.curriculum import Lesson, Planner, Share
from statebench.training.labels import Labelled, label
from statebench.training.ladder import Curriculum
from statebench.training.micro_batches import cut
from statebench.training.packing import fill, packed

#: Tells this random stream from the planner's.
_ORDER_IN_WINDOWS = 1

#: The micro-batches of each part of this process's work.
Parts = list[list[Labelled]]


class Loader:
    def __init__(self, planner: Planner, world: World, parts: int = 1) -> None:
        self._our_parts = range(world.rank * parts, (world.rank + 1) * parts)
        self._all_parts = world.size * parts
        self.planner, self.config, self.world = planner, planner.config, world
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._ahead: tuple[int, Lesson, Future[Parts]] | None = None

    def load(self, step: int, curriculum: Curriculum) -> Parts:
        """This process's parts of a step, of which any may be empty."""
        lesson = self.planner.lesson(step, curriculum)
        if self._ahead and self._ahead[:2] == (step, lesson):
            parts = self._ahead[2].result()
        else:
            parts = self._make(step, lesson)
        if self.config.prefetch:
            # A guess that the curriculum stays. If it moves on, the guess is not used above.
            following = (step + 1, self.planner.lesson(step + 1, curriculum))
            self._ahead = (*following, self._thread.submit(self._make, *following))
        return [[self._to_device(each) for each in part] for part in parts]

    def stand_in(self, step: int) -> Labelled:
        """One short program, for a process with none that must still join the gradient exchange."""
        share = Share(self.config.lengths[0], range(1))
        return self._to_device(self._label(self._draw(step, self.planner.problem, share)))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _make(self, step: int, lesson: Lesson) -> Parts:
        window = self.config.window
        parts = self._windows(step, lesson, window) if window else self._programs(step, lesson)
        if self.config.prefetch and self.world.device.type == "cuda":
            with torch.cuda.device(self.world.device):  # a new thread starts on GPU 0
                return [[each.map(torch.Tensor.pin_memory) for each in part] for part in parts]
        return parts

    def _programs(self, step: int, lesson: Lesson) -> Parts:
        # Every process draws the whole step, so that programs of like length can go together.
        batches = [self._draw(step, lesson.problem, share) for share in lesson.plan]
        capacity = self.config.micro_batch_tokens
        if self._all_parts == 1 and len(batches) == 1 and batches[0].tokens.size <= capacity:
            return [[self._label(batches[0])]]
        lengths = np.concatenate([batch.lengths for batch in batches])
        cuts = (cut(lengths, capacity, part, self._all_parts) for part in self._our_parts)
        return [[self._label(gather(batches, rows)) for rows in part] for part in cuts]

    def _windows(self, step: int, lesson: Lesson, size: int) -> Parts:
        def draw(turn: int) -> list[Batch]:
            """The plan's programs, and at each later turn as many new ones."""
            shift = turn * lesson.plan[-1].indices.stop
            shares = (Share(n, range(i.start + shift, i.stop + shift)) for n, i in lesson.plan)
            drawn = (self._draw(step, lesson.problem, share) for share in shares)
            return [self.planner.problem.widened(batch) for batch in drawn]

        order = np.random.default_rng([self.planner.seed, step, _ORDER_IN_WINDOWS])
        batches, windows = fill(draw, order, lesson.windows, size)
        at_once = max(1, self.config.micro_batch_tokens // size)
        return [
            [
                packed(batches, part[start : start + at_once], size, self.config.supervision)
                for start in range(0, len(part), at_once)
            ]
            for part in (windows[number :: self._all_parts] for number in self._our_parts)
        ]

    def _draw(self, step: int, problem: Problem, share: Share) -> Batch:
        batch = training_batch(
            problem,
            seed=self.planner.seed,
            split="train",
            step=step,
            indices=share.indices,
            length=share.length,
        )
        if every := self.config.pad_every:
            whole = self.planner.problem
            return with_scratchpads(whole.widened(batch), whole, every)
        return batch

    def _label(self, batch: Batch) -> Labelled:
        return label(self.planner.problem.widened(batch), self.config.supervision)

    def _to_device(self, micro_batch: Labelled) -> Labelled:
        return micro_batch.map(lambda tensor: tensor.to(self.world.device, non_blocking=True))
