import json

import yaml

from statebench.commands.cli import main


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!function", lambda loader, node: loader.construct_scalar(node))


def test_a_task_names_fields_and_files_that_exist(tmp_path, capsys):
    export = ["export", "length=8", "samples=3"]
    for level in ("general", "aperiodic"):
        assert main([*export, f"level={level}", "harness=true", f"out={tmp_path}"]) == 0
    assert len(list(tmp_path.glob("*.yaml"))) == 2
    task = yaml.load((tmp_path / "statebench_small_general_code_8.yaml").read_text(), Loader)
    module, function = task["custom_dataset"].split(".")
    assert f"def {function}(" in (tmp_path / f"{module}.py").read_text()
    rows = (tmp_path / task["dataset_kwargs"]["rows"]).read_text()
    row = json.loads(rows.splitlines()[0])
    assert row[task["doc_to_choice"]][row[task["doc_to_target"]]] == row["completion"]

    capsys.readouterr()
    assert main(export) == 0
    assert capsys.readouterr().out == rows


def test_a_task_needs_a_folder_and_is_not_overwritten(tmp_path, capsys):
    assert main(["export", "harness=true"]) == 2
    assert "out must be a folder" in capsys.readouterr().err
    export = ["export", "samples=1", "harness=true", f"out={tmp_path}"]
    assert main(export) == 0
    assert main([*export, "seed=1"]) == 2
    assert "overwrite=true" in capsys.readouterr().err
