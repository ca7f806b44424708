"""How often do the intervals of `statebench capacity` hold a simulated responder's true values?

python benchmarks/capacity_coverage.py --repeats 100 [--mix-ups 0.1] [--out table.csv]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from tqdm import trange

from statebench.config.composing import compose
from statebench.runtime.schema import from_data
from statebench.studies.capacity.collapse import fit_collapse
from statebench.studies.capacity.estimate import Estimate, NoFit
from statebench.studies.capacity.fit import fit_laws
from statebench.studies.capacity.laws import CAPACITIES
from statebench.studies.capacity.passport import capacities, parameters
from statebench.studies.capacity.plan import Plan
from statebench.studies.capacity.probes import Seeds, make_probes
from statebench.studies.capacity.scoring import score
from statebench.studies.capacity.simulation import Responder
from statebench.studies.capacity.words import load_words

FORMAT_VERSION = 1
QUALITY = 0.95


def measure(responder: Responder, plan: Plan, seed: int) -> dict[str, Estimate]:
    """One whole measurement, with texts of its own. It is empty if a fit is refused."""
    rng = np.random.default_rng(seed)
    probes = make_probes(plan, load_words(None), Seeds(seed, seed, seed))
    scores = score(probes, [responder.reply(probe, rng) for probe in probes])
    trials = scores.fitted_trials()
    try:
        fit, collapse = fit_laws(trials), fit_collapse(scores.requests)
    except NoFit:
        return {}
    collapse_law = {"collapse_slope": collapse.slope, "collapse_length": collapse.half_length}
    return capacities(fit, trials, QUALITY) | parameters(fit, trials) | collapse_law


def coverage(responder: Responder, runs: list[dict[str, Estimate]]) -> Iterator[dict[str, object]]:
    """A run that gives no interval counts as a miss."""
    truths = {name: solve(responder.laws, logit(QUALITY)) for name, solve in CAPACITIES.items()}
    truths |= vars(responder.laws)
    truths |= {name: getattr(responder, name) for name in ("collapse_slope", "collapse_length")}
    for name, truth in truths.items():
        found = pd.DataFrame([run.get(name, Estimate()) for run in runs])
        yield {
            "format_version": FORMAT_VERSION,
            "quantity": name,
            "truth": truth,
            **found[["value", "ci_low", "ci_high"]].median().add_prefix("median_"),
            "covered": ((found.ci_low <= truth) & (truth <= found.ci_high)).sum(),
            "withheld": found.value.isna().sum(),
            "repeats": len(runs),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--mix-ups", type=float, default=0, help="see Responder.mix_ups")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    responder = Responder(mix_ups=options.mix_ups)
    plan = from_data(Plan, compose("capacity", ["plan=standard"])["plan"])
    runs = [measure(responder, plan, seed) for seed in trange(options.repeats, disable=None)]
    table = pd.DataFrame(coverage(responder, runs)).round(4)
    print(table.to_string(index=False))
    if options.out:
        table.to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
