"""The package reaches models/, configs/ and the rest through links. pyproject.toml has all else.

pip unpacks a link in a ZIP of the repository as a file that holds its target. This mends those.
"""

from pathlib import Path

from setuptools import setup

PACKAGE = Path("statebench")
LINKS = [PACKAGE / "models", PACKAGE / "configs", PACKAGE / "slurm", PACKAGE / "studies/experiment"]

for path in (*LINKS, *PACKAGE.glob("reports/baselines/*.csv")):
    if path.is_file() and (target := path.read_text(encoding="utf-8")).startswith("../"):
        path.unlink()
        path.symlink_to(target)

setup()
