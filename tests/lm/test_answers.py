import pytest

from statebench.config.targets import target_for
from statebench.lm.answers import read_answer
from statebench.lm.questions import text_cells
from tests.helpers import tiny_config

FORMATS = ("code", "spreadsheet", "ruler", "rooms", "cubes", "lights")


@pytest.fixture(scope="module")
def formats():
    return {name: tiny_config([f"format={name}"]).format for name in FORMATS}


def read(reply, format):
    return read_answer(reply, format.register_words(2), format)


@pytest.mark.parametrize(
    "reply",
    [
        "a ?= 8; b ?= 3; TMP ?= 5;",
        "TMP: 5\r\nb: 3\r\na: 8",
        "a=8,b=3,tmp=5.",
        "Start with a = 3 and b = 8.\nAfter the swap:\n```python\na = 8\nb = 3\nTMP = 5\n```",
        "a = 1, b = 3, TMP = 5. Wait, I misread a line, so a is 8.",
        "<think>a = 1, b = 1, TMP = 1</think>The value of a is 8, b holds 3 and TMP equals 5",
        "1. **a**: `8`\n2. __b__ = 3\n3. *TMP* \u2013 5",
        '{"b": 3, "a": "8", "TMP": 5}',
        r"\[ \boxed{a = 8,\; b = 3,\ \text{TMP} = 5} \]",
        "| Variable | Value |\n|---|---|\n| b | 3 |\n| `a` | **8** |\n| TMP | 5 |",
        "| name | before | after |\n|-|-|-|\n| a | 3 | 8 |\n| b | 8 | 3 |\n| TMP | 0 | 5 |",
        "| step | a | b | TMP |\n|-|-|-|-|\n| 1 | 3 | 8 | 0 |\n| 2 | 8 | 3 | 5 |",
        "| a | b | TMP |\n| 1 | 1 | 1 |\n\nCorrected: a = 8, b = 3, TMP = 5",
        "a, b, TMP = 8, 3, 5",
        "(a, b, TMP) = (8, 3, 5)",
        "a, b and TMP are 8, 3 and 5.",
        "a = (7 + 1) mod 10 = 8\nb: 8 -> 1 → 3\nTMP = 2 + 3 = 5",
        "a = 8 (copied from b), b = 3 (was 8), TMP = 5 (unchanged)",
        "a = 08, b = 3, TMP = 5\nThis follows from a <- 3; b <- 8;",
        "a = 8, b = 3, TMP = 5. This is a 3-step swap.",
        "a=8 b=3 TMP=5",
        "**a**: 8  **b**: 3  **TMP**: 5",
        "a = 8 (b = 3) TMP = 5 // copied",
        "a ?= <8>; b ?= \u201c3\u201d;\n**TMP:**\n5",
        "a = 1, b = 1, TMP = 1\nFinal values:\na <- 8;\nb <- 3;\nTMP <- 5;",
        "a: 1 (initial) → 8\nb has a final value of 3\n$TMP = (4+1) \\bmod 10 = 5$",
        "a ?= 8; b ?= 3; TMP ?= 5;\nNote: a was 3 before, and b is set to 1 at first.",
        "| Statement | a | b | TMP |\n|-|-|-|-|\n| a <- 8; | 8 | - | - |\n| b <- 3; | 8 | 3 | 5 |",
        "| Name | Value | Set on line |\n| a | 1 → 8 | 9 |\n| b | 3 | 2 |\n| TMP | 5 | 7 |",
        "| | Final | Opening |\n| a | 8 | 9 |\n| b | 3 | 2 |\n| TMP | 5 | 7 |",
    ],
)
def test_code_is_read_as_models_write_it(reply, formats):
    assert read(reply, formats["code"]) == ("8", "3", "5")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("", (None, None, None)),
        ("I cannot run programs.", (None, None, None)),
        ("a ?= <value>;\nb ?= 3;", (None, "3", None)),
        ("a <- 8; b <- 3; TMP <- 5; a <- 8;", (None, None, None)),
        ("a <- 8; b <- 3; TMP <- 5; a <- b;", (None, None, None)),
        ("a = 8.5, b = 3 or 4, TMP = 5 + 1", (None, None, None)),
        ("data = 8, b is not 3, TMP2 = 5", (None, None, None)),
        ("<think>a = 8</think> b = 3", (None, "3", None)),
        ("a = -8, b = 31, TMP = a = 7", ("7", "31", "7")),
        ("a = 1, b = 2, TMP = 3\na = 1 + 1", (None, "2", "3")),
        ("a = 1, b = 2, TMP = 3\nSo a and b are both 8", ("8", "8", "3")),
    ],
)
def test_nothing_is_guessed(reply, expected, formats):
    assert read(reply, formats["code"]) == expected


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("spreadsheet", "A10 = 1, A1 = 8, cell A2 contains 3, Z1: 5", "8 3 5"),
        ("ruler", "anchor: 6,433,012\nBasket = 3530829.\nspare is 12", "6433012 3530829 12"),
        (
            "rooms",
            "Ada's in the Garden, Ben - attic, and Scout ends up in the gym.",
            "garden attic gym",
        ),
        ("rooms", "Ada and Ben are in the café. Scout (theater)", "cafe cafe theatre"),
        ("rooms", "Ada\u2014garden, Ben is currently in the den, Scout: gym", "garden den gym"),
        ("cubes", "A: gray B: teal SPARE: tan. Each has a final colour: blue.", "grey teal tan"),
        ("lights", "power: dim\u2011red network: dim_blue standby: red", "dim-red dim-blue red"),
        ("ruler", "anchor = 6 433 012, basket = 1, spare = 2", "6433012 1 2"),
        ("spreadsheet", "$A_1 = 8$, $A_{2} = 3$, Z1 = 5", "8 3 5"),
        ("cubes", "| Cube A | Red |\n| Cube B | teal |\n\nThe spare is tan.", "red teal tan"),
        (
            "lights",
            "Power light: dim red\nnetwork: red\nstandby = dim-blue",
            "dim-red red dim-blue",
        ),
    ],
)
def test_other_formats(name, reply, expected, formats):
    assert read(reply, formats[name]) == tuple(expected.split())


@pytest.mark.parametrize("name", FORMATS)
def test_every_option_is_read_back_and_a_copied_program_is_no_answer(name):
    config = tiny_config(["eval.lengths=[20]", "eval.samples=8"])
    target = target_for(config, [f"format={name}", "task=paper"])
    cell = text_cells(target, config.eval)[0]
    for question in cell.examples(range(cell.samples)):
        asked = (question.registers, question.format)
        answers = [read_answer(choice, *asked) for choice in question.choices]
        assert answers[question.correct_choice] == question.blank.gold
        assert len(set(answers)) == 5
        assert set(read_answer(question.chat_prompt(), *asked)) == {None}


@pytest.mark.parametrize(
    "loop", ["a = ", "a, ", "a = 1 + ", "1", "| a ", "a is the ", "a = (", " "]
)
def test_a_reply_that_loops_is_still_read(loop, formats):
    assert read(f"{loop * 3000}.\na = 8; b = 3; TMP = 5", formats["code"]) == ("8", "3", "5")
