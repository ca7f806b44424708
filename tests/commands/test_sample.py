import re

import yaml

from statebench.commands.cli import main
from statebench.tasks.swaps import LEVELS
from tests.tasks.swaps.helpers import config, example_of, load_task, problem_of


def test_each_column_is_one_level_of_the_same_program(capsys):
    assert main(["sample", "length=9", "index=2"]) == 0
    header, *rows = (re.split(" {3,}", row) for row in capsys.readouterr().out.splitlines() if row)
    assert tuple(header) == LEVELS
    for level, column in zip(LEVELS, zip(*rows, strict=True), strict=True):
        problem = problem_of(load_task(), level)
        example = example_of(problem, 2, 9)
        assert " ".join(column) == problem.vocabulary.decode([*example.prompt, *example.answer])


def test_a_level_that_the_format_cannot_say_is_left_out_with_the_reason(capsys):
    assert main(["sample", "format=cubes"]) == 0
    output = capsys.readouterr().out
    assert output.split()[:3] == ["r_trivial", "aperiodic", "general"]
    assert "colours cannot be added" in output


def test_a_seventh_format_is_one_file(tmp_path, capsys):
    mapping = config("format", "code")
    mapping["templates"]["copy"] = "let {target} be {source}!"
    (tmp_path / "format").mkdir()
    (tmp_path / "format" / "mine.yaml").write_text(yaml.safe_dump(mapping))
    assert main(["sample", "format=mine", f"config_dir={tmp_path}"]) == 0
    assert re.search("let [a-e] be TMP!", capsys.readouterr().out)
