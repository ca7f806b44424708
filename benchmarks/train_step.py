"""A whole training step of `gdn_neg` at `scale=tiny`: data, forward, backward and optimiser.

The peer is the same network built on transformers' Qwen3-Next layer, under the same trainer.
"""

import torch
from peer_network import peer_of
from timing import median_seconds, option_parser, print_table, require_equal, start
from torch.utils.flop_counter import FlopCounterMode

from statebench.config.grids import run_config
from statebench.runs.weights import build_model
from statebench.runtime.world import World
from statebench.training.trainer import Trainer

SQUARE = 1024  # the side of the matrices that measure this machine's rate
PROFILED_STEPS = 10


def trainers(length: int) -> tuple[Trainer, Trainer]:
    """Ours and the peer's, from the same weights, on the same programs of one length."""
    config = run_config(["model=gdn_neg", "scale=tiny", "task=small", f"train.lengths=[{length}]"])
    model = build_model(config.model, config.problem().vocabulary)
    return Trainer(config, model, World()), Trainer(config, peer_of(model), World())


def measure(length: int, rounds: int) -> dict[str, object]:
    ours, peer = trainers(length)
    with FlopCounterMode(display=False) as counter:  # it sees matrix products, not our kernels
        first = ours.step()
    actual, expected = (
        torch.tensor([[step.loss], [step.grad_norm]]).unbind() for step in (first, peer.step())
    )
    require_equal("the first step's losses or gradient norms", actual, expected)
    tokens = ours.progress.tokens

    square = torch.randn(SQUARE, SQUARE)
    contenders = {"ours": ours.step, "peer": peer.step, "product": lambda: square @ square}
    seconds = median_seconds(contenders, rounds)
    rate, machine_rate = (
        counter.get_total_flops() / seconds["ours"],
        2 * SQUARE**3 / seconds["product"],
    )
    return {
        "assignments": length,
        "tokens a step": tokens,
        "ours, ms": f"{1e3 * seconds['ours']:.1f}",
        "peer, ms": f"{1e3 * seconds['peer']:.1f}",
        "speed-up": f"{seconds['peer'] / seconds['ours']:.1f}x",
        "matrix products, GFLOP/s": f"{rate / 1e9:.0f}",
        "share of the machine's rate": f"{rate / machine_rate:.0%} of {machine_rate / 1e9:.0f}",
    }


def print_profile(length: int) -> None:
    ours, _ = trainers(length)
    ours.step()
    with torch.profiler.profile() as profile:
        for _ in range(PROFILED_STEPS):
            ours.step()
    microseconds = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    largest = sorted(microseconds.items(), key=lambda item: -item[1])[:15]
    whole = sum(microseconds.values())
    print(f"Profile at {length} assignments\n")
    print_table(
        [
            {
                "operation": name,
                "ms a step": f"{spent / 1e3 / PROFILED_STEPS:.2f}",
                "share": f"{spent / whole:.0%}",
            }
            for name, spent in largest
        ]
    )


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--profile", action="store_true", help="also list the costliest operations")
    options = parser.parse_args()
    start(options.threads)
    lengths, rounds = ([8], 1) if options.quick else ([8, 64, 256], 30)
    print_table([measure(length, rounds) for length in lengths])
    if options.profile:
        print_profile(lengths[-1])


if __name__ == "__main__":
    main()
