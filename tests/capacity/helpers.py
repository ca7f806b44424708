from dataclasses import replace

import numpy as np

from statebench.studies.capacity.plan import Plan
from statebench.studies.capacity.probes import Seeds, make_probes
from statebench.studies.capacity.scoring import score
from statebench.studies.capacity.simulation import REALISTIC, Responder
from statebench.studies.capacity.words import load_words

WORDS = load_words(None)
SMALL_PLAN = Plan(lengths=(40, 80, 160, 320), texts=(2,), distinct=(20, 40), rules=(1, 4, 10, 20))
#: The realistic laws, moved to where the small plan can see them.
SMALL_LAWS = replace(
    REALISTIC, reference=9, plateau_end=30, length_knee=60, density_loss=4, rank_amplitude=0.2
)
SMALL_RESPONDER = Responder(SMALL_LAWS, collapse_length=300)


def one_probe(length=100, distinct=20, rules=5, seeds=(0, 0, 0)):
    return make_probes(Plan((length,), (1,), (distinct,), (rules,)), WORDS, Seeds(*seeds))[0]


def simulate(responder=SMALL_RESPONDER, seed=0, plan=SMALL_PLAN):
    rng = np.random.default_rng(seed)
    probes = make_probes(plan, WORDS, Seeds(seed, seed, seed))
    return score(probes, [responder.reply(probe, rng) for probe in probes])
