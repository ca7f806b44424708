"""The name and the variant of every built-in run, so that no default changes unnoticed.

python -m tests.config.snapshot          prints them all, to compare two checkouts with diff
python -m tests.config.snapshot write    accepts them, as one digest a line of snapshot.txt
"""

import sys
from pathlib import Path

from statebench.config.files import BUILT_IN, FINISHED, names_in
from statebench.config.grids import run_configs
from statebench.runtime.schema import digest

FILE = Path(__file__).with_name("snapshot.txt")
#: Their runs are named after the weights that they start from.
NEED_PARENTS = {"longer", "published_windows"}
TESTS = (
    ["task=small,paper,strict,growing", "level=r_trivial,aperiodic,soluble,general"],
    ["task=group"],
)


def commands():
    groups = ("scale", "model", "experiment")
    scales, models, experiments = (names_in(group, [BUILT_IN, FINISHED]) for group in groups)
    sized = [f"scale={scale} model={model}" for scale in scales for model in models]
    return sized + [f"experiment={name}" for name in experiments if name not in NEED_PARENTS]


def runs_of(command):
    tests = [[]] if command.startswith("experiment=") else TESTS
    configs = [config for test in tests for config in run_configs([*command.split(), *test])]
    return [" ".join([config.task.name, config.name, *config.variant]) for config in configs]


if __name__ == "__main__":
    if sys.argv[1:] == ["write"]:
        FILE.write_text("".join(f"{digest(runs_of(each))} {each}\n" for each in commands()))
    else:
        for command in commands():
            print(*(f"{command}: {run}" for run in runs_of(command)), sep="\n", flush=True)
