"""The largest value of each setting that sizes something. docs/files.md lists them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten

MOST_RUNS = 10_000
MOST_PARTS = 100
MOST_KEPT = 1_000
MOST_PARAMETERS = 20_000_000_000

#: By key, or by a pattern of keys.
LIMITS: dict[str, float] = {
    "model.width": 16_384,
    "model.layers": 1_024,
    "model.loops": 1_024,
    "model.feed_forward": 131_072,
    "model.mixers.*.heads": 1_024,
    "model.mixers.*width": 65_536,
    "model.mixers.*.conv_size": 1_024,
    "model.mixers.gdn.steps": 1_024,
    "model.mixers.*.matrices": 1_024,
    "train.steps": 1e9,
    "train.batch": 2**24,
    "train.window": 2**24,
    "train.micro_batch_tokens": 1e9,
    "train.validation_samples": 1e6,
    # Beyond these, the first update overflows float32.
    **dict.fromkeys(["train.lr", "train.weight_decay", "train.z_loss", "train.penalty"], 1e30),
    "train.gate_lr_factor": 1e6,
    "eval.samples": 1e6,
    "eval.segment_tokens": 1e9,
    "lm.max_tokens": 1e7,
    "lm.concurrency": 10_000,
    "concurrency": 10_000,
    "threads": 4_096,
    "samples": 1e8,
    "held_out": 1e6,
    "probes": 1e6,
    "trials": 1e8,
}


def check_limits(settings: Mapping[str, Any]) -> None:
    for key, value in flatten(settings).items():
        for pattern, limit in LIMITS.items():
            if fnmatchcase(key, pattern) and isinstance(value, int | float) and value > limit:
                raise UserError(f"{key} must be at most {spelled(limit)}, not {spelled(value)}")


def spelled(number: float) -> str:
    return f"{number:,.0f}" if number < 1e15 else f"{number:.3g}" if number < 1e308 else "that"
