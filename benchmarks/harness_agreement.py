"""Our log-likelihood of each option beside lm-evaluation-harness's, on the same exported rows.

Needs `pip install '.[hf]' lm-eval accelerate`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

#: Of a sum over some tens of tokens, in fp32.
TOLERANCE = 5e-3


def run(module: str, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, stdout=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--samples", type=int, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tasks, ours, theirs = (Path(name) / part for part in ("tasks", "ours", "theirs"))
        rows = ("length=16", f"samples={options.samples}")
        run("statebench", "export", "harness=true", f"out={tasks}", *rows)
        (data,) = tasks.glob("*.jsonl")
        model = ("lm=hf", f"lm.name={options.model}", "lm.chat=false", "lm.segment_tokens=64")
        run("statebench", "eval", *model, f"data={data}", f"run_dir={ours}", "device=cpu")
        run(
            *("lm_eval", "--model", "hf", "--device", "cpu", "--log_samples"),
            *("--model_args", f"pretrained={options.model},dtype=float32", "--tasks", "statebench"),
            *("--include_path", str(tasks), "--output_path", str(theirs)),
        )
        lines = (ours / "eval" / "predictions.jsonl").read_text().splitlines()
        actual = np.array([json.loads(line)["option_log_probabilities"] for line in lines])
        (log,) = theirs.rglob("samples_*.jsonl")
        samples = sorted(map(json.loads, log.read_text().splitlines()), key=lambda s: s["doc_id"])
        expected = np.array([[float(each[0]) for each in s["filtered_resps"]] for s in samples])

    difference = np.abs(actual - expected).max()
    print(
        f"lm-eval {version('lm-eval')}, {options.model}: {actual.size} log-likelihoods from "
        f"{expected.min():.1f} to {expected.max():.1f} differ by at most {difference:.1e}"
    )
    if not difference <= TOLERANCE:
        sys.exit(f"that is more than {TOLERANCE}")


if __name__ == "__main__":
    main()
