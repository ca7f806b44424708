"""This process's part of each step's batch, in pieces that fit in memory."""

from concurrent.futures import Future, ThreadPoolExecutor

import torch

from statebench.tasks import training_batch
from statebench.training.curriculum import Curriculum, Plan, Planner, Share
from statebench.training.labels import Labelled, label
from statebench.world import World


class Loader:
    def __init__(self, planner: Planner, world: World) -> None:
        self.planner, self.config, self.world = planner, planner.config, world
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._ahead: dict[tuple[int, Plan], Future[list[Labelled]]] = {}

    def load(self, step: int, curriculum: Curriculum) -> tuple[Plan, list[Labelled]]:
        """The whole step's plan, and this process's pieces of it, which may be none."""
        plan = self.planner.plan(step, curriculum)
        ahead = self._ahead.get((step, plan))
        pieces = ahead.result() if ahead else self._make(step, plan)
        if self.config.prefetch:
            # A guess that the curriculum stays. If it moves on, the guess is not found above.
            following = (step + 1, self.planner.plan(step + 1, curriculum))
            self._ahead = {following: self._thread.submit(self._make, *following)}
        return plan, [self._to_device(piece) for piece in pieces]

    def stand_in(self, step: int) -> Labelled:
        """One short program, for a process with none that must still join the gradient exchange."""
        return self._to_device(self._piece(step, Share(self.config.lengths[0], range(1))))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _make(self, step: int, plan: Plan) -> list[Labelled]:
        pieces = []
        for length, indices in plan:
            ours = indices[(self.world.rank - indices.start) % self.world.size :: self.world.size]
            rows = max(1, self.config.micro_batch_tokens // self.planner.tokens(length))
            for start in range(0, len(ours), rows):
                pieces.append(self._piece(step, Share(length, ours[start : start + rows])))
        if self.config.prefetch and self.world.device.type == "cuda":
            with torch.cuda.device(self.world.device):  # a new thread starts on GPU 0
                return [piece.map(torch.Tensor.pin_memory) for piece in pieces]
        return pieces

    def _piece(self, step: int, share: Share) -> Labelled:
        batch = training_batch(
            self.planner.problem,
            seed=self.planner.seed,
            split="train",
            step=step,
            indices=share.indices,
            length=share.length,
        )
        return label(batch, self.config.supervision)

    def _to_device(self, piece: Labelled) -> Labelled:
        return piece.map(lambda tensor: tensor.to(self.world.device, non_blocking=True))
