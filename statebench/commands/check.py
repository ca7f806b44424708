"""`statebench check`: test that a model can be trained, saved and scored rightly."""

from statebench.config.grids import run_configs
from statebench.runtime.devices import choose_device
from statebench.training.model_checks import check_contracts, check_size
from statebench.training.rehearsal import rehearse


def main(arguments: list[str]) -> None:
    for config in run_configs(arguments):
        check_size(config.model, len(config.problem().vocabulary))
        device = choose_device(config.device)
        check_contracts(config.model, device)
        rehearse(config, device, bf16=config.train.bf16)
        print(f"ok: {config.model.name} ({', '.join(dict.fromkeys(config.model.layout))})")
