import re
from dataclasses import dataclass, field

import numpy as np
import pytest

from statebench.analysis.audit import audit
from statebench.config.grids import run_config
from statebench.lm.answers import read_answer
from statebench.runtime.errors import UserError
from statebench.tasks import TaskError, make_example, training_batch
from statebench.tasks.examples import Address
from statebench.tasks.family import LEVELS
from statebench.training.run import check_run

NAME = r"(TMP|[B-Z](?: [B-Z])*)"
SETTINGS = [
    (),
    ("task.growth=0.2", "task.turnover=0.3", "task.live=[4]"),
    ("task.named=40", "task.turnover=0", "task.values=100"),
    ("task.letters=2", "task.spelling=1", "task.asked=20"),
]


def problem_of(level, *overrides):
    return run_config(["task=growing", f"level={level}", *overrides]).problem()


@dataclass
class Machine:
    """A plain interpreter. It fails on a name that is not live, or is declared twice."""

    values: int
    live: dict = field(default_factory=dict)
    named: set = field(default_factory=set)
    written: list = field(default_factory=list)
    shown: list = field(default_factory=list)
    most_live: int = 0

    def run(self, text):
        for line in text.removesuffix(";").split("; "):
            if match := re.fullmatch(f"del {NAME}", line):
                del self.live[match[1]]
            elif match := re.fullmatch(f"show {NAME}", line):
                self.shown.append(match[1])
            else:
                self.assign(*re.fullmatch(rf"(let )?{NAME} (<-|\+=|\?<-) (.+)", line).groups())
        return self

    def assign(self, declares, name, sign, operand):
        if declares:
            assert name not in self.named
            self.named.add(name)
            self.live[name] = None
        old, new = self.live[name], int(operand) if operand.isdecimal() else self.live[operand]
        self.live[name] = (
            (old + new) % self.values if sign == "+=" else new if sign == "<-" else old
        )
        self.written.append(self.live[name])
        self.most_live = max(self.most_live, len(self.live) - 1)

    @property
    def answer(self):
        return " ".join(f"{name} ?= {self.live[name]};" for name in self.shown)


@pytest.mark.parametrize("overrides", SETTINGS)
@pytest.mark.parametrize("level", LEVELS)
def test_answers_and_labels_are_the_interpreters(level, overrides):
    problem = problem_of(level, *overrides)
    task, decode = problem.task, problem.vocabulary.decode
    for length in (3, 8, 100):
        batch = training_batch(
            problem, seed=2, split="test", step=0, indices=range(8), length=length
        )
        for row in range(8):
            example = make_example(problem, seed=2, split="test", index=row, length=length)
            machine = Machine(task.values).run(decode(example.prompt))
            assert (decode(example.answer), example.names) == (machine.answer, (*machine.shown,))
            assert len(machine.written) == len(machine.named) + length
            assert example.attributes == {"live": machine.most_live}
            assert machine.most_live - int(task.growth * length) in task.live
            before_turnover = task.named or machine.most_live
            assert len(machine.named) - 1 == before_turnover + int(task.turnover * length)
            assert len(np.unique(example.options, axis=0)) == 5
            assert len(set(machine.shown)) == min(task.asked, machine.most_live - 2)

            tokens, ends = batch.tokens[row], batch.statement_ends[row]
            assert tokens[: batch.lengths[row]].tolist() == [*example.prompt, *example.answer]
            assert (
                np.flatnonzero(batch.answer_mask[row]) == len(example.prompt) + example.slots
            ).all()
            assert decode(batch.written[row, ends >= 0]).split() == [*map(str, machine.written)]
            for count, end in enumerate(ends[ends >= 0][:12], 1):
                assert len(Machine(task.values).run(decode(tokens[: end + 1])).written) == count
    assert problem.tokens_per_program(100) == pytest.approx(batch.lengths.mean(), rel=0.3)


def test_each_level_has_its_kind_of_statement_and_the_same_targets():
    signs, targets = {}, set()
    for level in LEVELS:
        problem = problem_of(level)
        example = make_example(problem, seed=0, split="test", index=0, length=60)
        lines = re.findall(rf"; {NAME} (\S+ \S)", problem.vocabulary.decode(example.prompt))
        signs[level] = {re.sub(r"\d", "0", re.sub("[A-Z]", "X", rest)) for _, rest in lines}
        targets.add(tuple(name for name, _ in lines))
    assert [*signs.values()] == [{"?<- 0"}, {"<- 0"}, {"+= 0"}, {"<- X"}]
    assert len(targets) == 1


