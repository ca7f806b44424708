"""The check that a mixer keeps the promises of `Mixer`, on which every score rests.

Shapes: B batch, T time, D width.
"""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from statebench.models.mixer import Mixer

ROWS = 3
#: Some are shorter than a convolution, and together they are longer than a chunk of 64.
SEGMENTS = (5, 1, 17, 2, 45)
#: Where the inputs of the test of causality start to differ.
CUTS = (1, 20, 67)
#: The relative error that rounding may cause. A GPU's matrix products may round to 10 bits.
TOLERANCE = {"cpu": 1e-3, "cuda": 2e-2}


class BrokenContract(Exception):
    """Names the property that fails, and its usual cause."""


def check_mixer(mixer: Mixer, width: int, device: torch.device | str = "cpu") -> None:
    """Raise `BrokenContract` at the first property that fails.

    This changes `mixer`, so give it a new one. It leaves every global random stream as it was.
    """
    with own_randomness(torch.device(device)):
        probe = _Probe(mixer, width, torch.device(device))
        for holds, failure in PROPERTIES.items():
            if not holds(probe):
                raise BrokenContract(failure)


@contextmanager
def own_randomness(device: torch.device) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


class _Probe:
    def __init__(self, mixer: Mixer, width: int, device: torch.device) -> None:
        self.mixer, self.device = mixer.to(device), device
        generator = torch.Generator().manual_seed(0)
        inputs = torch.randn(2, ROWS, sum(SEGMENTS), width, generator=generator)
        self.x, self.other = inputs.to(device)
        for weight in mixer.parameters():
            # A weight that starts at or near zero would hide whatever comes before it.
            if nn.parameter.is_lazy(weight) or not weight.numel():
                continue
            if (largest := float(weight.detach().abs().max())) == 0:
                weight.data.copy_(0.1 * torch.randn(weight.shape, generator=generator))
            elif largest < 0.01:
                weight.data.mul_(0.1 / largest)

    def modes(self) -> tuple[bool, ...]:
        """Evaluation, and training unless its noise cannot be made to repeat."""
        one, other = (self.output(self.x, training=True) for _ in range(2))
        return (False, True) if self.close(one, other) else (False,)

    def call(self, method: str, x: Tensor, *rest: Any, training: bool = False) -> Any:
        """With the same noise every time, and in training from the same running statistics."""
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        torch.default_generator.manual_seed(0)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(0)
        before = copy.deepcopy(self.mixer.state_dict()) if training else None
        # Inputs are copied, because a block never reads a mixer's input again.
        with torch.no_grad():
            result = getattr(self.mixer.train(training), method)(x.clone(), *rest)
        if before is not None:
            self.mixer.load_state_dict(before)
        return result

    def output(self, x: Tensor, state: Any = None, training: bool = False) -> Tensor:
        y: Tensor = self.call("__call__", x, state, training=training)[0]
        return y

    def state(self, x: Tensor, state: Any = None) -> Any:
        return self.call("__call__", x, state)[1]

    def close(self, actual: Tensor, expected: Tensor) -> bool:
        """At every token, so that one wrong token is not averaged away."""
        if actual.shape != expected.shape:
            return False
        scale = expected.float().norm(dim=-1).max()
        errors = (actual - expected).float().norm(dim=-1)
        return bool(errors.max() <= TOLERANCE[self.device.type] * scale)


def _returns_an_output_and_a_state(probe: _Probe) -> bool:
    result = probe.call("__call__", probe.x, None)
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    return is_pair and isinstance(result[0], Tensor) and result[0].shape == probe.x.shape


def _is_finite(probe: _Probe) -> bool:
    return bool(probe.output(probe.x).isfinite().all())


def _repeats(probe: _Probe) -> bool:
    first = probe.output(probe.x)
    probe.output(probe.other)
    return probe.close(probe.output(probe.x), first)


def _is_causal(probe: _Probe) -> bool:
    for training in probe.modes():
        expected = probe.output(probe.x, training=training)
        for cut in CUTS:
            changed = torch.cat([probe.x[:, :cut], probe.other[:, cut:]], dim=1)
            if not probe.close(
                probe.output(changed, training=training)[:, :cut], expected[:, :cut]
            ):
                return False
    return True


