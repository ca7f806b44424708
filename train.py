"""The same as `statebench train`. `python train.py --help` lists the keys."""

import sys

from statebench.commands.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
