"""The files of one measurement."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from statebench.reports.figures.page import save_figure
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import differences, to_data
from statebench.studies.capacity.figure import draw_passport
from statebench.studies.capacity.laws import Laws
from statebench.studies.capacity.passport import CAVEAT, Passport
from statebench.studies.capacity.scoring import Scores

FORMAT_VERSION = 1
REPLIES, PASSPORT = "replies.jsonl", "passport.json"
RESULTS = (PASSPORT, "passport.png", "passport.pdf", "trials.csv", "requests.csv")
REMEDY = "choose another out, or set overwrite=true, which keeps the stored replies"


def check_folder(out: Path, settings: dict[str, Any]) -> None:
    """Results may be replaced only by those of the same settings."""
    if not (found := [name for name in RESULTS if (out / name).exists()]):
        return
    try:
        stored = json.loads((out / PASSPORT).read_text())
        check_format_version(stored["format_version"], FORMAT_VERSION, out / PASSPORT)
        changed = differences(stored["settings"], settings)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{out} holds {found[0]} but no readable passport; {REMEDY}") from None
    if changed:
        raise UserError(f"{out} holds the results of {' '.join(changed)}; {REMEDY}")


def write_results(
    out: Path, settings: dict[str, Any], scores: Scores, passport: Passport, laws: Laws | None
) -> None:
    # The passport goes first, so that a folder left half written is still known as ours.
    record = {"format_version": FORMAT_VERSION, "caveat": CAVEAT, "settings": settings}
    write_atomically(out / PASSPORT, json.dumps(record | to_data(passport), indent=1) + "\n")
    _write_table(out / "requests.csv", scores.requests)
    _write_table(out / "trials.csv", scores.trials)
    save_figure(draw_passport(settings["lm"]["name"], passport, laws, scores), out / "passport")


def _write_table(path: Path, table: pd.DataFrame) -> None:
    """No cell needs escaping: a word of a user or a model is only letters, so never a formula."""
    versioned = table.assign(format_version=FORMAT_VERSION)[["format_version", *table.columns]]
    write_atomically(path, versioned.to_csv(index=False, lineterminator="\n"))
