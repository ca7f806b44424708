"""The CSV files of jopetty/word-problem."""

import json
from itertools import accumulate, permutations

import pytest

from statebench.commands.cli import main
from tests.helpers import train

pytestmark = pytest.mark.usefixtures("unrendered")

S3 = list(permutations(range(3)))
ROWS = [(1, 2, 4), (3, 1, 2), (5, 3, 1)]


def times(left, right):
    return S3.index(tuple(S3[left][point] for point in S3[right]))


def words(numbers):
    return " ".join(map(str, numbers))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("S3"), "task=group", "task.group=S3").path


@pytest.mark.parametrize(("first", "kept"), [("length", 1), ("seed", 3)])
def test_the_gold_answers_are_the_files(run, tmp_path, first, kept):
    prefixes = [list(accumulate(row, times)) for row in ROWS]
    lines = [
        f"3,{words(row)},{words(own[-kept:])}" for row, own in zip(ROWS, prefixes, strict=True)
    ]
    file = tmp_path / "S3=3.csv"
    file.write_text("\r\n".join([f"{first},input,target", *lines]), encoding="utf-8-sig")
    assert main(["eval", f"run={run}", f"data={file}", f"out={tmp_path}/out"]) == 0
    scored = map(json.loads, (tmp_path / "out/predictions.jsonl").read_text().splitlines())
    spelled = [["".join(str(point + 1) for point in S3[own[-1]])] for own in prefixes]
    assert [each["gold"] for each in scored] == spelled


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("rows.csv", "1 2,0", "named after their group"),
        ("A4_x_Z5=2.csv", "1 2,0", "task.group=A4xZ5"),
        ("S3=2.csv", "1 6,0", "line 2: '6' is no element"),
        ("S3=2.csv", "1,1", "needs 2 elements"),
        ("S3=2.csv", f"1 2,{times(2, 1)}", "right factor acting first"),
        ("S3=2.csv", "", "at least one row"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(run, tmp_path, capsys, name, line, cause):
    (tmp_path / name).write_text(f"input,target\n{line}\n")
    assert main(["eval", f"run={run}", f"data={tmp_path / name}"]) == 2
    assert cause in capsys.readouterr().err
