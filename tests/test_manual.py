"""Every command and Python example of the manual, shortened. tests/wheel.sh runs the tutorial."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from statebench.commands.cli import main
from statebench.config.overrides import key_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCORING = ["eval.lengths=[8,16]", "eval.samples=2", "plot.slices=false"]
TRAINING = ["train.steps=2", "train.validation_samples=0", "train.check_mixers=false", *SCORING]
SHORTER = {
    "train": TRAINING,
    "sweep": [*TRAINING, "seed=0", "concurrency=1"],
    "eval": SCORING,
    "audit": ["samples=2"],
    "export": ["samples=2"],
    "inspect": ["length=16", "samples=1", "probes=2"],
    "positions": ["length=16", "samples=1", "probes=2"],
    "probe": ["length=16", "samples=4", "held_out=2"],
    "prove": ["search=1000"],
    "two_cycle": ["trials=100"],
}


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[0] == "make":
        assert (
            subprocess.run([*words, "--dry-run", "-C", ROOT], capture_output=True).returncode == 0
        )
    elif words[0] == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert set(re.findall(r"\w+", words[-1])) <= extras["optional-dependencies"].keys()
    elif words[1].startswith("benchmarks/"):
        subprocess.run([sys.executable, ROOT / words[1], *words[2:], "--out", "."], check=True)
    else:
        command, *typed = words[words.index("train.py") if words[0] == "torchrun" else 1 :]
        command = command.removesuffix(".py")
        if re.search(r"torchrun|launcher=slurm|lm=hf lm", line):  # a cluster, or a download
            extra = ["--cfg", "job"]
        elif command == "sweep" and "experiment=" in line:
            extra = ["seed=0", "dry_run=true"]
        else:
            extra = [] if re.search(r"data=|lm=", line) else SHORTER.get(command, [])
        kept = [each for each in typed if key_of(each) not in map(key_of, extra)]
        # Two steps teach nothing that could be proved.
        assert main([command, *kept, *extra]) == (1 if command == "prove" else 0), line


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem != "tutorial"], ids=lambda page: page.stem
)
def test_the_examples_run(page, tmp_path, monkeypatch, figures):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    scope = {}
    blocks = re.findall(r"(?:In `(\S+)`:\n\n)?```(\w+)\n(.*?)```", page.read_text(), re.S)
    for name, language, text in blocks:
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        elif language == "python":
            exec(text, scope)
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                run_command(line)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