def _keeps_rows_apart(probe: _Probe) -> bool:
    for training in probe.modes():
        expected = probe.output(probe.x, training=training)
        for row in range(ROWS):
            changed = probe.other.clone()
            changed[row] = probe.x[row]
            if not probe.close(probe.output(changed, training=training)[row], expected[row]):
                return False
    return probe.close(probe.output(probe.x[1:2]), probe.output(probe.x)[1:2])


def _leaves_its_state(probe: _Probe) -> bool:
    start, rest = probe.x[:, :9], probe.x[:, 9:]
    expected, state = probe.output(rest, probe.state(start)), probe.state(start)
    for length in (1, 7):  # one token often takes a path of its own
        probe.output(probe.other[:, :length], state)
        probe.call("absorb", probe.other[:, :length], state)
    return probe.close(probe.output(rest, state), expected)


def _streams(probe: _Probe) -> bool:
    for sizes in (SEGMENTS, (1, 1, 1, 1, 66)):
        state, outputs = None, []
        for segment in probe.x.split(list(sizes), dim=1):
            y, state = probe.call("__call__", segment, state)
            outputs.append(y)
        if not probe.close(torch.cat(outputs, dim=1), probe.output(probe.x)):
            return False
    return True


def _absorbs(probe: _Probe) -> bool:
    state = probe.call("absorb", probe.x[:, 9:30], probe.call("absorb", probe.x[:, :9], None))
    return probe.close(probe.output(probe.x[:, 30:], state), probe.output(probe.x)[:, 30:])


def _picks(probe: _Probe) -> bool:
    whole, first = probe.output(probe.x), probe.x[:, :40]
    few, every = torch.tensor([39, 3, 100, 3]), torch.arange(ROWS * 40)
    for pick in (few.to(probe.device), every.to(probe.device)):
        y, state = probe.call("forward_at", first, None, pick)
        if not probe.close(y, whole[:, :40].flatten(0, 1)[pick]):
            return False
    return probe.close(probe.output(probe.x[:, 40:], state), whole[:, 40:])


def _has_finite_gradients(probe: _Probe) -> bool:
    mixer, on_gpu = probe.mixer.train(), probe.device.type == "cuda"
    weights = [weight for weight in mixer.parameters() if weight.requires_grad]
    for pick in (None, torch.arange(0, ROWS * sum(SEGMENTS), 7, device=probe.device)):
        x = probe.x.clone().requires_grad_()
        with torch.enable_grad(), torch.autocast("cuda", torch.bfloat16, on_gpu):
            y = (
                mixer(x.clone(), None) if pick is None else mixer.forward_at(x.clone(), None, pick)
            )[0]
            loss = y.sin().sum() + (0 if mixer.penalty is None else mixer.penalty.sum())
        if not loss.requires_grad:
            return False
        gradients = torch.autograd.grad(loss, [x, *weights], allow_unused=True)
        if weights and all(each is None for each in gradients[1:]):
            return False
        if not all(each is None or each.isfinite().all() for each in gradients):
            return False
    return True


PROPERTIES: dict[Callable[[_Probe], bool], str] = {
    _returns_an_output_and_a_state: (
        "`forward` must return (y, state), where y has the shape of x: [batch, time, width]"
    ),
    _is_finite: "its output is not finite. Look for a division by zero, or an overflow in exp",
    _repeats: (
        "the same input gives another output the second time. It may keep its state in an "
        "attribute, where it should return it"
    ),
    _is_causal: (
        "it is not causal: a later token changes an earlier output. Look for padding on the "
        "right, a missing mask, or a mean or norm over time, such as BatchNorm"
    ),
    _keeps_rows_apart: (
        "the sequences of a batch affect each other. Look for a mean over the batch, a reshape "
        "that mixes batch and time, or a missing batch_first=True"
    ),
    _leaves_its_state: (
        "it changes its state in place, so the options of a question would continue from one "
        "another. Return a new state in place of copy_, += or append"
    ),
    _streams: (
        "read in segments it differs from the whole, so it drops its state or a part of it, such "
        "as a convolution's last inputs or the position. Noise in evaluation does the same"
    ),
    _absorbs: "`absorb` gives another state than `forward`. It may ignore the state it is given",
    _picks: (
        "`forward_at` disagrees with `forward`. `pick` counts through [batch x time], in any order"
    ),
    _has_finite_gradients: (
        "its gradients are missing or not finite. Look for detach, or for sqrt, log or norm at 0"
    ),
}
