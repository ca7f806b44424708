"""What any family gets from `Problem`, and the mistakes in one that are refused."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.evaluation.table import read_table
from statebench.runs.folder import RunFolder
from statebench.tasks import (
    Family,
    Lexicon,
    Sample,
    TaskError,
    build_problem,
    build_vocabulary,
    make_example,
    training_batch,
)
from tests.helpers import quick
from tests.lm.endpoint import completion, serve

pytestmark = pytest.mark.usefixtures("unrendered")

COLOURS = ("red", "green", "blue")
CALLS = itertools.count()
FAULTS = {
    "only source of chance": lambda sample: {"prompt": [COLOURS[next(CALLS) % 3], *sample.prompt]},
    "last='red', which is not a number": lambda sample: {"attributes": {"last": "red"}},
    "as a wrong option too": lambda sample: {"wrong": [sample.answer]},
    "other names": lambda sample: {"wrong": [{"first": "red"}]},
    "an empty prompt": lambda sample: {"wrong": []},
    "outside the prompt": lambda sample: {"trace": {len(sample.prompt): sample.answer}},
    "'pink', which its lexicon lacks": lambda sample: {"trace": {0: {"last": "pink"}}},
}


@dataclass(frozen=True)
class Ends(Family):
    """The first and the last of up to `slack` more colours than the length."""

    slack: int = 2
    dense: bool = True
    fault: str | None = None

    def lexicon(self):
        return Lexicon(prompt=COLOURS, names=["first", "last"], values=COLOURS)

    def draw(self, random, length):
        prompt = [COLOURS[i] for i in random.integers(3, size=length + random.integers(self.slack))]
        answer = {"first": prompt[0], "last": prompt[-1]}
        wrong = [{"last": other, "first": prompt[0]} for other in COLOURS if other != prompt[-1]]
        trace = {i: {"last": word} for i, word in enumerate(prompt)} if self.dense else None
        sample = Sample(prompt, answer, wrong, trace)
        return sample._replace(**FAULTS[self.fault](sample)) if self.fault else sample


def problem_of(task):
    format = task.read_format(None)
    return build_problem(task, task.name, format, build_vocabulary(format, task))


@pytest.fixture
def ends(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/ends.yaml").write_text(f"target: {__name__}.Ends\nslack: 2\ndense: true")
    return [f"config_dir={tmp_path}", "task=ends"]


def test_a_batch_holds_the_examples_and_their_labels():
    problem, address = problem_of(Ends("ends")), {"seed": 3, "split": "test", "length": 4}
    batch = training_batch(problem, step=0, indices=range(12), **address)
    examples = [make_example(problem, index=index, **address) for index in range(12)]
    assert len(set(batch.lengths)) == 2
    assert {example.correct_option for example in examples} == {0, 1, 2}
    for row, example in enumerate(examples):
        words = problem.vocabulary.decode(example.prompt).split()
        text = f"{' '.join(words)} first ?= {words[0]}; last ?= {words[-1]};"
        assert problem.vocabulary.decode(batch.tokens[row]) == text
        assert np.array_equal(
            batch.tokens[row][batch.answer_mask[row]], example.answer[example.slots]
        )
        assert len({option.tobytes() for option in example.options}) == 3
        assert np.array_equal(batch.written[row, : len(words)], example.prompt)
        assert batch.states[row, : len(words)].tolist() == [[-1, COLOURS.index(w)] for w in words]


def test_every_part_of_an_address_gives_other_examples():
    def drawn(**changed):
        address = {"seed": 0, "split": "train", "step": 0, "indices": [0], "length": 40} | changed
        return training_batch(problem_of(Ends("ends")), **address).tokens[0, :40].tobytes()

    changes = [{}, {}, {"seed": 1}, {"split": "test"}, {"step": 1}, {"indices": [1]}]
    assert len({drawn(**each) for each in changes}) == 5


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sample_is_refused(fault):
    with pytest.raises(TaskError, match=f"Ends.draw gave .*{fault}"):
        make_example(problem_of(Ends("ends", fault=fault)), seed=0, split="test", index=0, length=4)


def test_its_fields_are_checked_however_it_is_built():
    with pytest.raises(TaskError, match=r"task\.slack must be a whole number"):
        replace(Ends("ends"), slack=0.5)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train level=soluble", "level would have no effect"),
        ("export format=rooms", "format would have no effect"),
        ("train +task.slak=3", "unknown key task.slak; valid keys: name, slack"),
        ("train task.slak=3", "did you mean task.slack"),
        ("train task.dense=false", "needs dense labels"),
        ("train eval.filler_shares=[0.5]", "has no filler"),
        ("train train.stages=[{length:4,variables:[2]}]", "unknown key train.stages.variables"),
        ("train task.target=os.getcwd", "not a subclass of Family"),
        ("train task.target=nowhere.Ends", "cannot import nowhere.Ends"),
        ("audit", "task=ends has no solvers to audit"),
        ("certify", "is for StateBench"),
    ],
)
def test_what_does_not_apply_is_refused(ends, command, cause, capsys):
    assert main([*command.split(), *ends]) == 2
    assert cause in capsys.readouterr().err


def test_a_stage_sets_its_fields_and_the_run_reads_back(ends, tmp_path, capsys):
    overrides = quick(*ends, f"run_dir={tmp_path / 'run'}", "train.stages=[{length:2,slack:1.0}]")
    assert main(["train", *overrides]) == 0
    config = RunFolder(tmp_path / "run").read().config
    assert config == run_config(overrides)
    assert [type(stage.task["slack"]) for stage in config.train.stages] == [int]
    assert main(["eval", f"run={tmp_path / 'run'}", "data=rows.jsonl"]) == 2
    assert "rows, which a run on task=ends cannot read" in capsys.readouterr().err


def test_a_language_model_is_asked_and_read(ends, tmp_path):
    def solve(prompt):
        words = prompt.split("\n\n")[1].split()
        return completion(f"first is {words[0]}, and last is {words[-1].upper()}.")

    with serve(solve) as endpoint:
        lm = ["lm=openai", "lm.name=x", f"lm.base_url='{endpoint.url}'", "lm.key_variable=null"]
        small = ["eval.samples=4", "eval.lengths=[8]", f"run_dir={tmp_path / 'lm'}"]
        assert main(["eval", *lm, *ends, *small]) == 0
    rows = read_table(tmp_path / "lm/eval/results.csv")
    assert [(row.level, row.value) for row in rows if row.metric == "exact"] == [("ends", 1)]
