"""The recurrence, forward and backward in float32 on the CPU, beside two PyTorch versions."""

from collections.abc import Callable
from functools import partial

import torch
from fla.ops.gated_delta_rule.naive import naive_chunk_gated_delta_rule
from timing import median_seconds, option_parser, print_table, require_equal, start
from torch import Tensor
from transformers.models.qwen3_next.modeling_qwen3_next import torch_chunk_gated_delta_rule

from statebench.models.delta_rule import gated_delta_rule
from statebench.models.delta_rule.reference import l2_normalize

HEADS = 4
BATCH_BY_WIDTH = {16: 16, 32: 8, 64: 4, 128: 2}

Recurrence = Callable[..., tuple[Tensor, Tensor | None]]
OURS: dict[str, Recurrence] = {
    "cpu": partial(gated_delta_rule, backend="cpu"),
    "chunked": partial(gated_delta_rule, backend="chunked"),
}
PEERS: dict[str, Recurrence] = {
    "transformers": torch_chunk_gated_delta_rule,
    "flash-linear-attention": naive_chunk_gated_delta_rule,
}


def forward_and_backward(
    recurrence: Recurrence, inputs: list[Tensor], d_output: Tensor
) -> tuple[Tensor, ...]:
    q, k, v, g, beta = inputs
    output, _ = recurrence(q, k, v, g=g, beta=beta)
    return output, *torch.autograd.grad(output, inputs, d_output)


def measure(width: int, batch: int, length: int, rounds: int) -> dict[str, object]:
    torch.manual_seed(0)
    q, k, v, d_output = torch.randn(4, batch, length, HEADS, width)
    decay, beta = torch.rand(2, batch, length, HEADS)
    inputs = [
        x.requires_grad_() for x in (l2_normalize(q), l2_normalize(k), v, -0.1 * decay, 2 * beta)
    ]
    contenders = {
        name: partial(forward_and_backward, recurrence, inputs, d_output)
        for name, recurrence in (OURS | PEERS).items()
    }
    ours = contenders["cpu"]()
    for name, contender in contenders.items():
        require_equal(f"the results of cpu and {name}", ours, contender())

    seconds = median_seconds(contenders, rounds, warm_up=0)
    faster_peer = min(seconds[name] for name in PEERS)
    return {
        "head width": width,
        "batch": batch,
        **{f"{name}, ms": f"{1e3 * each:.1f}" for name, each in seconds.items()},
        "cpu against the faster peer": f"{faster_peer / seconds['cpu']:.1f}x",
    }


def main() -> None:
    options = option_parser(__doc__).parse_args()
    start(options.threads)
    length, rounds = (70, 1) if options.quick else (768, 7)
    print(f"{length} tokens, {HEADS} heads, forward and backward\n")
    print_table([measure(width, batch, length, rounds) for width, batch in BATCH_BY_WIDTH.items()])


if __name__ == "__main__":
    main()
