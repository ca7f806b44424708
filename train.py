"""The same as `statebench train`. `python train.py --help` lists the keys.

A first run, which takes seconds:    python train.py train.steps=20 'eval.lengths=[8,16]'

To see what it does, read configs/train.yaml, statebench/training/run.py and trainer.py beside it.
"""

import sys

from statebench.commands.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
