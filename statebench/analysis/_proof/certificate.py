"""What a proof covers, as a file."""

import dataclasses
import json
from pathlib import Path

from statebench import __version__
from statebench.analysis._proof.verdict import Proof
from statebench.config.settings import Target
from statebench.runs.weights import Run, checksum
from statebench.runtime.files import write_atomically
from statebench.runtime.schema import to_data

FORMAT_VERSION = 1


def write_certificate(path: Path, run: Run, target: Target, proof: Proof) -> None:
    certificate = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "weights_sha256": checksum(run.model.state_dict()),
        "claim": "Greedy decoding gives the right value of every register, on every program of "
        "any length that this task can draw at this level, written in this format.",
        "assumes": "Rounding moves a gate's or an address's logit, or an operand in steps, by less "
        "than decision_allowance, and the lead of one logit over another by less than "
        "margin_allowance. Sums of whole numbers below 2^24 are exact.",
        "does_not_cover": "The choice score, eval.precision, and filler that the task lacks.",
        "level": target.level,
        "task": to_data(target.task),
        "format": to_data(target.format),
        "model": to_data(run.config.model),
        **dataclasses.asdict(proof),
    }
    write_atomically(path, json.dumps(certificate, indent=1) + "\n")
