import itertools
from collections import Counter
from functools import reduce

import numpy as np
import pytest
from sympy.combinatorics import Permutation, PermutationGroup
from sympy.combinatorics.named_groups import (
    AlternatingGroup,
    CyclicGroup,
    DihedralGroup,
    SymmetricGroup,
)

from statebench.analysis.audit import audit, best
from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.lm.answers import read_answer
from statebench.runtime.errors import UserError
from statebench.tasks import make_example, training_batch

NAMED = {"Z": CyclicGroup, "D": DihedralGroup, "A": AlternatingGroup, "S": SymmetricGroup}
GROUPS = ["Z2", "Z60", "D3", "D8", "A4", "A5", "S3", "S5", "A4xZ5", "Z2xD4xS3"]


def problem_of(group, inputs="all"):
    return run_config(["task=group", f"task.group={group}", f"task.inputs={inputs}"]).problem()


def as_permutations(word, group):
    """By the docs alone. In SymPy too, p * q is p and then q."""
    parts = []
    for part, factor in zip(word.split("-"), group.split("x"), strict=True):
        points = range(n := int(factor[1:]))
        if factor[0] == "Z":
            parts.append([(x + int(part)) % n for x in points])
        elif factor[0] == "D":
            parts.append([(int(part[1:]) + (x if part[0] == "r" else -x)) % n for x in points])
        else:
            parts.append([int(digit) - 1 for digit in part])
    return tuple(map(Permutation, parts))


def times(left, right):
    return tuple(a * b for a, b in zip(left, right, strict=True))


@pytest.mark.parametrize("group", [*GROUPS, "A6", "S6"])
def test_the_elements_the_table_and_the_generators_are_sympys(group):
    tables = problem_of(group).task.tables
    elements = [as_permutations(word, group) for word in tables.elements]
    theirs = [NAMED[factor[0]](int(factor[1:])) for factor in group.split("x")]
    assert set(elements) == set(itertools.product(*(each.elements for each in theirs)))
    assert len(set(elements)) == len(elements)
    for a, b in np.random.default_rng(0).integers(len(elements), size=(400, 2)):
        assert elements[tables.table[a, b]] == times(elements[a], elements[b])
    for place, whole in enumerate(theirs):
        generated = PermutationGroup([elements[each][place] for each in tables.generators])
        assert generated.order() == whole.order()


@pytest.mark.parametrize("inputs", ["all", "generators"])
@pytest.mark.parametrize("group", GROUPS)
def test_answers_and_labels_are_those_of_multiplying_the_text(group, inputs):
    problem = problem_of(group, inputs)
    words = np.array(problem.vocabulary.tokens)
    batch = training_batch(problem, seed=1, split="test", step=0, indices=range(4), length=21)
    for row in range(4):
        example = make_example(problem, seed=1, split="test", index=row, length=21)
        assert [*example.prompt, *example.answer] == batch.tokens[row].tolist()
        _, *factors = problem.vocabulary.decode(example.prompt).split()
        factors = [as_permutations(word, group) for word in factors]
        assert len(factors) == 21
        (said,) = words[batch.tokens[row, batch.answer_mask[row]]]
        assert as_permutations(said, group) == reduce(times, factors)
        labels = [as_permutations(word, group) for word in words[batch.written[row]]]
        assert labels == [reduce(times, factors[:end]) for end in batch.statement_ends[row]]
        assert (problem.value_tokens[batch.states[row, :, 0]] == batch.written[row]).all()
        assert len(np.unique(example.options, axis=0)) == min(5, len(problem.value_tokens))


def test_a_seed_keeps_its_words():
    problem = problem_of("S3")
    example = make_example(problem, seed=0, split="test", index=0, length=4)
    assert problem.vocabulary.decode([*example.prompt, *example.answer]) == (
        "factors 231 213 321 132 product ?= 213;"
    )


def test_generators_are_the_transpositions_and_the_identity():
    problem = problem_of("S4", "generators")
    example = make_example(problem, seed=0, split="test", index=0, length=700)
    counts = Counter(problem.vocabulary.decode(example.prompt[1:]).split())
    assert counts.keys() == {"1234", "2134", "3214", "4231", "1324", "1432", "1243"}
    assert min(counts.values()) > 70


def test_the_audit_finds_what_suffices_and_what_does_not():
    def winner(group, inputs, length):
        task = problem_of(group, inputs).task
        return best(audit(task, "group", length, samples=200, seed=0), "exact")

    assert (winner("Z60", "all", 256).solver, winner("Z60", "all", 256).value) == ("counts", 1)
    assert winner("S5", "all", 256).value < 0.05
    assert winner("S5", "generators", 64).solver == "last_64"
    task = problem_of("Z60", "generators").task
    findings = audit(task, "group", 4, samples=400, seed=0)
    (likeliest,) = (f for f in findings if (f.solver, f.metric) == ("likeliest", "exact"))
    assert likeliest.ci_low < 6 / 16 < likeliest.ci_high


def test_certify_names_the_class(capsys):
    assert main(["certify", "task=group", "task.group=Z2,D5,S4,A5,a4xz5"]) == 0
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [
        "Z2 2 abelian soluble in ACC0",
        "D5 10 solvable, not abelian soluble in ACC0",
        "S4 24 solvable, not abelian soluble in ACC0",
        "A5 60 not solvable general NC1-complete",
        "A4xZ5 60 solvable, not abelian soluble in ACC0",
    ]


@pytest.mark.parametrize(
    ("group", "reply", "value"),
    [
        ("S5", "21345 then 13245 gives 31245.\nproduct ?= 31245;", "31245"),
        ("D4", "So the product is **s3**.", "s3"),
        ("A4xZ5", "product = 2143-3", "2143-3"),
    ],
)
def test_a_reply_is_read(group, reply, value):
    assert read_answer(reply, ["product"], problem_of(group).format) == (value,)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("task.group=S7", "Sn needs n from 2 to 6"),
        ("task.group=Z1", "Zn needs n from 2"),
        ("task.group=Q8", "must be Zn, Dn, An, Sn or a product"),
        ("task.group=S6xS6", "518,400 elements"),
        ("task.inputs=some", "task.inputs must be one of all, generators"),
        ("level=soluble", "level would have no effect"),
    ],
)
def test_what_is_impossible_is_refused(override, cause):
    with pytest.raises(UserError, match=cause):
        run_config(["task=group", override])
