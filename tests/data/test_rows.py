import codecs
import gzip
import json
import sys

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench.commands.cli import main
from statebench.data import make_row, read_examples, records, write_rows
from statebench.runtime.errors import UserError
from statebench.tasks.swaps import LEVELS
from tests.tasks.swaps.helpers import FORMATS, example_of, load_task, problem_of

SMALL = problem_of(load_task())
PUBLISHED = {
    "example_id": "x",
    "prefix": "Track the variables.\n\nb <- 10; TMP <- 1; a <- 4;\nTMP <- a;\na <- b; b <- TMP;",
    "completion": "a ?= 10; b ?= 4; TMP ?= 4;",
    "choices": [f"a ?= {a}; b ?= 4; TMP ?= 4;" for a in (1, 2, 10, 3, 4)],
    "correct_choice_index": 2,
    "complexity": "periodic",
    "formatter": "integer-code",
    "num_variables": 2,
    "num_values": 100,
    "num_assignments": 6,
    "num_extra_assignments": 3,
    "filler_proportion": 0.0,
    "filler_distraction": None,
}


def rows_of(problem, count=3, length=12):
    return [make_row(problem, seed=0, split="test", index=i, length=length) for i in range(count)]


def load(path, problem=SMALL):
    return list(
        read_examples(path, format=problem.format, vocabulary=problem.vocabulary, task=problem.task)
    )


def load_rows(tmp_path, rows, problem=SMALL):
    write_rows(tmp_path / "rows.jsonl", rows)
    return load(tmp_path / "rows.jsonl", problem)


def plain(example):
    return {key: np.asarray(value).tolist() for key, value in vars(example).items()}


@given(
    st.sampled_from(["small", "paper", "strict"]),
    st.sampled_from(LEVELS),
    st.sampled_from(FORMATS),
    st.sampled_from([0.0, 0.5]),
    st.sampled_from(["easy", "medium", "hard"]),
)
def test_exported_rows_read_back_as_the_generated_examples(
    tmp_path_factory, preset, level, format, share, difficulty
):
    task = load_task(preset, filler_shares=(share,), filler_difficulty=difficulty)
    problem = problem_of(task, level, "spreadsheet" if level == "soluble" else format)
    rows = rows_of(problem)
    for index, found in enumerate(load_rows(tmp_path_factory.mktemp("rows"), rows, problem)):
        assert plain(found.example) == plain(example_of(problem, index, 12))
        assert (found.level, found.formatter) == (level, problem.format.name)
        assert found.filler_difficulty == (difficulty if share else "none")
    for row in rows:
        assert row["choices"].index(row["completion"]) == row["correct_choice_index"]
        assert row["choices"].count(row["completion"]) == 1


def test_row_i_of_each_level_has_the_same_source():
    by_level = [rows_of(problem_of(load_task("paper"), level), 20) for level in LEVELS]
    for rows in zip(*by_level, strict=True):
        assert [row["complexity"] for row in rows] == [
            "r-trivial", "aperiodic", "solvable", "periodic"
        ]  # fmt: skip
        assert len({row["source_example_id"] for row in rows}) == 1
        assert len({row["example_id"] for row in rows}) == 4
        assert len({row["completion"] for row in rows[1:]}) == 1


def test_published_values_shift_down_by_one(tmp_path):
    (found,) = load_rows(tmp_path, [PUBLISHED])
    example, decode = found.example, SMALL.vocabulary.decode
    assert decode(example.prompt) == "b <- 9; TMP <- 0; a <- 3; TMP <- a; a <- b; b <- TMP;"
    assert decode(example.answer) == "a ?= 9; b ?= 3; TMP ?= 3;"
    assert decode(example.options[:, 2]) == "0 1 9 2 3"
    assert (found.level, example.length, example.correct_option) == ("general", 3, 2)
    assert (list(example.depths), example.sensitivity) == ([1, 2], 5 / 6)


