"""`statebench construct`: a run folder with weights set by formula, for the ordinary evaluator."""

import dataclasses

from statebench.commands.common import of_statebench
from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.config.overrides import only
from statebench.runs.folder import RunFolder
from statebench.runs.provenance import claim_run
from statebench.runs.weights import save_tensors
from statebench.runtime.files import locked, make_writable_folder
from statebench.studies.constructions import construct


def main(arguments: list[str]) -> None:
    task = only(arguments, "task", "config_dir")
    settings = compose("construct", [argument for argument in arguments if argument not in task])
    config = run_config(["scale=tiny", "task=small", f"level={settings['level']}", *task])
    problem = of_statebench(config.problem())
    model = construct(problem)
    config = dataclasses.replace(
        config,
        model=model.config,
        constructed=True,
        variant=("constructed=true", *config.variant),
        run_dir=settings["out"] or f"runs/constructed-{config.level}-{config.task.name}",
    )
    folder = RunFolder(config.folder)
    folder.check_holds_only(config)
    make_writable_folder(folder.path)
    with locked(folder.path):
        claim_run(folder, config, {"device": "cpu", "backend": "none"})
        save_tensors(folder.weights_file, model.state_dict())
    print(f"constructed, not trained: {folder.path}")
