import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gpu.py"


def checklist(*arguments):
    command = [sys.executable, SCRIPT, "--quick", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_every_section_runs_on_the_cpu_and_only_once(tmp_path):
    assert "train.schedule=mixed | cpu |" in checklist("speed", "--out", tmp_path)
    assert "## speed" not in checklist("--out", tmp_path)
    results = {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    sections = {"parity", "main_job", "published", "speed", "precision", "small", "dplr", "tuning"}
    assert set(results) == sections
    assert all(result["status"] == "ok" and result["rows"] for result in results.values())
    assert results["precision"]["rows"][0]["exact, fp32"] == 1
