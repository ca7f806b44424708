"""Scoring long programs with `gdn_neg` at `scale=tiny`: against a peer, and ten times longer.

The peer is the same network built on transformers' Qwen3-Next layer, under the same scorer. The
times include generating the programs. The weights are untrained, which does not change the work.
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch
from timing import median_seconds, option_parser, print_table, require_equal, start

from statebench.config.grids import run_config
from statebench.config.settings import RunConfig
from statebench.evaluation.cells import generate
from statebench.evaluation.scorer import predict
from statebench.models.backbone import Backbone
from statebench.runs.weights import build_model

PROGRAMS = 2


def untrained() -> tuple[RunConfig, Backbone]:
    config = run_config(["model=gdn_neg", "scale=tiny", "task=small"])
    return config, build_model(config.model, config.problem().vocabulary)


def score(config: RunConfig, model: Backbone, length: int) -> None:
    problem = config.problem()
    examples = generate(problem, 0, "test", length, range(PROGRAMS))
    list(predict(model, problem.vocabulary, examples, config.eval.segment_tokens))


@torch.no_grad()
def logits_after_streaming(config: RunConfig, model: Backbone, length: int) -> list[torch.Tensor]:
    (example,) = generate(config.problem(), 0, "test", length, range(1))
    state = None
    for segment in (
        torch.as_tensor(example.prompt)[None].long().split(config.eval.segment_tokens, 1)
    ):
        state = model.absorb(segment, state)
    return [model(torch.as_tensor(example.answer)[None].long(), state)[0]]


def against_peer(length: int, rounds: int) -> dict[str, object]:
    from peer_network import peer_of  # here, so that transformers stays out of the memory figures

    config, model = untrained()
    models = {"ours": model, "peer": peer_of(model)}
    actual, expected = (logits_after_streaming(config, each, length) for each in models.values())
    require_equal("the logits after a whole program", actual, expected, tolerance=1e-3)
    contenders = {name: partial(score, config, each, length) for name, each in models.items()}
    seconds = median_seconds(contenders, rounds, warm_up=0)
    return {
        "assignments": f"{length:,}",
        **{f"{name}, s a program": f"{each / PROGRAMS:.2f}" for name, each in seconds.items()},
        "speed-up": f"{seconds['peer'] / seconds['ours']:.1f}x",
    }


def against_length(lengths: list[int], rounds: int) -> list[dict[str, object]]:
    config, model = untrained()
    contenders = {str(length): partial(score, config, model, length) for length in lengths}
    seconds = list(median_seconds(contenders, rounds, warm_up=0).values())
    # A process remembers its peak, so each length gets a new one.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes:
        peaks = list(processes.map(partial(peak_bytes, torch.get_num_threads()), lengths))
    return [
        {
            "assignments": f"{length:,}",
            "s a program": f"{spent / PROGRAMS:.2f}",
            "time ratio": f"{spent / seconds[0]:.2f}",
            "peak memory, MB": f"{peak / 1e6:.0f}",
            "memory ratio": f"{peak / peaks[0]:.2f}",
        }
        for length, spent, peak in zip(lengths, seconds, peaks, strict=True)
    ]


def peak_bytes(threads: int, length: int) -> int:
    """This process's largest resident size, after scoring."""
    torch.set_num_threads(threads)
    score(*untrained(), length)
    if sys.platform == "linux":  # where getrusage would also count the parent's peak
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    else:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    options = option_parser(__doc__).parse_args()
    start(options.threads)
    length, rounds = (640, 1) if options.quick else (64_000, 3)
    score(*untrained(), 8)  # compile the kernels, or load them
    print_table([against_peer(length, rounds)])
    print_table(against_length([length, 10 * length], rounds))


if __name__ == "__main__":
    main()
