"""What `--help` and `--cfg job` print."""

import textwrap
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from statebench.config._overrides import expand, key_of, only, path_value
from statebench.config.composing import compose
from statebench.config.grids import TARGET_KEYS, run_configs
from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten, to_data
from statebench.sweeps.settings import SweepConfig

_CONFIGS = Path(str(resources.files("statebench.configs")))
_TRAINS = ("train", "check", "sweep")
_FLAGS = """\
config_dir=DIR   a folder of your own models, tasks, formats and experiments; also --config-dir DIR
--cfg job        print the settings that the command would use, and stop"""
_MULTIRUN = "-m               take comma lists, and train the runs in turn"


def help_of(command: str, arguments: list[str]) -> str:
    if not (keys := _file_of(command, arguments)).is_file():
        return f"usage: statebench {command} DIR{' INDEX' if command == 'task' else ''}"
    back_ends = [file for file in _CONFIGS.glob("lm/*.yaml") if f"lm={file.stem}" in arguments]
    parts = [keys.read_text(), *(f"lm:\n{textwrap.indent(f.read_text(), '  ')}" for f in back_ends)]
    if command in _TRAINS:
        theirs = [Path(path_value(each) or "") for each in only(arguments, "config_dir")]
        for group in ("model", "task", "experiment"):
            names = {file.stem for at in (_CONFIGS, *theirs) for file in at.glob(f"{group}/*.yaml")}
            parts.append(textwrap.fill(f"{group}= {', '.join(sorted(names))}", 100) + "\n")
        for config in run_configs(only(arguments, "scale", "model", "level", "task", "config_dir")):
            own = flatten({"model": to_data(config.model)})
            title = f"model={own.pop('model.name')} has these keys; +KEY adds a mixer's others:\n"
            parts.append(title + "".join(f"  {key}={value}\n" for key, value in own.items()))
    return "\n".join([*parts, _FLAGS, *[_MULTIRUN] * (command == "train")])


def settings_of(command: str, arguments: list[str]) -> str:
    """One YAML document for each run or combination."""
    if not (keys := _file_of(command, arguments)).is_file():
        raise UserError(f"statebench {command} has no settings to print")
    documents: list[Any] = []
    if command == "sweep":
        documents.append(compose("sweep", own := only(arguments, *SweepConfig.__annotations__)))
        arguments = [each for each in arguments if each not in own]
    if command in _TRAINS:
        documents += to_data(run_configs(arguments))
    else:
        # These change a run's own task, or the default one, and no key of the command's file.
        apart = {"eval": TARGET_KEYS, "construct": ("task",)}.get(command, ())
        for point in expand(arguments):
            tested = {key_of(each): each.partition("=")[2] for each in only(point, *apart)}
            rest = [each for each in point if key_of(each) not in tested]
            documents.append(compose(keys.stem, rest) | tested)
    return yaml.safe_dump_all(documents, sort_keys=False, default_flow_style=None).rstrip()


def _file_of(command: str, arguments: list[str]) -> Path:
    is_lm = command == "eval" and only(arguments, "lm")
    return _CONFIGS / f"{'eval_lm' if is_lm else command}.yaml"
