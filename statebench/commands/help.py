"""What `--help` and `--cfg job` print."""

import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from statebench.config.composing import compose
from statebench.config.files import BUILT_IN, file_of, names_in
from statebench.config.grids import run_configs
from statebench.config.mixtures import TARGET_KEYS
from statebench.config.overrides import expand, key_of, only, path_value
from statebench.config.settings import UNTUNED, RunConfig
from statebench.config.summary import traced_settings
from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten, spell, to_data
from statebench.sweeps.settings import SweepConfig

_TRAINS = ("train", "check", "sweep")
_FLAGS = """\
config_dir=DIR   a folder of your own models, tasks, formats and experiments; also --config-dir DIR
--cfg job        print the settings that the command would use, and stop"""
_USAGE = {
    "task": "DIR INDEX",
    "resume": "RUN [key=value ...]\n\nThe keys are those that change nothing that is learned, such "
    "as device, threads, eval.* and train.log_every.",
}
_MEANINGS = {
    "task": "which programs a model meets",
    "scale": "how large the model is, and how it is trained",
    "experiment": "a grid of runs; results/experiment/ holds more, which are finished",
}
_MULTIRUN = "-m               take comma lists, and train the runs in turn"


def help_of(command: str, arguments: list[str]) -> str:
    if not (keys := _file_of(command, arguments)).is_file():
        return f"usage: statebench {command} {_USAGE.get(command, 'DIR')}"
    back_ends = [file for file in BUILT_IN.glob("lm/*.yaml") if f"lm={file.stem}" in arguments]
    own_keys = keys.read_text().removeprefix("# @package _global_\n").replace("  - /", "  - ")
    parts = [own_keys, *(f"lm:\n{textwrap.indent(f.read_text(), '  ')}" for f in back_ends)]
    if command in _TRAINS:
        folders = [BUILT_IN, *(Path(path_value(x) or "") for x in only(arguments, "config_dir"))]
        parts.append(textwrap.fill(f"model= {', '.join(names_in('model', folders))}", 100) + "\n")
        parts += [_described(group, folders) for group in _MEANINGS]
        own = only(arguments, *SweepConfig.__annotations__) if command == "sweep" else []
        config, *others = run_configs([each for each in arguments if each not in own])
        if command == "train":
            parts[0] = _with_values(parts[0], config)
        keys_of_model = flatten({"model": to_data(config.model)})
        title = (
            f"model={keys_of_model.pop('model.name')} has these keys; +KEY adds a mixer's others:"
        )
        parts.append("\n  ".join([title, *(f"{k}={x}" for k, x in keys_of_model.items())]) + "\n")
        parts.append(f"{traced_settings(config)}\n")
        if others:
            parts.append(f"The values are those of the first of {1 + len(others)} runs.\n")
    return "\n".join([*parts, _FLAGS, *([_MULTIRUN] if command == "train" else [])])


def _described(group: str, folders: list[Path]) -> str:
    """Each of the group's files, with its first line of comment."""
    lines = [f"{group}= {_MEANINGS[group]}"]
    for file in sorted(file for at in folders for file in at.glob(f"{group}/*.yaml")):
        comment = re.search(r"^# (?!@package)(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
        lines.append(f"{file.stem:<10} {comment[1] if comment else ''}")
    return "\n  ".join(lines) + "\n"


def _with_values(text: str, config: RunConfig) -> str:
    """train.yaml with its comments, and with the values that this run would have."""
    values = to_data(config)
    values["model"] |= {"tuning": UNTUNED not in config.variant}
    for source in config.sources:
        if source.startswith("model.match_parameters="):
            values["model"]["match_parameters"] = yaml.safe_load(source.partition("=")[2])
    chosen = {"model": config.model.name, "task": config.task.name, "format": config.format.name}
    values["defaults"] = chosen | {"scale": config.scale, "level": config.train_level}
    lines, section = [], values
    for line in text.splitlines():
        if heading := re.fullmatch(r"(\w+):", line):
            section = values[heading[1]]
        elif setting := re.fullmatch(r"( *(?:- )?)(\w+): [^#]*?( +#.*)?", line):
            indent, key, comment = setting.groups("")
            if key in (held := section if indent else values):
                start = f"{indent}{key}: {spell(held[key])}"
                line = (
                    f"{start:<{line.find('#') - 1}} {comment.strip()}".rstrip()
                    if comment
                    else start
                )
        lines.append(line)
    return "\n".join(lines) + "\n"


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
    return file_of("eval_lm" if is_lm else command)
