"""`lm=openai`, through the real client, against a server on loopback."""

import json
import signal
import threading
import time
from collections import Counter

import pytest

from statebench.commands.cli import main
from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.evaluation.table import read_table
from statebench.lm.credentials import key_for
from statebench.lm.settings import lm_config
from statebench.tasks.swaps.interpreter import parse, run
from tests.helpers import QUICK_EVAL, snapshot, start, wait_for
from tests.lm.endpoint import completion, failure, serve

pytestmark = pytest.mark.usefixtures("unrendered")

KEY = "sk-test-0123456789abcdef"
CODE = run_config([]).format


def solve(prompt):
    state = run(parse(prompt.split("\n\n")[-2] + "\n", CODE, 10), 10)
    return completion("Done:\n" + "\n".join(f"- {name}: {state[name]}" for name in sorted(state)))


@pytest.fixture
def endpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serve(solve) as endpoint:
        yield endpoint


def arguments(endpoint, *overrides):
    settings = {"lm.base_url": endpoint.url, "eval.lengths": "[8]", "eval.samples": 8}
    settings |= {"lm.name": "org/solver", "plot.slices": "false", "out": "out"}
    settings |= {"lm.key_variable": "OPENAI_API_KEY"}
    settings |= dict(each.split("=", 1) for each in overrides)
    return ["eval", "lm=openai", *(f"{key}={value}" for key, value in settings.items())]


def scores(folder):
    rows = read_table(folder / "out" / "results.csv")
    return {row.metric: (row.value, row.n) for row in rows if row.variables == "all"}


def in_turn(*responses):
    """The nth distinct prompt gets the nth way of responding, and any later one is solved."""
    order, lock = {}, threading.Lock()

    def respond(prompt):
        with lock:
            place = order.setdefault(prompt, len(order))
        return (responses[place] if place < len(responses) else solve)(prompt)

    return respond


def test_a_solver_is_right_and_nothing_is_paid_for_twice(endpoint, tmp_path):
    assert main(arguments(endpoint)) == 0
    assert scores(tmp_path) == {
        **{"exact": (1, 8), "variable": (1, 8), "choice": (None, 0)},
        **{"unreadable": (0, 8), "cut_off": (0, 8), "failed": (0, 8)},
    }
    first = json.loads((tmp_path / "out" / "predictions.jsonl").read_text().splitlines()[0])
    words = len(endpoint.received[0]["messages"][0]["content"].split())
    assert (first["tokens"], first["reply_tokens"]) == (words, 30)
    assert endpoint.keys == {f"Bearer {KEY}"}
    sent = endpoint.received[0]
    assert (sent["model"], sent["temperature"], sent["max_completion_tokens"]) == (
        "org/solver",
        0,
        4096,
    )

    assert main(arguments(endpoint, "eval.samples=10", "lm.max_tokens=100")) == 0
    assert len(endpoint.received) == 10


def test_429_500_and_a_time_out_are_retried(endpoint, tmp_path):
    tries, retried = Counter(), threading.Event()

    def unsteady(prompt):
        tries[prompt] += 1
        if tries[prompt] == 3:
            retried.wait(60)  # until the client has given up on this try
        if tries[prompt] == 4:
            retried.set()
        return {1: failure(429), 2: failure(500)}.get(tries[prompt]) or solve(prompt)

    endpoint.respond = in_turn(unsteady)
    assert main(arguments(endpoint, "lm.timeout=1", "eval.samples=2")) == 0
    assert scores(tmp_path)["exact"] == (1, 2)
    assert list(tries.values()) == [4]


def test_failed_cut_off_and_unreadable_replies_are_told_apart(endpoint, tmp_path, capsys):
    endpoint.respond = in_turn(
        lambda _: failure(500, f"your key {KEY} broke us"),
        lambda _: (200, b"<html>"),
        lambda _: completion("a = 1, and then", "length", tokens=4096),
        lambda _: completion(None),
        lambda _: completion(" ".join(f"{name} = 77;" for name in [*"abcde", "TMP"])),
    )
    assert main(arguments(endpoint, "lm.retries=1")) == 0
    assert scores(tmp_path) == {
        **{"exact": (0.6, 5), "variable": (0.6, 5), "choice": (None, 0)},
        **{"unreadable": (1 / 8, 8), "cut_off": (1 / 8, 8), "failed": (2 / 8, 8)},
    }
    printed = "".join(capsys.readouterr())
    assert "1 unreadable, 1 cut_off, 2 failed" in printed
    assert KEY not in printed
    assert not any(KEY.encode() in content for content in snapshot(tmp_path).values())

    endpoint.respond, endpoint.received[:] = solve, []
    assert main(arguments(endpoint)) == 0
    assert len(endpoint.received) == 2
    assert main(arguments(endpoint, "lm.max_tokens=9000")) == 0
    assert len(endpoint.received) == 3
    assert scores(tmp_path)["exact"] == (6 / 8, 8)