def test_a_seed_keeps_its_programs():
    problem = problem_of("general", "task.live=[4]", "task.turnover=0.4")
    example = make_example(problem, seed=0, split="test", index=0, length=3)
    assert problem.vocabulary.decode([*example.prompt, *example.answer]) == (
        "let TMP <- 9; let D J L <- 8; let S S T <- 7; let N M H <- 5; let L T M <- 4; del D J L; "
        "let J F H <- 2; TMP <- L T M; L T M <- N M H; N M H <- TMP; show S S T; show N M H; "
        "S S T ?= 7; N M H ?= 4;"
    )


@pytest.mark.parametrize("level", LEVELS)
def test_a_program_can_be_asked_about_on_the_way(level):
    problem = problem_of(level, "task.turnover=0.3")
    prompt, stops = problem.stops(Address(0, "test", 0, 100), 1, [1, 8, 50, 100])
    assert [stop.length for stop in stops] == [7, 49, 100]
    for stop in stops:
        text = problem.vocabulary.decode([*prompt[: stop.end], *stop.query])
        program, answer = re.fullmatch("(.*show [^;]*;) (.*)", text).groups()
        machine = Machine(10).run(program)
        assert (machine.answer, len(machine.written) - len(machine.named)) == (answer, stop.length)
        assert problem.vocabulary.decode(stop.query[stop.slots]).split() == re.findall(
            r"\d", answer
        )


@pytest.mark.parametrize(("live", "length"), [(5, 1024), (16, 1024)])
def test_only_the_easy_levels_have_a_solver_that_tracks_no_state(live, length):
    solving = {}
    for level in LEVELS:
        task = problem_of(level, f"task.live=[{live}]").task
        found = audit(task, level, length, samples=200, seed=0)
        solving[level] = {f.solver for f in found if f.metric == "exact" and f.value == 1}
        if level in ("soluble", "general"):
            assert max(f.value for f in found if f.metric == "choice") < 0.3
    assert "declared" in solving["r_trivial"] and "last_constant" in solving["aperiodic"]
    assert "declared" not in solving["aperiodic"] and not solving["soluble"] | solving["general"]


@pytest.mark.parametrize(
    ("reply", "values"),
    [
        ("B C D ?= 3; C D ?= 4;", ("3", "4")),
        ("So **CD** = 4 and `bcd` is 3.", ("3", "4")),
        ("C D = 4, B C D = 3, F B C D = 9", ("3", "4")),
        ("let B C D <- 3; C D += 4;", (None, None)),
    ],
)
def test_a_reply_is_read_by_whole_names(reply, values):
    assert read_answer(reply, ["B C D", "C D"], problem_of("general").format) == values


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("task.live=[3]", "task.live must be at least 4"),
        ("task.named=8", "task.named=8 is fewer than the 16 live"),
        ("task.named=20 task.growth=0.5", "fewer than the 24 live ones after 16 assignments"),
        ("task.named=20 eval.live=[64]", "eval.live: task.named=20 is fewer"),
        ("task.spelling=7", "task.letters to the power of task.spelling"),
        ("format=rooms", "task=growing has no choice of formats"),
        ("train.supervision=state", "needs a fixed set of registers"),
        ("task=small eval.live=[4]", "eval.live is for task=growing"),
    ],
)
def test_what_is_impossible_is_refused(overrides, cause):
    with pytest.raises((UserError, TaskError), match=cause):
        check_run(run_config(["task=growing"] * ("task=" not in overrides) + overrides.split()))


@pytest.mark.parametrize("level", ["soluble", "general"])
def test_the_audit_sees_that_lookups_answer_a_short_program_of_many_variables(level):
    found = audit(problem_of(level, "task.live=[1024]").task, level, 256, samples=30, seed=0)
    exact = {each.solver: each.value for each in found if each.metric == "exact"}
    assert exact["declared"] < 0.5 < exact["last_1_hops"] < exact["last_4_hops"] == 1


def test_chance_counts_the_variables_that_can_be_asked():
    task = problem_of("general", "task.live=[4]", "task.values=5", "task.asked=9").task
    assert task.chance("exact") == pytest.approx(1 / 25)
