"""The same as `statebench eval`. `python eval.py --help` lists the keys."""

import sys

from statebench.commands.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