def test_cut_off_replies_do_not_lengthen_the_horizon(endpoint, capsys):
    endpoint.respond = in_turn(*[solve] * 21, *[lambda _: completion("Let me", "length")] * 19)
    assert main(arguments(endpoint, "eval.lengths=[8,16]", "eval.samples=20")) == 0
    printed = capsys.readouterr().out
    assert "1/20   1.000" in printed
    assert "throughout): 8\n" in printed


@pytest.mark.parametrize("override", ["level=genral", "eval.seed=5", "data=rows.jsonl"])
def test_a_stored_model_is_not_passed_off_as_scored_on_something_else(endpoint, tmp_path, override):
    assert main(arguments(endpoint, "run_dir=mine", "eval.samples=1")) == 0
    before = snapshot(tmp_path)
    assert main(["eval", "run=mine", "out=out", override]) == 2
    assert snapshot(tmp_path) == before


@pytest.mark.slow
def test_a_kill_halfway_loses_no_reply(endpoint, tmp_path):
    released = threading.Event()
    endpoint.respond = in_turn(*[solve] * 4, lambda prompt: released.wait() and solve(prompt))
    process = start(*arguments(endpoint, "lm.concurrency=1"))
    wait_for(lambda: len(endpoint.received) == 5, process)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    released.set()
    (replies,) = tmp_path.glob("runs/*/replies.jsonl")
    replies.write_bytes(replies.read_bytes() + b'{"format_version": 1, "mod')

    for _ in range(2):
        assert main(arguments(endpoint)) == 0
        assert len(endpoint.received) == 5 + 4
    assert scores(tmp_path)["exact"] == (1, 8)


def test_concurrency_is_used_and_bounded(endpoint):
    together, active, seen = threading.Barrier(3, timeout=60), [], []

    def respond(prompt):
        active.append(prompt)
        seen.append(len(active))
        together.wait()
        active.remove(prompt)
        return solve(prompt)

    endpoint.respond = respond
    assert main(arguments(endpoint, "lm.concurrency=3", "eval.samples=9")) == 0
    assert max(seen) == 3


def test_a_dry_run_counts_and_needs_no_key(endpoint, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert main(arguments(endpoint, "dry_run=true", "level=aperiodic,general")) == 0
    printed = capsys.readouterr().out
    assert "16 requests to make, and 0 already stored" in printed
    assert "at most 65,536 reply tokens" in printed
    assert not endpoint.received
    assert not list(tmp_path.iterdir())


def test_a_prompt_beyond_the_context_is_listed(endpoint, tmp_path):
    endpoint.respond = in_turn(lambda _: failure(400, "maximum context length is 9 tokens"))
    assert main(arguments(endpoint)) == 0
    for row in read_table(tmp_path / "out" / "results.csv"):
        assert row.value is None
        assert "beyond the model's context" in row.status


@pytest.mark.parametrize(("status", "cause", "most"), [(401, "refused", 4), (503, "in a row", 19)])
def test_a_hopeless_endpoint_stops_the_command(endpoint, capsys, status, cause, most):
    endpoint.respond = lambda _: failure(status, f"bad key {KEY}")
    assert main(arguments(endpoint, "eval.samples=40", "lm.retries=0")) == 2
    message = capsys.readouterr().err
    assert cause in message
    assert KEY not in message
    assert len(endpoint.received) <= most


def test_another_server_gets_nothing_of_the_openai_account_by_default(endpoint, monkeypatch):
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    assert main([each for each in arguments(endpoint) if "key_variable" not in each]) == 0
    assert endpoint.keys == {"Bearer none"}
    assert not any(KEY in value for value in endpoint.headers)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", KEY),
        ("https://eu.api.openai.com/v1", KEY),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://example.org/api.openai.com", None),
    ],
)
def test_the_default_key_is_for_openais_own_address_alone(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    data = compose("eval_lm", ["lm=openai", "lm.name=m", f"lm.base_url={url}"])
    assert key_for(lm_config(data["lm"])) == key


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("lm.base_url=null", "there is no default"),
        (f"lm.base_url=http://me:{KEY}@127.0.0.1/v1", "no password"),
        (f"lm.key_variable={KEY}", "not hold the key"),
        ("lm.key_variable=UNSET_VARIABLE", "holds no usable key"),
        (f"+lm.extra.api_key={KEY}", "must hold no key"),
        (f"+lm.extra.headers.Authorization={KEY}", "must hold no key"),
        ("lm.name=null", "lm.name is missing"),
        ("lm.concurrency=0", "lm.concurrency must be positive"),
        ("eval.precision=bf16", "applies to trained runs"),
        ("level=hard", "valid: aperiodic"),
    ],
)
def test_bad_settings_are_refused_before_any_request(endpoint, capsys, override, cause):
    assert main(arguments(endpoint, override)) == 2
    message = capsys.readouterr().err
    assert cause in message
    assert KEY not in message
    assert not endpoint.received


