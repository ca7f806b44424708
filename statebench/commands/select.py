"""`statebench select DIR`: choose from the trials in DIR, and start the winners' runs."""

from statebench.commands.status import read_sweep
from statebench.sweeps.selection import choose


def main(arguments: list[str]) -> None:
    choose(read_sweep("select", arguments))
