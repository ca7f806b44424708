"""PD-SSM's recurrence, which never stores a token's N by N matrix. See `pd_ssm.plain_scan`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, as_rows, dense, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    Vector,
    add_to,
    exp,
    if_greater,
    load,
    store,
    swap_float_mode,
    total,
    zeros,
)

#: The tokens are cut into this many jobs, each with its own sum for the dictionary's gradient.
JOBS = 8


class PdScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, shares: Tensor, dictionary: Tensor, turn: Tensor, drive: Tensor, start: Tensor
    ) -> Tensor:
        dictionary, turn = dense(dictionary), dense(turn)
        rows = drive.new_empty(*drive.shape[:2], dictionary.shape[-1])
        _choose(len(as_rows(rows)), as_rows(shares), dictionary, as_rows(rows))
        states, turned = torch.cat([start[:, None], drive], dim=1), drive.new_empty(drive.shape)
        _advance(len(states), rows, turn, states, turned)
        ctx.save_for_backward(shares, dictionary, rows, turn, states, turned)
        return states[:, 1:].clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor, ...]:
        shares, dictionary, rows, turn, states, turned = ctx.saved_tensors
        d_states = torch.cat([torch.zeros_like(d_output[:, :1]), d_output], dim=1)
        d_turn = turn.new_empty(turn.shape)
        _retreat(len(states), rows, turn, states, d_states, d_turn)
        d_drive = d_states[:, 1:].contiguous()
        d_shares, parts = shares.new_zeros(shares.shape), shares.new_zeros(JOBS, *dictionary.shape)
        by_token = map(as_rows, (shares, turned, d_drive, d_shares))
        _soften(JOBS, dictionary, parts, *by_token)
        return d_shares, parts.sum(0), d_turn, d_drive, d_states[:, 0]


@inlined
def _mixed(shares: Array, dictionary: Array, t: int, i: int, j: int) -> Vector:
    entries = zeros()
    for m in range(len(dictionary)):
        entries += shares[t, m] * load(dictionary, (m, i, j))
    return entries


@Kernel
def _choose(first: int, last: int, shares: Array, dictionary: Array, rows: Array) -> None:
    width = rows.shape[1]
    for t in range(first, last):
        for j in range(0, width, LANES):
            best, row = _mixed(shares, dictionary, t, 0, j), zeros()
            for i in range(1, width):
                entries = _mixed(shares, dictionary, t, i, j)
                row = if_greater(entries, best, zeros() + i, row)
                best = if_greater(entries, best, entries, best)
            store(rows, (t, j), row)


@Kernel
def _advance(first: int, last: int, rows: Array, turn: Array, states: Array, turned: Array) -> None:
    """`states` arrives holding the start and the drives."""
    _, length, n = rows.shape
    for b in range(first, last):
        for t in range(length):
            for j in range(n):
                cos, sin = turn[b, t, j], turn[b, t, n + j]
                real, imaginary = states[b, t, j], states[b, t, n + j]
                turned[b, t, j] = cos * real - sin * imaginary
                turned[b, t, n + j] = sin * real + cos * imaginary
                i = int(rows[b, t, j])
                states[b, t + 1, i] += turned[b, t, j]
                states[b, t + 1, n + i] += turned[b, t, n + j]


@Kernel
def _retreat(
    first: int, last: int, rows: Array, turn: Array, states: Array, d_states: Array, d_turn: Array
) -> None:
    mode = swap_float_mode(np.uint32(FLUSH_DENORMALS))
    _, length, n = rows.shape
    for b in range(first, last):
        for t in range(length - 1, -1, -1):
            for j in range(n):
                i = int(rows[b, t, j])
                d_real, d_imaginary = d_states[b, t + 1, i], d_states[b, t + 1, n + i]
                cos, sin = turn[b, t, j], turn[b, t, n + j]
                real, imaginary = states[b, t, j], states[b, t, n + j]
                d_turn[b, t, j] = d_real * real + d_imaginary * imaginary
                d_turn[b, t, n + j] = d_imaginary * real - d_real * imaginary
                d_states[b, t, j] += d_real * cos + d_imaginary * sin
                d_states[b, t, n + j] += d_imaginary * cos - d_real * sin
    swap_float_mode(mode)


@Kernel
def _soften(
    first: int,
    last: int,
    dictionary: Array,
    parts: Array,
    shares: Array,
    turned: Array,
    d_drive: Array,
    d_shares: Array,
) -> None:
    """The gradients that P would have if its columns were softmaxes."""
    mode = swap_float_mode(np.uint32(FLUSH_DENORMALS))
    tokens, n = len(shares), dictionary.shape[1]
    soft, slope = np.empty((n, LANES), np.float32), np.empty((n, LANES), np.float32)
    for job in range(first, last):
        for t in range(tokens * job // JOBS, tokens * (job + 1) // JOBS):
            for j in range(0, n, LANES):
                best = zeros() - np.inf
                for i in range(n):
                    entries = _mixed(shares, dictionary, t, i, j)
                    best = if_greater(entries, best, entries, best)
                    store(soft, (i, 0), entries)
                real, imaginary = load(turned, (t, j)), load(turned, (t, n + j))
                mass, mean = zeros(), zeros()
                for i in range(n):
                    weight = exp(load(soft, (i, 0)) - best)
                    d_entry = d_drive[t, i] * real + d_drive[t, n + i] * imaginary
                    mass, mean = mass + weight, mean + weight * d_entry
                    store(soft, (i, 0), weight)
                    store(slope, (i, 0), d_entry)
                share = 1 / mass
                for i in range(n):
                    centred = load(slope, (i, 0)) - mean * share
                    store(slope, (i, 0), load(soft, (i, 0)) * share * centred)
                for m in range(len(dictionary)):
                    overlap, weight_of_matrix = zeros(), shares[t, m]
                    for i in range(n):
                        d_mix = load(slope, (i, 0))
                        overlap += d_mix * load(dictionary, (m, i, j))
                        add_to(parts, (job, m, i, j), weight_of_matrix * d_mix)
                    d_shares[t, m] += total(overlap)
    swap_float_mode(mode)