def test_a_folder_holds_one_model(endpoint, trained, capsys):
    assert main(arguments(endpoint, "run_dir=mine", "eval.samples=1")) == 0
    assert main(arguments(endpoint, "run_dir=mine", "lm.name=other")) == 2
    assert main(arguments(endpoint, f"run_dir={trained}")) == 2
    message = capsys.readouterr().err
    assert "holds another model" in message
    assert "holds other files" in message


@pytest.mark.rendered
def test_levels_and_formats_sweep_into_one_figure(endpoint, tmp_path, capsys):
    endpoint.respond = lambda _: completion("no idea")
    assert main(arguments(endpoint, "level=soluble,general", "format=code,cubes")) == 0
    rows = read_table(tmp_path / "out" / "results.csv")
    statuses = {(row.level, row.format): row.status for row in rows}
    assert "colours cannot be added" in statuses.pop(("soluble", "cubes"))
    assert list(statuses.values()) == ["ok"] * 3
    figure = tmp_path / "out" / "level_by_format.png"
    drawn = figure.read_bytes()
    figure.unlink()
    assert main(["plot", "table=out/results.csv", "caption=true"]) == 0
    assert figure.read_bytes() == drawn

    assert main(arguments(endpoint, "level=soluble", "format=cubes")) == 2
    assert "colours cannot be added" in capsys.readouterr().err


def test_a_trained_run_and_a_language_model_share_a_table(endpoint, trained, tmp_path):
    assert main(arguments(endpoint, f"run={trained}", "plot.slices=true", "plot.floor=true")) == 0
    both = ["eval", f"run={trained},runs/*", "out=again", "plot.slices=false", *QUICK_EVAL]
    assert main(both) == 0
    assert len(endpoint.received) == 8
    for out in ("out", "again"):
        lines = (tmp_path / out / "predictions.jsonl").read_text().splitlines()
        first = [
            each for each in map(json.loads, lines) if (each["length"], each["index"]) == (8, 0)
        ]
        assert len({each["run"] for each in first}) == 2
        assert first[0]["gold"] == first[1]["gold"]


def test_exported_rows_are_the_same_questions(endpoint, tmp_path):
    assert main(["export", "length=8", "samples=8", "out=rows.jsonl"]) == 0
    assert main(arguments(endpoint)) == 0
    generated = ("eval.lengths", "eval.samples")
    assert (
        main([a for a in arguments(endpoint, "data=rows.jsonl") if not a.startswith(generated)])
        == 0
    )
    assert len(endpoint.received) == 8
    assert scores(tmp_path)["exact"] == (1, 8)


def truncating(prompt):
    status, body = completion("I see no program.")
    return status, body | {"usage": {"prompt_tokens": 256, "completion_tokens": 6}}


def declining(prompt):
    status, body = completion(None)
    body["choices"][0]["message"]["refusal"] = "I cannot help with that."
    return status, body


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (truncating, "truncated the prompt: it read 256 tokens"),
        (declining, "refused 20 prompts: I cannot help"),
        (lambda _: failure(400, "input and max_tokens exceed the context limit"), "context"),
        (lambda _: failure(400, "longer than the maximum model length of 512"), "context"),
        (lambda _: failure(400, "nein"), "refused 20 prompts"),
        (lambda _: failure(413), "context"),
    ],
)
def test_a_prompt_that_was_not_read_is_not_run_and_is_asked_again(
    endpoint, tmp_path, respond, cause
):
    command = arguments(endpoint, "eval.lengths=[8,256]", "eval.samples=20")

    def exact():
        assert main(command) == 0
        return [row for row in read_table(tmp_path / "out/results.csv") if row.metric == "exact"]

    endpoint.respond = lambda prompt: (respond if len(prompt) > 2000 else solve)(prompt)
    short, long = exact()
    assert (short.value, long.value) == (1, None)
    assert long.status.startswith("not run") and cause in long.status
    endpoint.respond = solve
    assert [row.value for row in exact()] == [1, 1]


