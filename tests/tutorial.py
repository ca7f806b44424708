"""Runs the commands of docs/tutorial.md in the current folder, shortened. tests/wheel.sh calls it.

`--whole` runs them as they stand.
"""

import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
SHORTER = {
    "statebench sweep": "statebench sweep train.steps=4 eval.samples=2 'eval.lengths=[16,256]'",
    "[16,64,256,1024]": "[16]",
    "seed=0,1,2": "seed=0",
    "length=4096 samples=16": "length=64 samples=2",
}

if __name__ == "__main__":
    for name, text in re.findall(r"In `(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.S):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S))
    for whole, short in () if "--whole" in sys.argv else SHORTER.items():
        assert whole in script, whole
        script = script.replace(whole, short)
    subprocess.run(["bash", "-ec", script], check=True)
    table = Path("table.tex").read_text()
    assert all(name in table for name in ("Two keys (ours)", "rwkv7", "Searched for Two keys")), (
        table
    )
    assert b"/FontFile2" in Path("figure.pdf").read_bytes()
