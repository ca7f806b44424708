import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench.lm.backend import Reply
from statebench.studies.capacity.plan import Load
from statebench.studies.capacity.probes import Probe, lines_of
from statebench.studies.capacity.scoring import score
from tests.capacity.helpers import one_probe

PROBE = one_probe(rules=20)  # every word is a trial
RIGHT = PROBE.reference().splitlines()
SOURCE = [" ".join(line) for line in lines_of(PROBE.text)]


def scored(lines, ending="complete", probe=PROBE):
    """The request's status, and the positions of each kind of failure."""
    scores = score([probe], [Reply(ending, "\n".join(lines))])
    failures = scores.trials[scores.trials.outcome != "correct"]
    return scores.requests.status[0], failures.groupby("outcome").position.agg(list).to_dict()


def span(first, last=100):
    return list(range(first, last + 1))


def test_a_worked_example():
    text = ["cup", "tree", "lake", "dog", "sun", "box", "hat", "pen", "egg", "map"]
    probe = Probe(Load(20, 10, 2), text + text[::-1], {"lake": "stone", "cup": "fox"})
    reply = "fox tree lake dog sun box hat pen egg map\nmap egg pen hat box sun dog stone tree"
    trials = score([probe], [Reply("complete", reply)]).trials
    assert trials.values.tolist() == [
        [0, 20, 1, 0.2, 2, 2, "fox", "fox", "correct"],
        [0, 20, 3, 0.2, 2, 1, "stone", "lake", "wrong_word"],
        [0, 20, 18, 0.2, 2, 1, "stone", "stone", "correct"],
        [0, 20, 20, 0.2, 2, 2, "fox", "", "damaged_line"],
    ]


@pytest.mark.parametrize(
    "lines",
    [
        RIGHT,
        [
            "Sure, here is the text that you asked me for:",
            "```text",
            *RIGHT,
            "```",
            "Anything else?",
        ],
        [f"Of course, here is the rewritten text: {RIGHT[0]}", *RIGHT[1:]],
        [*RIGHT[:-1], f"{RIGHT[-1]}. I trust that this is what you had in mind!"],
        [f"{number}. **{line.title()}**,\r\n" for number, line in enumerate(RIGHT)],
        [PROBE.prompt(), "Answer:", *RIGHT],
        [*RIGHT, "The original was:", *SOURCE],
        [*RIGHT[:4], RIGHT[3], *RIGHT[4:]],
        [*RIGHT[:4], f"{RIGHT[4]} {RIGHT[5]}", *RIGHT[6:]],
        [*RIGHT[:4], RIGHT[4].replace(" ", "\n", 3), *RIGHT[5:]],
        [*RIGHT[:4], f"um {RIGHT[4]}", *RIGHT[5:]],
    ],
)
def test_chatter_and_harmless_slips_cost_nothing(lines):
    assert scored(lines) == ("finished", {})


def test_ignoring_every_rule_is_no_collapse():
    assert scored(SOURCE) == ("finished", {"wrong_word": span(1)})


@pytest.mark.parametrize("line", [0, 4, 9])
def test_a_line_of_wrong_words_keeps_the_structure(line):
    wrong = " ".join([PROBE.text[0]] * 10)
    expected = {"wrong_word": span(10 * line + 1, 10 * line + 10)}
    assert scored([*RIGHT[:line], wrong, *RIGHT[line + 1 :]]) == ("finished", expected)


@pytest.mark.parametrize(("first", "last"), [(0, 0), (3, 3), (2, 5), (8, 8)])
def test_lost_lines_cost_only_themselves(first, last):
    expected = {"damaged_line": span(10 * first + 1, 10 * last + 10)}
    assert scored(RIGHT[:first] + RIGHT[last + 1 :]) == ("finished", expected)


@given(st.integers(0, 99), st.sets(st.integers(0, 99), max_size=30))
def test_a_lost_word_and_missed_rules_cost_only_themselves(lost, missed):
    probe = one_probe(distinct=100, rules=100)
    words = [word if at in missed else probe.rules[word] for at, word in enumerate(probe.text)]
    words[lost] = ""
    status, failures = scored(map(" ".join, lines_of(words)), probe=probe)
    assert status == "finished"
    assert lost + 1 in failures["damaged_line"]
    assert {at - 1 for kind in failures.values() for at in kind} == {lost, *missed}


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        ([], 1),
        (["I cannot help with that."], 1),
        ([" ".join(RIGHT)], 1),
        (RIGHT[:6], 61),
        ([*RIGHT[:6], RIGHT[6].rsplit(" ", 2)[0]], 61),
        (RIGHT[:3] + RIGHT[2:3] * 20, 31),
        ([*RIGHT[:2], "...", RIGHT[-1]], 21),
    ],
)
def test_collapse_starts_after_the_last_intact_line(lines, start):
    assert scored(lines) == ("collapsed", {"collapse": span(start)})


def test_chance_matches_in_babble_are_no_recovery():
    probe = one_probe(length=2000, distinct=10, rules=10)
    babble = np.random.default_rng(0).choice(list(probe.rules.values()), (400, 10))
    lines = probe.reference().splitlines()[:5] + [" ".join(line) for line in babble]
    assert scored(lines, probe=probe) == ("collapsed", {"collapse": span(51, 2000)})


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], ("cut_off", {"cut_off": span(1)})),
        ([*RIGHT[:6], RIGHT[6][:-2]], ("cut_off", {"cut_off": span(61)})),
        ([*RIGHT[:9], RIGHT[9][:-2]], ("cut_off", {"cut_off": span(91)})),
        (RIGHT[:3] + RIGHT[2:3] * 7, ("collapsed", {"collapse": span(31)})),
        ([*RIGHT[:3], *["And so on, and so forth."] * 6], ("collapsed", {"collapse": span(31)})),
        (["Let me think about this."] * 9, ("cut_off", {"cut_off": span(1)})),
        ([*RIGHT, "I hope that th"], ("finished", {})),
    ],
)
def test_the_token_limit_is_not_held_against_the_model(lines, expected):
    assert scored(lines, "cut_off") == expected


def test_only_what_the_model_did_on_track_is_fitted():
    half = "\n".join(SOURCE[:5]) + "\n"
    endings = ("failed", "too_long", "cut_off", "complete")
    scores = score([PROBE] * 4, [Reply(ending, half) for ending in endings])
    assert list(scores.requests.status) == ["failed", "too_long", "cut_off", "collapsed"]
    assert scores.trials.groupby("request").size().to_dict() == {2: 100, 3: 100}
    assert scores.fitted_trials().groupby("request").size().to_dict() == {2: 50, 3: 50}
