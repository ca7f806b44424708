"""Rows in sentences that are not ours."""

import json

import pytest

from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.lm.answers import read_answer
from statebench.lm.wording import wording_of
from tests.lm.endpoint import completion, serve

pytestmark = pytest.mark.usefixtures("unrendered")

ORDERS = [(0, 1, 2), (1, 0, 2), (0, 3, 2), (3, 1, 2), (1, 3, 2)]  # the last value never differs
WORDINGS = {
    "rooms": ("{} waits in the {}.", ["Ann", "Bo", "Cy"], ["hall", "sun room", "loft", "yard"]),
    "ruler": ("{} has {}.", ["oak", "elm-tree", "ash"], ["4410293", "7720118", "10982", "55"]),
    "cubes": (
        "The {} cube is {}.",
        ["first", "top left", "third"],
        ["red", "sky blue", "tan", "jet"],
    ),
    "spreadsheet": ("Cell {} => {};", ["A1", "B1", "C1"], ["7", "12", "0", "99"]),
    "status-lights": ("Light {}: {}\n", ["1", "2", "3"], ["on", "off", "dim", "flashing"]),
    "value-first": ("{1} is held by {0}.", ["Ann", "Bo", "Cy"], ["Key", "Map", "Pen", "Cup"]),
}


def choices(formatter):
    clause, names, values = WORDINGS[formatter]
    said = (
        [clause.format(n, values[at]) for n, at in zip(names, order, strict=True)]
        for order in ORDERS
    )
    return [" ".join(each).strip() for each in said]


def row(formatter, options=None):
    options = options or choices(formatter)
    return {
        "prefix": f"Follow this.\n\n{formatter} happens.",
        **{"completion": options[0], "choices": options, "correct_choice_index": 0},
        **{"complexity": "aperiodic", "formatter": formatter, "num_variables": 3},
        **{"num_values": 6, "num_assignments": 5},
    }


@pytest.mark.parametrize("formatter", WORDINGS)
def test_each_choice_is_read_as_what_it_says(formatter):
    _, names, values = WORDINGS[formatter]
    wording = wording_of(choices(formatter), 0, (3, 4))
    assert wording.answer == dict(zip(names, values, strict=False))
    for order, choice in zip(ORDERS, choices(formatter), strict=True):
        reply = f"At first:\n{choices(formatter)[3]}\nSo finally:\n**{choice}**"
        assert read_answer(reply, names, wording) == tuple(values[at] for at in order)


def test_loose_answers_are_read_and_an_unlisted_last_word_is_not_passed_over():
    wording, names = wording_of(choices("rooms"), 0, (3, 4)), WORDINGS["rooms"][1]
    assert read_answer("Ann: hall\nBo: Sun Room\nCy: loft", names, wording) == (
        "hall",
        "sun room",
        "loft",
    )
    reply = f"{choices('rooms')[0]} No: Ann waits in the wine cellar."
    assert read_answer(reply, names, wording)[0] == "wine cellar"


@pytest.mark.parametrize(
    ("formatter", "reply", "value"),
    [
        ("ruler", "oak has code 4,410,293.", "4410293"),
        ("ruler", "oak has 4410293. Note that oak has not changed.", "4410293"),
        ("ruler", "At first oak has 55. Final answer:\noak: 4410293", "4410293"),
        ("rooms", "Ann waits in the hall now.", "hall"),
        ("rooms", "Ann waits in the hall. So Ann waits in the same place.", "hall"),
        ("rooms", "Ann waits in the yard. Finally:\nAnn: hall", "hall"),
    ],
)
def test_the_last_value_counts_whatever_stands_around_it(formatter, reply, value):
    wording = wording_of(choices(formatter), 0, (3, 4))
    assert read_answer(reply, WORDINGS[formatter][1], wording)[0] == value


def test_a_hosted_model_is_scored_on_them_and_an_unreadable_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [*map(row, WORDINGS), row("bare", ["1 2 3", "2 1 3", "3 2 1", "1 3 2", "2 3 1"])]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def respond(prompt):
        formatter = prompt.split()[2]
        return completion(choices(formatter)[formatter == "cubes"])

    with serve(respond) as endpoint:
        lm = ["lm=openai", "lm.name=m", f"lm.base_url={endpoint.url}", "lm.key_variable=null"]
        assert main(["eval", *lm, "data=rows.jsonl", "out=out", "plot.slices=false"]) == 0
    exact = {r.format: r for r in read_table(tmp_path / "out/results.csv") if r.metric == "exact"}
    assert "cannot be read" in exact.pop("bare").status
    assert {name: (r.length, r.value) for name, r in exact.items()} == {
        name: (2, name != "cubes") for name in WORDINGS
    }


def test_a_trained_run_names_the_words_that_it_lacks(trained, tmp_path, capsys):
    (tmp_path / "rows.jsonl").write_text(json.dumps(row("rooms")))
    assert main(["eval", f"run={trained}", f"data={tmp_path / 'rows.jsonl'}"]) == 2
    assert "'Ann', 'waits'" in capsys.readouterr().err


def test_an_older_row_with_a_remark_has_one_name_for_every_reader(trained, tmp_path):
    options = [f"a ?= {a}; b ?= {b}; c ?= {c};" for a, b, c in ("653", "563", "356", "635", "253")]
    program = "a <- 2;\nb <- 5; // was 4\nc <- 1;\na <- 6;\nc <- 3;"
    older = row("integer-code", options) | {"prefix": f"Run it.\n\n{program}"}
    (tmp_path / "rows.jsonl").write_text(json.dumps(older))
    with serve(lambda _: completion(options[0])) as endpoint:
        lm = ["lm=openai", "lm.name=m", f"lm.base_url={endpoint.url}", "lm.key_variable=null"]
        places = [f"run_dir={tmp_path / 'lm'}", f"out={tmp_path}/out", f"run={trained}"]
        assert main(["eval", *lm, *places, f"data={tmp_path}/rows.jsonl", "plot.slices=false"]) == 0
    rows = [row for row in read_table(tmp_path / "out/results.csv") if row.metric == "exact"]
    assert [(row.length, row.n) for row in rows] == [(2, 1), (2, 1)]
    assert len({row.variant.split()[-1] for row in rows}) == 1