def test_a_cut_that_leaves_a_token_a_word_shows_against_shorter_prompts(endpoint, tmp_path):
    def respond(prompt):
        usage = {"prompt_tokens": min(1024, 2 * len(prompt.split()))}
        return 200, solve(prompt)[1] | {"usage": usage}

    endpoint.respond = respond
    for _ in range(2):  # the second time, the shorter ones are stored
        assert main(arguments(endpoint, "eval.lengths=[128,256]", "eval.samples=2")) == 0
        rows = read_table(tmp_path / "out/results.csv")
        assert [row.value for row in rows if row.metric == "exact"] == [1, None]


def test_a_slight_cut_shows_with_no_shorter_prompt_and_is_not_stored(endpoint, tmp_path):
    def exact(window):
        def respond(prompt):
            usage = {"prompt_tokens": min(window, len(prompt.split()))}
            return 200, solve(prompt)[1] | {"usage": usage}

        endpoint.respond, endpoint.received[:] = respond, []
        assert main(arguments(endpoint, "eval.lengths=[256]", "eval.samples=4")) == 0
        return scores(tmp_path)["exact"]

    assert exact(window=700) == (None, 0)
    assert exact(window=4096) == (1, 4)
    assert len(endpoint.received) == 4 + 1  # one probe serves them all


@pytest.mark.parametrize(
    ("first", "limit"),
    [(completion("a =", "length", tokens=40), 100), (completion("a =", "stop", tokens=100), 200)],
    ids=["the context ended it", "the limit ended it, and the endpoint said stop"],
)
def test_a_cut_reply_is_asked_again_once_it_may_fit(endpoint, tmp_path, first, limit):
    endpoint.respond = lambda _: first
    assert main(arguments(endpoint, "lm.max_tokens=100")) == 0
    assert scores(tmp_path)["cut_off"] == (1, 8)
    endpoint.respond = solve
    assert main(arguments(endpoint, f"lm.max_tokens={limit}")) == 0
    assert scores(tmp_path)["exact"] == (1, 8)


@pytest.mark.parametrize(("room", "exact"), [(1, (1, 8)), (0, (None, 0))])
def test_requests_that_share_a_context_go_fewer_at_a_time(endpoint, tmp_path, room, exact):
    active = []

    def respond(prompt):
        active.append(prompt)
        time.sleep(0.05)
        is_full = len(active) > room
        active.remove(prompt)
        return failure(500, "Context size has been exceeded.") if is_full else solve(prompt)

    endpoint.respond = respond
    assert main(arguments(endpoint, "lm.retries=0")) == 0
    assert scores(tmp_path)["exact"] == exact


def test_content_that_is_no_text_is_a_failure(endpoint, tmp_path):
    endpoint.respond = in_turn(lambda _: completion({"text": "a ?= 1;"}))
    assert main(arguments(endpoint)) == 0
    assert scores(tmp_path)["failed"] == (1 / 8, 8)


def test_another_limit_field_is_asked_anew(endpoint):
    for field in ("max_completion_tokens", "max_tokens", "max_completion_tokens"):
        assert main(arguments(endpoint, f"lm.limit_field={field}")) == 0
    assert ["max_tokens" in request for request in endpoint.received] == [False] * 8 + [True] * 8


def test_a_table_with_no_list_of_runs_is_replaced_only_when_asked(endpoint, trained, tmp_path):
    assert main(["eval", f"run={trained}", "out=out", "plot.slices=false", *QUICK_EVAL]) == 0
    (tmp_path / "out/runs.json").unlink()
    assert main(arguments(endpoint, f"run={trained}")) == 2
    assert main(arguments(endpoint, f"run={trained}", "overwrite=true")) == 0
    assert {row.model for row in read_table(tmp_path / "out/results.csv")} == {
        "gdn_neg",
        "org/solver",
    }
