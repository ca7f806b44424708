"""What follows from a verdict on the Triton kernels. A script stands in for the trial."""

import json
import logging
import math
import os
import sys
import threading

import pytest

from statebench.models.delta_rule.dispatch import FLA_INSTALLED
from statebench.runs import kernel_check
from statebench.runtime.errors import UserError
from statebench.runtime.files import done_once
from statebench.runtime.world import World
from tests.models.test_zoo import build

pytestmark = pytest.mark.skipif(not FLA_INSTALLED, reason="fla-core is only installed on Linux")


def reporting(error):
    return f"echo '{json.dumps({'errors': {'output': 0.0, 'd_k': error}, 'launches': {}})}'"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Checks a model as on a GPU, and gives its back ends and the requests made so far."""
    trial, requests = tmp_path / "trial", tmp_path / "requests"
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "executable", str(trial))
    monkeypatch.setattr(kernel_check, "_adopt", lambda report: None)

    def run(ending, backend="auto", name="gdn_neg", **options):
        trial.write_text(f'#!/bin/sh\necho "$3" >> {requests}\n{ending}\n')
        trial.chmod(0o755)
        model = build(name)
        for mixer in model.mixers:
            mixer.backend, mixer.backend_name = backend, lambda device: "fla"
        kernel_check.check_kernels(model, World(), bf16=True, **options)
        asked = map(json.loads, requests.read_text().splitlines())
        return {mixer.backend for mixer in model.mixers}, list(asked)

    return run


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (reporting(0.5), "d_k is off by 0.5"),
        (reporting(math.nan), "d_k is off by nan"),
        ("echo 'CUDA error: an illegal memory access' >&2; exit 1", "illegal memory access"),
        ("kill -SEGV $$", "signal 11"),
    ],
)
def test_wrong_or_crashing_kernels_are_replaced_unless_named(check, caplog, ending, cause):
    assert check(ending)[0] == {"chunked"}
    assert "DISAGREE" in caplog.text and cause in caplog.text
    with pytest.raises(UserError, match=f"backend=fla was asked for.*{cause}"):
        check(ending, backend="fla")


def test_the_other_rule_moves_to_our_kernel_if_that_is_right(check, monkeypatch):
    def as_on_a_gpu(*_, requested, trains, **__):
        return "fla" if requested == "auto" and trains else "triton"

    monkeypatch.setattr("statebench.models.triton_parity.choose_backend", as_on_a_gpu)
    with pytest.raises(UserError, match=r"dplr_delta_rule.*d_k is off"):
        check(reporting(0.5), name="kda_neg")
    wrong_on_fla = f'case "$3" in *fla*) {reporting(0.5)};; *) {reporting(0)};; esac'
    backends, asked = check(wrong_on_fla, name="kda_neg")
    assert backends == {"triton"}
    assert (asked[-1]["case"]["dplr"], asked[-1]["case"]["gradients"]) == ("triton", True)


@pytest.mark.parametrize(
    ("name", "gate", "bf16"),
    [("slots", "diagonal", False), ("kda_signed", "diagonal", True), ("rwkv7", "gk", True)],
)
def test_the_call_that_a_layer_really_trains_with_is_checked(check, monkeypatch, name, gate, bf16):
    def as_on_a_gpu(device, dtype, *, is_logarithm, trains, **_):
        return "fla" if is_logarithm and trains and dtype.itemsize == 2 else "triton"

    monkeypatch.setattr("statebench.models.triton_parity.choose_backend", as_on_a_gpu)
    (case,) = (x["case"] for x in check(reporting(0), name=name)[1] if x["case"]["gradients"])
    backend = "fla" if gate == "gk" else "triton"
    assert (case["dplr"], case["gate"], case["bf16"]) == (backend, gate, bf16)


def test_a_pass_is_kept_until_the_platform_changes(check, monkeypatch):
    backends, asked = check(reporting(1e-3))
    assert backends == {"auto"}
    uses = {(each["case"]["gradients"], each["case"]["bf16"]) for each in asked}
    assert uses == {(True, True), (False, False)}
    assert check(reporting(0.5)) == ({"auto"}, asked)
    monkeypatch.setenv("TRITON_PTXAS_PATH", "another")
    assert check(reporting(0.5))[0] == {"chunked"}


def test_tuning_is_checked_again_on_the_runs_own_size(check):
    check(reporting(0))
    *_, tuned = asked = check(reporting(0), tune_on=(8, 1024))[1]
    assert (len(asked), tuned["tune_on"], tuned["case"]["gradients"]) == (3, [8, 1024], True)


def test_wrong_tuned_kernels_give_way_to_the_untuned(check, caplog):
    check(reporting(0))
    assert check(reporting(0.5), tune_on=(8, 1024))[0] == {"auto"}
    assert "tuned kernels are not used" in caplog.text


def test_one_does_the_work_while_another_waits_and_says_so(tmp_path, caplog):
    path, waiting, answers = tmp_path / "verdict.json", threading.Event(), []
    second = threading.Thread(
        target=lambda: answers.append(done_once(path, lambda: "second", "compiles", waiting.set))
    )

    def work():
        second.start()
        assert waiting.wait(60)
        return "first"

    with caplog.at_level(logging.INFO, "statebench"):
        assert done_once(path, work, "compiles") == "first"
        second.join()
    assert answers == ["first"]
    assert "waiting while another process compiles" in caplog.text
