import dataclasses

from statebench.commands.cli import main
from statebench.evaluation.table import Row, write_table

ROW = Row(
    *("a", "gdn_neg", "general", "state", 0, "", "general", "small", "code", 256),
    *("all", "exact", 1.0, 32, 0.89, 1.0, "ok"),
)


def row(**changes):
    return dataclasses.replace(ROW, **changes)


def run(scores, **changes):
    """One run's rows, from its `exact` by length. None was not run."""
    skipped = {"n": 0, "status": "not run"}
    return [
        row(length=length, value=value, **changes, **(skipped if value is None else {}))
        for length, value in scores.items()
    ]


def stored(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(path, rows)
    return f"table={path}"


def refusal(capsys, *arguments):
    assert main(list(arguments)) == 2
    return capsys.readouterr().err
