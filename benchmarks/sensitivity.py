"""The median sensitivity of each level's training programs, to set beside the published ones.

python benchmarks/sensitivity.py
"""

from statistics import median

from statebench.config.grids import run_config
from statebench.tasks import make_example
from statebench.tasks.swaps import LEVELS

PROGRAMS_A_LENGTH = 1000


def main() -> None:
    for level in LEVELS:
        config = run_config(["task=paper", f"level={level}"])
        problem = config.problem()
        by_length = {
            length: [
                make_example(problem, seed=0, split="train", index=i, length=length).sensitivity
                or 0.0
                for i in range(PROGRAMS_A_LENGTH)
            ]
            for length in config.train.lengths
        }
        pooled = median(each for programs in by_length.values() for each in programs)
        apart = ", ".join(f"{median(each):.2f} at {length}" for length, each in by_length.items())
        print(f"{level:<10} {pooled:.2f}   ({apart})")


if __name__ == "__main__":
    main()
