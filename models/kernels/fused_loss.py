"""The summed cross-entropy with smoothed labels, in one pass over memory each way.

One job is one row. A row's last vector ends with the row, and so may overlap the one before.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, dense
from statebench.models.kernels.simd import exp, if_greater, largest, load, store, total, zeros


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        logits, ctx.smoothing = dense(logits), float(smoothing)
        losses, log_totals = logits.new_empty(len(logits)), logits.new_empty(len(logits))
        _forward(len(logits), logits, labels, ctx.smoothing, losses, log_totals)
        ctx.save_for_backward(logits, labels, log_totals)
        return losses.sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor, None, None]:
        logits, labels, log_totals = ctx.saved_tensors
        d_logits = logits.new_empty(logits.shape)
        _backward(len(logits), logits, labels, ctx.smoothing, log_totals, float(d_loss), d_logits)
        return d_logits, None, None


@Kernel
def _forward(
    first: int, last: int,
    logits: Array, labels: Array, smoothing: float, losses: Array, log_totals: Array,
) -> None:  # fmt: skip
    classes = logits.shape[1]
    tail, lanes = classes - LANES, np.arange(LANES).astype(np.float32)
    overlap = zeros() + (-classes % LANES - 0.5)
    for r in range(first, last):
        peaks = load(logits, (r, tail))
        sums = if_greater(load(lanes, (0,)), overlap, peaks, zeros())
        for j in range(0, tail, LANES):
            part = load(logits, (r, j))
            peaks, sums = if_greater(part, peaks, part, peaks), sums + part
        peak = largest(peaks)
        shares = if_greater(
            load(lanes, (0,)), overlap, exp(load(logits, (r, tail)) - peak), zeros()
        )
        for j in range(0, tail, LANES):
            shares += exp(load(logits, (r, j)) - peak)
        log_totals[r], losses[r] = peak + np.log(total(shares)), 0
        if labels[r] >= 0:
            expected = (1 - smoothing) * logits[r, labels[r]] + smoothing * total(sums) / classes
            losses[r] = log_totals[r] - expected


@Kernel
def _backward(
    first: int, last: int,
    logits: Array, labels: Array, smoothing: float, log_totals: Array, d_loss: float,
    d_logits: Array,
) -> None:  # fmt: skip
    classes = logits.shape[1]
    for r in range(first, last):
        weight = d_loss if labels[r] >= 0 else 0.0
        for start in range(0, classes, LANES):
            j = min(start, classes - LANES)
            share = exp(load(logits, (r, j)) - log_totals[r])
            store(d_logits, (r, j), weight * (share - smoothing / classes))
        d_logits[r, max(labels[r], 0)] -= weight * (1 - smoothing)
