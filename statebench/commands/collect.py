"""`statebench collect DIR`: write a sweep's table and figures from what its runs have stored."""

from statebench.commands.status import read_sweep
from statebench.sweeps.collect import collect


def main(arguments: list[str]) -> None:
    collect(read_sweep("collect", arguments))
