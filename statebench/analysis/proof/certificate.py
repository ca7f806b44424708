"""What a proof covers, as a file."""

import dataclasses
import json

from statebench import __version__
from statebench.analysis.proof.verdict import Proof
from statebench.config.settings import Target
from statebench.runs.weights import Run, checksum
from statebench.runtime.schema import to_data

FORMAT_VERSION = 1


def certificate_text(run: Run, target: Target, proof: Proof) -> str:
    certificate = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "weights_sha256": checksum(run.model.state_dict()),
        "claim": "Greedy decoding gives the right value of every register, on every program of "
        "any length that this task can draw at this level, written in this format.",
        "assumes": "Arithmetic is float32 or better, with sums in any order.",
        "does_not_cover": "The choice score, eval.precision, and filler that the task lacks.",
        "level": target.level,
        "task": to_data(target.task),
        "format": to_data(target.format),
        "model": to_data(run.config.model),
        **dataclasses.asdict(proof),
    }
    return json.dumps(certificate, indent=1) + "\n"