def test_published_modular_rows_without_tmp_and_with_comments(tmp_path):
    choices = [f"c ?= {c}; a ?= 0;" for c in range(5)]
    program = (
        "a <- 0; // ....\nc <- 7;\n// step 12 of 40\n// skip a <- 5; here\nc <- (c + 6) mod 10;"
    )
    row = PUBLISHED | {
        "prefix": f"Track.\r\n\r\n{program}\n",
        "completion": " " + choices[3],
        "choices": choices,
        "correct_choice_index": 3,
        "complexity": "solvable",
        "formatter": "integer-code-modular",
        "num_values": 10,
        "num_extra_assignments": 1,
        "filler_proportion": 0.5,
    }
    example = load_rows(tmp_path, [row])[0].example
    assert SMALL.vocabulary.decode(example.prompt) == (
        "a <- 0; // ...\nc <- 7; // note 0: update the manual\n// do not run: a <- 5;\n"
        "c <- (c + 6) mod 10;"
    )
    assert SMALL.vocabulary.decode(example.answer[example.slots]) == "3 0"
    assert (list(example.depths), example.sensitivity) == ([1, 0], 1)


def test_tmp_gets_the_last_slot_wherever_it_is_queried(tmp_path):
    choices = [f"TMP ?= 4; b ?= 4; a ?= {a};" for a in (1, 2, 10, 3, 4)]
    row = PUBLISHED | {"choices": choices, "completion": choices[2]}
    example = load_rows(tmp_path, [row])[0].example
    assert (list(example.slots), list(example.depths)) == ([6, 10, 2], [2, 1])


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_parquet(rows):
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


