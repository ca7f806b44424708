"""`select=`: try values on a seed of their own and validation programs, then train the best.

The trials are an ordinary sweep inside the asked one. Nothing meets the test stream before the
choice is made.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from statebench.config.settings import RunConfig
from statebench.evaluation.store import kept_step
from statebench.evaluation.table import rows_of, write_csv
from statebench.reports.out_folder import check_out_folder
from statebench.reports.qualifiers import qualified
from statebench.reports.series import is_held_out, panel_of, settings_in
from statebench.reports.tables.terminal import columns
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, make_writable_folder, write_atomically
from statebench.runtime.schema import from_data, spell, to_data
from statebench.sweeps.collect import collect, results_of
from statebench.sweeps.launch import launch
from statebench.sweeps.manifest import TRIALS, Sweep
from statebench.sweeps.settings import SweepConfig
from statebench.sweeps.status import status_of
from statebench.training.trainer import Diverged

FORMAT_VERSION = 1
PLAN = "search.json"
CHOICES = "selection.csv"
#: What tells apart the tests of one trial at one length, beside its panel.
_DIALS = r"(?:filler|eval\.loops)=\S+"


@dataclass(frozen=True)
class Candidate:
    #: Its values of the selected keys, as overrides.
    values: str
    #: What is trained if it wins.
    runs: tuple[RunConfig, ...]


@dataclass(frozen=True)
class Search:
    config: SweepConfig
    #: One winner comes from each.
    contests: tuple[tuple[Candidate, ...], ...]

    def trial_of(self, candidate: Candidate) -> RunConfig:
        run, rule = candidate.runs[0], self.config.selection
        if any(each.seed == rule.seed for each in candidate.runs):
            raise UserError(f"seed {rule.seed} is the trials'; choose another selection.seed")
        tested = replace(run.eval, split="validation", lengths=rule.lengths or run.eval.lengths)
        return replace(run, seed=rule.seed, eval=tested, train=replace(run.train, evaluate=True))


class Outcome(NamedTuple):
    """Of a trial, in the order in which they count."""

    score: float
    variable: float
    learned: bool


def start_search(folder: Path, search: Search) -> None:
    trials = [search.trial_of(each) for contest in search.contests for each in contest]
    if search.config.dry_run:
        print("# the trials; the best of each model is then trained on the asked seeds")
    else:
        if not Sweep(folder).manifest_file.exists():
            check_out_folder(folder, runs=())
        if not Sweep(folder / TRIALS).manifest_file.exists():
            check_out_folder(folder / TRIALS, runs=())
        make_writable_folder(folder / TRIALS)
        plan = {"format_version": FORMAT_VERSION, **to_data(search)}
        write_atomically(folder / TRIALS / PLAN, json.dumps(plan))
    launch(folder / TRIALS, trials, search.config, then=choose, command="select")


def choose(trials: Sweep) -> None:
    """Once the trials have ended: record each winner, and start its runs."""
    search, lines = _read_search(trials.folder / PLAN), []
    with suppress(UserError):  # a failed trial is judged below
        collect(trials)
    rule, runs, searched = search.config.selection, list[RunConfig](), dict[str, str]()
    accounts = []
    for contest in search.contests:
        outcomes = _outcomes(trials, search, contest)
        first = contest[0].runs[0]
        if not outcomes:
            raise UserError(f"every trial of {first.model.name} on {first.level} diverged")
        winner = contest[max(outcomes, key=lambda place: outcomes[place])]
        runs += winner.runs
        account = _searched(search, contest, winner, sorted(outcomes.values(), reverse=True))
        searched |= dict.fromkeys((run.name for run in winner.runs), account)
        accounts.append(f"{first.model.name} on {first.level}: {account}")
        for place, each in enumerate(contest):
            scores = [round(x, 4) for x in outcomes[place][:2]] if place in outcomes else ["", ""]
            verdict = "chosen" if each is winner else "" if place in outcomes else "diverged"
            trial = search.trial_of(each).name
            lines.append([first.model.name, first.level, each.values, *scores, verdict, trial])
    header = [
        "model",
        "level",
        "tried",
        f"validation {rule.metric}",
        "tie-break",
        "outcome",
        "trial",
    ]
    write_csv(trials.folder.parent / CHOICES, header, lines)
    print(columns([line[:-1] for line in (header, *lines)]), *accounts, sep="\n", flush=True)
    launch(trials.folder.parent, runs, search.config, searched)


def _outcomes(trials: Sweep, search: Search, contest: Sequence[Candidate]) -> dict[int, Outcome]:
    """By place in `contest`. A trial that diverged has lost; any other failure stops the choice."""
    entries, metric = (
        {entry.name: entry for entry in trials.entries},
        search.config.selection.metric,
    )
    scores, learned = {}, {}
    for place, candidate in enumerate(contest):
        entry = entries[search.trial_of(candidate).name]
        status = status_of(trials, entry, {})
        if status.state == "finished":
            results = results_of(trials, entry, "finished")
            rows = qualified(rows_of(each for each in results if not kept_step(each.variant)))
            learned[place] = any(row.learned != "no" for row in rows)
            pooled = (row for row in rows if row.variables == "all" and row.value is not None)
            scores[place] = {
                (r.metric, r.length, panel_of(r), *re.findall(_DIALS, r.variant)): r.value or 0.0
                for r in pooled
                if not is_held_out(r)
            }
        elif Diverged.SIGN not in status.reason:
            raise UserError(
                f"nothing was chosen, because the trial {entry.name} is {status.state} (see "
                f"{trials.log_file(entry)}); repeat the sweep to go on"
            )
    # An attention budget may leave some candidates fewer lengths.
    shared = [
        cell for cell in next(iter(scores.values()), ()) if all(cell in s for s in scores.values())
    ]
    if scores and not any(cell[0] == metric for cell in shared):
        raise UserError(
            f"nothing was chosen: the trials in {trials.folder} share no {metric} score"
        )
    return {
        place: Outcome(
            fmean(own[cell] for cell in shared if cell[0] == metric),
            fmean(own[cell] for cell in shared if cell[0] == "variable"),
            learned[place],
        )
        for place, own in scores.items()
    }


def _searched(
    search: Search, contest: Sequence[Candidate], winner: Candidate, ranked: Sequence[Outcome]
) -> str:
    tried: dict[str, dict[str, None]] = {}
    for candidate in contest:
        for key, _, value in (each.partition("=") for each in settings_in(candidate.values)):
            tried.setdefault(key, {})[value] = None
    values = " ".join(f"{key}={','.join(own)}" for key, own in tried.items())
    rule = search.config.selection
    lengths = spell(search.trial_of(winner).eval.lengths)
    best, *others = ranked
    how = f"by validation {rule.metric}"
    if others and others[0] == best:
        how = f"as the first of a tie in validation {rule.metric} and variable"
    elif others and others[0].score == best.score:
        how = f"by validation variable, after a tie in {rule.metric},"
    account = f"{winner.values} of {values}, {how} at {lengths} on seed {rule.seed}"
    return account if any(each.learned for each in ranked) else f"{account}; no trial had learned"


def _read_search(path: Path) -> Search:
    try:
        data = json.loads(path.read_bytes())
        check_format_version(data.pop("format_version"), FORMAT_VERSION, path)
        return from_data(Search, data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"cannot read {path}: {error}; repeat the sweep") from None
