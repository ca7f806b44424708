"""Files of every released format version, kept in tests/stored, must keep opening."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from statebench import load_run
from statebench.commands.cli import main
from statebench.config.composing import compose
from statebench.evaluation.store import Store, lm_store
from statebench.evaluation.table import read_table
from statebench.lm.answerers import open_backend
from statebench.lm.backend import Reply, Request
from statebench.lm.replies import Replies
from statebench.lm.settings import lm_config
from statebench.runs.folder import RunFolder
from statebench.runs.weights import build_model, load_tensors
from statebench.sweeps.manifest import Sweep

pytestmark = pytest.mark.usefixtures("unrendered")

VERSION_1 = Path(__file__).parent / "stored/1"


def test_a_config_keeps_its_folder_name_and_its_vocabulary():
    record = RunFolder(VERSION_1).read()
    assert record.config.name == "gdn_neg-general-0-e83cfae826"
    assert record.config.problem().vocabulary == record.vocabulary


def test_weights_keep_their_names_and_shapes():
    record = RunFolder(VERSION_1).read()
    weights = build_model(record.config.model, record.vocabulary).state_dict()
    shapes = {name: list(tensor.shape) for name, tensor in weights.items()}
    assert shapes == json.loads((VERSION_1 / "shapes.json").read_text())


def test_a_finished_run_opens_and_is_scored(tmp_path):
    run = shutil.copytree(VERSION_1 / "run", tmp_path / "run")
    model, _, config = load_run(run)
    assert (model.parameter_count(), config.train.head_start) == (436, 1)
    assert main(["eval", f"run={run}", "eval.lengths=[8]", "eval.samples=2"]) == 0
    rows = read_table(run / "eval/results.csv")
    assert {(row.n, row.hardest_length) for row in rows} == {(2, None)}


def test_a_paused_run_ends_where_its_release_did(tmp_path):
    """Its checkpoint is from the middle of a stage, in which only the first block learns."""
    run = RunFolder(shutil.copytree(VERSION_1 / "run", tmp_path / "run"))
    weights, logged = load_tensors(run.weights_file)[0], run.metrics()
    run.weights_file.unlink()
    assert main(["resume", str(run.path)]) == 0
    torch.testing.assert_close(load_tensors(run.weights_file)[0], weights, atol=1e-4, rtol=1e-3)
    assert run.metrics()[:3] == logged[:3]
    assert [row["stage"] for row in run.metrics()] == [row["stage"] for row in logged]
    assert (run.costs().hardest_length, run.costs().tokens_to_hardest) == (16, logged[3]["tokens"])


def test_a_scored_cell_is_still_found_by_its_settings(tmp_path):
    content = json.loads((VERSION_1 / "cell.json").read_text())
    store = Store(RunFolder(tmp_path), content["weights"])
    store.folder.mkdir(parents=True)
    shutil.copy(VERSION_1 / "cell.json", store.folder / "8-1ae7199362.json")
    result = store.get(content["settings"])
    assert [each.score("exact") for each in result.predictions] == [1, 1]
    assert result.generator.task.values == 10


def test_a_table_and_a_manifest():
    rows = read_table(VERSION_1 / "results.csv")
    assert [(row.metric, row.n) for row in rows] == [
        ("exact", 256),
        ("variable", 256),
        ("choice", 256),
    ]
    (entry,) = Sweep.read(VERSION_1).entries
    assert entry.configs[0].name == entry.name


def test_a_language_models_replies_and_results():
    folder = VERSION_1 / "lm"
    identity = json.loads((folder / "lm.json").read_text())["identity"]
    (result,) = lm_store(RunFolder(folder)).all()
    assert [each.outcome for each in result.predictions] == ["read"]

    def generate(requests, deliver):
        assert not list(requests)

    settings = ["lm=openai", "lm.name=solver", f"lm.base_url='{identity['base_url']}'"]
    backend = open_backend(lm_config(compose("eval_lm", settings)["lm"]))
    backend.generate = generate
    request = Request((folder / "prompt.txt").read_text(), 4096)
    (reply,) = Replies(backend, folder / "replies.jsonl").ask([request])
    assert reply == Reply("complete", result.predictions[0].reply, 70, 30)
