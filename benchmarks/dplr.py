"""The diagonal-plus-rank-one rule, forward and backward in float32 on the CPU.

Its peers are flash-linear-attention's two PyTorch versions. Our gated delta rule, which does less,
runs beside them at the same sizes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from fla.ops.generalized_delta_rule.dplr.naive import dplr_chunkwise, dplr_recurrence
from recurrence import BATCH_BY_WIDTH, HEADS
from timing import median_seconds, option_parser, print_table, require_equal, start
from torch import Tensor

from statebench.models.delta_rule import gated_delta_rule
from statebench.models.dplr import dplr_delta_rule
from statebench.models.dplr.parity import draw_inputs

PEERS = {"its loop": dplr_recurrence, "its chunks": dplr_chunkwise}


def forward_and_backward(
    rule: Callable[..., Any], inputs: list[Tensor], d_output: Tensor
) -> tuple[Tensor, ...]:
    output = rule(*inputs)[0]
    return output, *torch.autograd.grad(output, inputs, d_output)


def heads_first(tensors: list[Tensor] | tuple[Tensor, ...]) -> list[Tensor]:
    return [x.detach().transpose(1, 2).contiguous().requires_grad_() for x in tensors]


def measure(width: int, batch: int, length: int, rounds: int) -> dict[str, object]:
    *inputs, _ = draw_inputs((batch, length, HEADS, width, width), "cpu", torch.float32).values()
    q, _, v, a, _, gk = inputs
    gated = [q, a, v, gk[..., 0].clone(), 2 * torch.rand(q.shape[:3])]
    for x in (*inputs, *gated):
        x.requires_grad_()
    d_output = torch.randn_like(v)
    *theirs, their_d_output = heads_first([*inputs, d_output])
    contenders = {
        "ours": partial(forward_and_backward, dplr_delta_rule, inputs, d_output),
        "gated delta rule": partial(forward_and_backward, gated_delta_rule, gated, d_output),
    } | {
        name: partial(forward_and_backward, peer, theirs, their_d_output)
        for name, peer in PEERS.items()
    }
    ours = heads_first(contenders["ours"]())
    contenders["gated delta rule"]()
    for name in PEERS:
        require_equal(f"our results and those of {name}", ours, contenders[name]())

    # The peers return so much memory to the system that the next call is mostly page faults.
    seconds = median_seconds(contenders, rounds, warm_up=0, untimed_calls=1)
    return {
        "head width": width,
        "batch": batch,
        **{f"{name}, ms": f"{1e3 * each:.1f}" for name, each in seconds.items()},
        "against the faster peer": f"{min(seconds[name] for name in PEERS) / seconds['ours']:.0f}x",
        "time, over the gated rule's": f"{seconds['ours'] / seconds['gated delta rule']:.2f}",
    }


def main() -> None:
    options = option_parser(__doc__).parse_args()
    start(options.threads)
    length, rounds = (32, 1) if options.quick else (768, 5)
    print(f"{length} tokens, {HEADS} heads, forward and backward\n")
    print_table([measure(width, batch, length, rounds) for width, batch in BATCH_BY_WIDTH.items()])


if __name__ == "__main__":
    main()
