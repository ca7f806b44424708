import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from statebench.commands.cli import main
from statebench.studies.capacity.laws import instruction_capacity
from statebench.studies.capacity.probes import Seeds, make_probes
from tests.capacity.helpers import SMALL_LAWS, SMALL_PLAN, SMALL_RESPONDER, WORDS
from tests.lm.endpoint import completion, failure, serve


@pytest.fixture
def endpoint():
    with serve(lambda prompt: completion("=1+1, and no more")) as endpoint:
        yield endpoint


def capacity(endpoint, out, *overrides):
    lm = ["lm=openai", "lm.name=a$b$", f"lm.base_url={endpoint.url}", "lm.key_variable=null"]
    return main(["capacity", *lm, "lm.retries=0", f"out={out}", *overrides])


def passport(out):
    return json.loads((out / "passport.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_from_prompts_to_passport(endpoint, tmp_path, capsys):
    rng = np.random.default_rng(0)
    probes = make_probes(SMALL_PLAN, WORDS, Seeds(0, 0, 0))
    replies = {probe.prompt(): SMALL_RESPONDER.reply(probe, rng).text for probe in probes}
    endpoint.respond = lambda prompt: completion(replies.get(prompt, "a probe for cuts"))
    plan = [f"plan.{key}={list(values)}" for key, values in vars(SMALL_PLAN).items()]
    assert capacity(endpoint, tmp_path, *plan, "quality=0.9") == 0

    found = passport(tmp_path)["capacities"]["instruction"]
    assert found["ci_low"] < instruction_capacity(SMALL_LAWS, np.log(9)) < found["ci_high"]
    assert f"{found['value']:.3g} [" in capsys.readouterr().out
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert len(trials) == sum(word in probe.rules for probe in probes for word in probe.text)
    assert set(trials.format_version) == {passport(tmp_path)["format_version"]} == {1}
    assert (tmp_path / "passport.png").read_bytes().startswith(b"\x89PNG")
    limits = {r["messages"][0]["content"]: r["max_completion_tokens"] for r in endpoint.received}
    for probe in probes:
        assert 1.1 * probe.load.length < limits[probe.prompt()] - 64 < 1.5 * probe.load.length


def test_a_model_that_always_collapses_gets_no_number_and_keeps_its_results(
    endpoint, tmp_path, capsys
):
    assert capacity(endpoint, tmp_path) == 0
    assert passport(tmp_path)["requests"]["collapsed"] == 18
    assert all(each["value"] is None for each in passport(tmp_path)["capacities"].values())
    assert "no trial comes before a collapse" in capsys.readouterr().out

    before = contents(tmp_path)
    for change in ("quality=0.9", "seeds.order=1", "lm.name=other"):
        assert capacity(endpoint, tmp_path, change) == 2
        assert "overwrite=true" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert capacity(endpoint, tmp_path, "quality=0.9", "overwrite=true") == 0
    assert passport(tmp_path)["quality"] == 0.9
    assert len(endpoint.received) == 18


def test_failed_requests_are_no_collapses_and_are_asked_again(endpoint, tmp_path):
    answers = {1: failure(500), 3: failure(400, "context length exceeded"), 10: completion("no")}
    endpoint.respond = lambda prompt: answers[prompt.count("->")]
    assert capacity(endpoint, tmp_path) == 0
    counts = {"finished": 0, "collapsed": 6, "cut_off": 0, "failed": 6, "too_long": 6}
    assert passport(tmp_path)["requests"] == counts
    assert set(pd.read_csv(tmp_path / "trials.csv").rules) == {10}
    answers[1] = completion("no")
    assert capacity(endpoint, tmp_path) == 0
    assert passport(tmp_path)["requests"] == counts | {"collapsed": 12, "failed": 0}
    assert len(endpoint.received) == 18 + 12


def test_a_dry_run_counts_and_does_nothing_else(endpoint, tmp_path, capsys):
    assert capacity(endpoint, "null", "dry_run=true") == 0
    assert capacity(endpoint, tmp_path / "out", "dry_run=true") == 0
    assert capsys.readouterr().out.count("18 requests to make") == 2
    assert not endpoint.received and not contents(tmp_path)


def test_files_that_are_not_ours_are_kept(endpoint, tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    assert capacity(endpoint, tmp_path) == 2
    assert (tmp_path / "trials.csv").read_text() == "mine" and not endpoint.received


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("quality=95", "quality must be below 1"),
        ("plan=large", "valid: smoke, standard"),
        ("plan.lengths=[25]", "multiples of 10"),
        ("plan.texts=[1,2]", "one for each length"),
        ("plan.rules=[1,30]", "30 is part of no request"),
        ("seeds.order=-1", "seeds.order"),
        ("words=/no/such/file", "cannot read"),
        ("lm.max_tokens=9", "spare_tokens"),
        ("out=null", "out is missing"),
    ],
)
def test_bad_input_is_refused_before_any_work(endpoint, tmp_path, capsys, override, message):
    assert capacity(endpoint, tmp_path / "out", override) == 2
    assert message in capsys.readouterr().err
    assert not endpoint.received and not contents(tmp_path)


def test_a_missing_library_names_the_extra():
    script = "import sys, statebench.commands.cli as c; sys.modules['rapidfuzz'] = None\n"
    script += "c.main(['capacity'])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[capacity]'" in result.stderr


@pytest.mark.download
def test_a_real_model_answers(tmp_path):
    lm = ["lm=hf", "lm.name=HuggingFaceTB/SmolLM2-135M-Instruct", "device=cpu", "spare_tokens=0"]
    plan = ["plan.lengths=[10]", "plan.distinct=[10]", "plan.rules=[2]"]
    assert main(["capacity", *lm, *plan, f"out={tmp_path}"]) == 0
    assert json.loads((tmp_path / "replies.jsonl").read_text())["text"]
    assert sum(passport(tmp_path)["trials"].values()) == 2
