import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gpu.py"


def test_the_quick_mode_runs_every_section_on_the_cpu():
    command = [sys.executable, SCRIPT, "--quick"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("## ") == 5
    assert "| tiny | cpu |" in done.stdout
    assert "exact, bf16" in done.stdout
