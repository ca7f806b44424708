from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench.tasks import TaskError, Vocabulary, build_problem, build_vocabulary
from statebench.tasks.swaps import LEVELS, Format
from statebench.tasks.swaps.interpreter import ASSIGNMENTS, run

from .helpers import (
    FORMATS,
    answers,
    config,
    example_of,
    indices,
    load_format,
    load_task,
    problem_of,
    read,
    tasks,
)


def meaning(problem, example):
    """The assignments, the interpreted answer and the options, with all wording taken off."""
    registers = problem.format.register_words(example.variables)
    number = {name: i for i, name in enumerate(registers)}
    lines = read(problem, example.prompt)
    state = run(lines, problem.task.values)
    assert state == answers(problem, example.answer)
    return (
        [
            (line.kind, number[line.target], number.get(line.source), line.value)
            for line in lines
            if line.kind in ASSIGNMENTS
        ],
        [state[name] for name in registers],
        [list(answers(problem, option).values()) for option in example.options],
    )


@pytest.mark.parametrize("format", FORMATS)
@given(
    task=tasks(),
    level=st.sampled_from(LEVELS),
    share=st.sampled_from([0, 0.25, 0.5, 0.75, 0.9]),
    difficulty=st.sampled_from(["easy", "medium", "hard"]),
    index=indices,
)
def test_a_program_means_the_same_in_every_format_and_under_any_filler(
    format, task, level, share, difficulty, index
):
    filled = replace(task, filler_shares=(share,), filler_difficulty=difficulty)
    if level == "soluble" and format not in ("code", "spreadsheet"):
        with pytest.raises(TaskError, match=f"format={format} cannot say `add` lines: ."):
            problem_of(filled, level, format)
        return
    plain, worded = problem_of(task, level), problem_of(filled, level, format)
    example = example_of(worded, index, 14)
    assert meaning(worded, example) == meaning(plain, example_of(plain, index, 14))

    kinds = [line.kind for line in read(worded, example.prompt)]
    filler = [kind for kind in kinds if kind not in ASSIGNMENTS]
    assert all(kind.startswith(difficulty) for kind in filler)
    assert abs(len(filler) - share * len(kinds)) <= 0.5
    assert kinds[-1] in ASSIGNMENTS
    assert example.filler_share == share
    assert list(worded.vocabulary.encode(worded.vocabulary.decode(example.prompt))) == list(
        example.prompt
    )


def test_filler_is_spread_evenly_and_look_alikes_imitate_the_level():
    problem = problem_of(load_task(filler_shares=(0.5,), filler_difficulty="hard"))
    lines = read(problem, example_of(problem, length=2000).prompt)
    for quarter in range(4):
        part = lines[quarter * 1000 : (quarter + 1) * 1000]
        assert 440 < sum(line.kind.startswith("hard") for line in part) < 560
    copies = [line for line in lines if line.kind == "hard copy"]
    assert len(copies) > 1800
    assert len({(line.target, line.source) for line in copies}) == 6 * 5


def test_the_paper_task_gives_half_of_its_programs_filler():
    problem = problem_of(load_task("paper"), "aperiodic")
    shares = Counter(example_of(problem, index, 8).filler_share for index in range(400))
    assert set(shares) == {0, 0.25}
    assert 160 < shares[0.25] < 240


def test_code_has_the_published_token_counts():
    vocabulary = build_vocabulary(load_format("code"), load_task())
    assert len(vocabulary.encode("a <- b;")) == 4
    assert len(vocabulary.encode("a <- (a + 5) mod 10;")) == 10


@pytest.mark.parametrize("name", FORMATS)
def test_formats_and_vocabularies_survive_storage(name):
    format = load_format(name)
    assert format.name == name
    assert Format.from_mapping(format.to_mapping()) == format
    vocabulary = build_vocabulary(format, load_task())
    assert Vocabulary(list(vocabulary.tokens)) == vocabulary
    other = load_task(filler_shares=(0.9,), filler_difficulty="hard", rewrites="ignored")
    assert build_vocabulary(format, other) == vocabulary


