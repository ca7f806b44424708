"""`statebench check`: the check of a model's mixers that training begins with, alone."""

from statebench.config.grids import run_configs
from statebench.runs._model_checks import check_contracts, check_size
from statebench.runtime.world import choose_device


def main(arguments: list[str]) -> None:
    for config in run_configs(arguments):
        check_size(config.model, len(config.problem().vocabulary))
        check_contracts(config.model, choose_device(config.device))
        print(f"ok: {config.model.name} ({', '.join(dict.fromkeys(config.model.layout))})")
