"""A whole training step of each model at `scale=tiny`, and of `gdn_neg` on one thread."""

from functools import partial

import torch
from timing import median_seconds, option_parser, print_table, start

from statebench.config.grids import run_config
from statebench.runs.weights import build_model
from statebench.runtime.world import World
from statebench.training.trainer import Trainer

MODELS = (
    *("gdn_neg", "kda_neg", "gdn2", "rwkv7", "mamba2", "pd_ssm", "lstm"),
    *("kda_signed", "mamba3", "m2rnn", "hybrid_window", "transformer_window"),
)


def trainer_of(model: str, length: int) -> Trainer:
    size = ["scale=tiny", "task=small"]
    if model == "lstm":  # its tuning enlarges it
        size.append("model.tuning=false")
    config = run_config([f"model={model}", f"train.lengths=[{length}]", "train.batch=512", *size])
    return Trainer(config, build_model(config.model, config.problem().vocabulary), World())


def step_on(threads: int, trainer: Trainer) -> None:
    torch.set_num_threads(threads)
    trainer.step()


def main() -> None:
    options = option_parser(__doc__).parse_args()
    start(options.threads)
    lengths, rounds = ([8], 1) if options.quick else ([8, 256], 30)
    threads = dict.fromkeys(MODELS, options.threads) | {"gdn_neg on one thread": 1}
    rows: dict[str, dict[str, object]] = {name: {"model": name} for name in threads}
    for length in lengths:
        steps = {
            name: partial(step_on, count, trainer_of(name.split()[0], length))
            for name, count in threads.items()
        }
        seconds = median_seconds(steps, rounds, warm_up=2)
        for name, row in rows.items():
            row[f"{length} assignments, ms"] = f"{1e3 * seconds[name]:.1f}"
            row[f"over gdn_neg's at {length}"] = f"{seconds[name] / seconds['gdn_neg']:.2f}"
    print_table(list(rows.values()))


if __name__ == "__main__":
    main()
