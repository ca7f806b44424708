"""The model together with its loss: the module that is compiled, replicated and checkpointed."""

import torch
from torch import Tensor, nn

from statebench.config.settings import TrainConfig
from statebench.models.backbone import Backbone
from statebench.models.kernels import cross_entropy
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
        score = self._every_token if "all" in batch.targets else self._picked_tokens
        losses, answers = score(batch, weights)
        right = (answers.argmax(dim=-1) == batch.targets["answer"]).sum()
        for mixer in self.model.mixers:
            if mixer.penalty is not None:
                losses.append(weights["penalty"] * mixer.penalty[batch.tokens != PAD_ID].sum())
                mixer.penalty = None
        return torch.stack(losses).sum(), right

    def _picked_tokens(
        self, batch: Labelled, weights: dict[str, Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        """Each term's loss, and the logits of the answers."""
        features, _ = self.model.features(batch.tokens, pick=batch.positions)
        stretches = features.split([len(labels) for labels in batch.targets.values()])
        logits = {
            term: self.state_head(picked).unflatten(-1, (self.values, -1))
            if term == "state"
            else self.model.head(picked)
            for term, picked in zip(batch.targets, stretches, strict=True)
        }
        losses = [weights[term] * self._loss(logits[term], batch.targets[term]) for term in logits]
        return losses, logits["answer"]

    def _every_token(
        self, batch: Labelled, weights: dict[str, Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        """Likewise, where picking out nearly every token would cost more than it saves."""
        logits = self.model(batch.tokens)[0].flatten(0, 1)
        answers, labelled = batch.positions.split([len(each) for each in batch.targets.values()])
        labels = labelled.new_full((len(logits),), NO_LABEL)
        labels[labelled] = batch.targets["all"]
        return [weights["all"] * self._loss(logits, labels)], logits.detach()[answers]

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        logits = logits.float()
        loss = cross_entropy(logits, labels, self.config.label_smoothing)
        if self.config.z_loss:
            squares = logits.logsumexp(dim=1).square() * (labels != NO_LABEL)
            loss = loss + self.config.z_loss * squares.sum()
        return loss