SAVED_AS = {
    "byte-order mark": lambda rows: codecs.BOM_UTF8 + as_lines(rows),
    "CRLF": lambda rows: as_lines(rows).replace(b"\n", b"\r\n"),
    "blank lines": lambda rows: b"\n" + as_lines(rows).replace(b"\n", b"\n \n"),
    "no final newline": lambda rows: as_lines(rows).rstrip(),
    "extra fields": lambda rows: as_lines([row | {"note": [1]} for row in rows]),
    "other key order": lambda rows: as_lines([dict(reversed(row.items())) for row in rows]),
    "floats": lambda rows: as_lines([row | {"num_variables": 5.0} for row in rows]),
    "UTF-16": lambda rows: as_lines(rows).decode().encode("utf-16"),
    "gzip": lambda rows: gzip.compress(codecs.BOM_UTF8 + as_lines(rows)),
    "Parquet": as_parquet,
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_give_the_same_examples(tmp_path, way):
    (tmp_path / "rows").write_bytes(SAVED_AS[way](rows_of(SMALL, 6)))
    assert [plain(found.example) for found in load(tmp_path / "rows")] == [
        plain(example_of(SMALL, index, 12)) for index in range(6)
    ]


def edited(old, new):
    return json.loads(json.dumps(PUBLISHED).replace(old, new))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (PUBLISHED | {"prefix": None}, "prefix is missing"),
        (PUBLISHED | {"prefix": "a <- 1;"}, "a blank line"),
        (PUBLISHED | {"format_version": 2}, "format_version is 2"),
        (PUBLISHED | {"choices": PUBLISHED["choices"][:4]}, "choices must be a list of 5"),
        (PUBLISHED | {"correct_choice_index": 5}, "correct_choice_index must be"),
        (PUBLISHED | {"correct_choice_index": 0}, r"completion differs from choices\[0\]"),
        (PUBLISHED | {"complexity": "hard"}, "complexity must be one of r-trivial"),
        (PUBLISHED | {"formatter": "cubes"}, "reads only code, integer-code"),
        (PUBLISHED | {"num_values": "100"}, "num_values must be a whole number"),
        (PUBLISHED | {"filler_proportion": 25}, "filler_proportion must be"),
        (PUBLISHED | {"num_extra_assignments": 4}, "but the program has 2 and 3"),
        (edited("b <- 10", "b <- 9"), "gives a the value 10, but the program gives 9"),
        (edited("b <- 10; ", ""), "reads b before it is set"),
        (edited("TMP <- 1;", "TMP <- 0;"), "the value 0 is outside"),
        (edited("TMP <- 1;", "TMP <- 11;"), "cannot say the value 11"),
        (edited("a ?= 2;", "a ?= 57;"), "cannot say the value 57"),
        (edited("b ", "q ") | {"prefix": PUBLISHED["prefix"].replace("b", "q")}, "variable q"),
        (edited("a <- b;", "a = b;"), "'a = b; b <- TMP;.*' does not start with a line"),
        (edited("a <- b;", "a <- (a + 6) mod 100;"), "cannot hold additions"),
        (edited("a <- b;", "a <- b; a ?= 10;"), "must not hold any of the answer"),
        (edited("a <- 4;", r"a <- 4;\n// ...\n"), "filler_proportion is 0 or missing"),
        (edited("a ?= 2; ", ""), r"choices\[1\] must answer for"),
        (edited("b ?= 4; ", ""), "completion answers for a, TMP, but the program sets b, TMP, a"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_cause(tmp_path, row, cause):
    with pytest.raises(UserError, match=f"rows.jsonl, line 2: .*{cause}"):
        load_rows(tmp_path, [PUBLISHED, row])


def test_a_modulus_beyond_the_model_is_refused(tmp_path):
    row = edited("a <- b;", "a <- (a + 6) mod 100;") | {"formatter": "integer-code-modular"}
    with pytest.raises(UserError, match="cannot say mod 100"):
        load_rows(tmp_path, [row], problem_of(load_task(values=20)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "has no rows"),
        (b'\n\n{"prefix": ', "line 3: expected one JSON object a line"),
        (b"[{}]", "line 1: .* not a list"),
        (b'{"a": 1, "a": 2}', "line 1: the key 'a' appears 2 times"),
        (b"[" * 100_000, "line 1: "),
        (gzip.compress(as_lines([PUBLISHED]))[:-20], "cannot read"),
        (b"PAR1 and no more", "cannot read"),
    ],
    ids=["empty", "cut short", "array", "repeated key", "nested", "gzip", "Parquet"],
)
def test_a_bad_file_is_reported(tmp_path, content, cause):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        load(tmp_path / "rows")


@pytest.mark.parametrize("way", ["gzip", "Parquet"])
def test_a_row_over_the_limit_is_refused(tmp_path, monkeypatch, way):
    monkeypatch.setattr(records, "MAX_ROW_SIZE", 2000)
    (tmp_path / "rows").write_bytes(SAVED_AS[way](rows_of(SMALL, 1) + rows_of(SMALL, 1, 500)))
    with pytest.raises(UserError, match="2: the row is over the limit of 2,000"):
        load(tmp_path / "rows")


@pytest.mark.parametrize("format", FORMATS)
def test_the_limit_is_well_above_the_longest_evaluated_row(format):
    task = load_task("paper", variables=(16,), filler_shares=(0.9,), filler_difficulty="hard")
    level = "soluble" if format == "code" else "general"
    (row,) = rows_of(problem_of(task, level, format), 1, 640)
    assert 100 * len(row["prefix"]) < records.MAX_ROW_SIZE / 3


def test_parquet_without_pyarrow_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "rows").write_bytes(as_parquet([PUBLISHED]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match=r"pip install '\.\[parquet\]'"):
        load(tmp_path / "rows")


def test_export_writes_the_test_programs_and_never_overwrites_silently(tmp_path, capsys):
    out = tmp_path / "new" / "rows.jsonl.gz"
    command = ["export", "task=paper", "level=soluble", "length=12", "samples=3"]
    expected = as_lines(rows_of(problem_of(load_task("paper", filler_shares=(0.0,)), "soluble")))
    assert main(command) == 0
    assert capsys.readouterr().out == expected.decode()
    assert main([*command, f"out={out}"]) == 0
    assert main([*command, f"out={out}", "seed=1"]) == 2
    assert "overwrite=true" in capsys.readouterr().err
    assert main([*command, f"out={out}", "seed=-1", "overwrite=true"]) == 2
    assert gzip.decompress(out.read_bytes()) == expected
    assert main([*command, f"out={out}", "seed=1", "overwrite=true"]) == 0
    assert gzip.decompress(out.read_bytes()) != expected
    assert list(out.parent.iterdir()) == [out]
