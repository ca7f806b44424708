"""The model together with its loss: the module that is compiled, replicated and checkpointed."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.config.settings import TrainConfig
from statebench.models.backbone import Backbone
from statebench.tasks import PAD_ID, Problem
from statebench.training.labels import NO_LABEL, Labelled


class Objective(nn.Module):
    def __init__(self, model: Backbone, problem: Problem, config: TrainConfig) -> None:
        super().__init__()
        self.model, self.config, self.values = model, config, len(problem.value_tokens)
        if config.supervision == "state":
            self.state_head = nn.Linear(model.config.width, self.values * problem.registers)

    def forward(self, batch: Labelled, weights: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The loss, given the weight of one label of each term, and the number of right answers."""
        features, _ = self.model.features(batch.tokens, pick=batch.positions)
        stretches = features.split([len(labels) for labels in batch.targets.values()])
        losses = []
        for (term, labels), picked in zip(batch.targets.items(), stretches, strict=True):
            if term == "state":
                logits = self.state_head(picked).unflatten(-1, (self.values, -1))
            else:
                logits = self.model.head(picked)
            if term == "answer":
                right = (logits.argmax(dim=-1) == labels).sum()
            losses.append(weights[term] * self._summed_loss(logits.float(), labels))
        for mixer in self.model.mixers:
            if mixer.penalty is not None:
                losses.append(weights["penalty"] * mixer.penalty[batch.tokens != PAD_ID].sum())
                mixer.penalty = None
        return torch.stack(losses).sum(), right

    def _summed_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        loss = F.cross_entropy(
            logits,
            labels,
            ignore_index=NO_LABEL,
            reduction="sum",
            label_smoothing=self.config.label_smoothing,
        )
        if self.config.z_loss:
            squares = logits.logsumexp(dim=1).square() * (labels != NO_LABEL)
            loss = loss + self.config.z_loss * squares.sum()
        return loss
