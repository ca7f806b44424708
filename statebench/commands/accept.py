"""`statebench accept`: declare that edits to some runs' code or config.yaml change no result."""

from statebench.config.composing import compose
from statebench.runs.folder import find_runs
from statebench.runs.provenance import accept
from statebench.runtime.files import locked


def main(arguments: list[str]) -> None:
    folders = find_runs(compose("accept", arguments)["run"])
    for folder in folders:
        folder.read()  # all are runs, before any is changed
    for folder in folders:
        with locked(folder.path):
            print(f"{'accepted' if accept(folder) else 'unchanged'}: {folder.path}")