def test_a_larger_vocabulary_says_a_smaller_task_in_the_same_words():
    small = problem_of(load_task(), "soluble")
    large = replace(small, vocabulary=build_vocabulary(small.format, load_task("paper")))
    texts = {problem.vocabulary.decode(example_of(problem).prompt) for problem in (small, large)}
    assert len(texts) == 1


@pytest.mark.parametrize(
    ("changes", "format", "message"),
    [
        ({"variables": (6,)}, "code", r"task.variables=\[6\].* no token for 'f'"),
        ({"values": 12}, "code", "task.values=12.* no token for '11'"),
        ({}, "cubes", "format=cubes: the vocabulary has no token for 'Paint'"),
        ({"variables": (129,)}, "code", "set task.options=exchangeable"),
        (
            {"variables": (1025,), "options": "exchangeable"},
            "code",
            "task.variables must be at most 1,024",
        ),
    ],
)
def test_what_a_vocabulary_cannot_say_is_refused_by_name(changes, format, message):
    vocabulary = build_vocabulary(load_format("code"), load_task())
    with pytest.raises(TaskError, match=message):
        build_problem(load_task(**changes), "general", load_format(format), vocabulary)


def test_a_format_with_too_few_values_refuses():
    with pytest.raises(TaskError, match=r"task\.values must be at most 100 in format=rooms"):
        problem_of(load_task(values=101), format="rooms")


@pytest.mark.parametrize("tokens", [(), ("a", "<pad>"), ("<pad>", "a", "a"), ("<pad>", 1)])
def test_a_damaged_vocabulary_is_refused(tokens):
    with pytest.raises(TaskError, match="vocabulary must"):
        Vocabulary(tokens)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("scratch", None, "format.scratch is missing"),
        ("colour", "red", "unknown key format.colour"),
        ("names", "a b a", "'a' is used twice"),
        ("names", "a TMP", "'TMP' is used twice"),
        ("names", ["a", "b c"], "single words"),
        ("names", ["a", False], "put it in quotes"),
        ("names", "a 7", "mistaken for a number"),
        ("values", "red green", "words have no sum"),
        ("instruction", "One.\n\nTwo.", "no blank line"),
        ("templates.swap", "{target}!", "unknown key format.templates.swap"),
        ("templates.query", None, "format.templates.query is missing"),
        ("templates.copy", None, "format.cannot_say.copy"),
        ("templates.copy", "{target} <- {other};", "must have {source} {target}"),
        ("templates.copy", "{target} <- {source} };", "must have {source} {target}"),
        ("templates.copy", "{target}<-{source};", "must be spaced"),
        ("templates.query", "{value} in {target};", "after {target}"),
        ("templates.set_if_unset", "{target} <- {value};", "`constant` and as `set_if_unset`"),
        ("templates.easy", "a <- 5", "`constant` and as `easy`"),
        ("templates.hard", "{statement} // not run", "ambiguous"),
    ],
)
def test_a_faulty_format_is_refused_on_load(path, value, message):
    mapping = config("format", "code")
    *parent, key = path.split(".")
    section = mapping["templates"] if parent else mapping
    if value is None:
        del section[key]
    else:
        section[key] = value
    with pytest.raises(TaskError, match=message):
        Format.from_mapping(mapping)


@pytest.mark.parametrize("format", FORMATS)
def test_names_go_on_after_the_listed_ones(format):
    listed = load_format(format)
    names = listed.register_words(1024)
    assert names[:26] == listed.names and len(set(names)) == 1025
    task = replace(load_task("strict"), variables=(40,))
    problem = problem_of(task, "general", format)
    example = example_of(problem, 0, 50)
    assert len(meaning(problem, example)[1]) == 41


def test_a_further_name_is_no_word_of_the_format():
    format = replace(load_format("code"), names=("x1", "x4"), scratch="x5")
    assert format.register_words(4) == ("x1", "x4", "x3", "x6", "x5")
