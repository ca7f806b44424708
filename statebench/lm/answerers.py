"""Local and hosted language models as answerers, each with a folder that is kept as a run's is."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from tqdm import tqdm

from statebench.evaluation.cells import Cell
from statebench.evaluation.evaluator import NotRun, Subject
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.store import (
    LM_FORMAT_VERSION,
    LM_RECORD,
    PRETRAINED,
    Result,
    Store,
    read_lm_record,
)
from statebench.lm.backend import Backend, Request, needs_extra
from statebench.lm.questions import UNREADABLE, TextQuestion
from statebench.lm.replies import Bill, Replies
from statebench.lm.scoring import SCORING_VERSION, VALUE_TOKENS, judge, most_tokens, predict
from statebench.lm.settings import HFConfig, LMConfig
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.files import locked, make_writable_folder, write_atomically
from statebench.runtime.schema import differences, digest, to_data
from statebench.runtime.world import World

#: The settings that a results table names, where they are not the defaults.
NAMED = ("revision", "dtype", "max_tokens", "past_context", "temperature", "extra", "limit_field")
REFUSED = "the endpoint refused"


def open_backend(config: LMConfig, device: str = "auto") -> Backend:
    """This loads no weights and sends no request."""
    if isinstance(config, HFConfig):
        with needs_extra("hf"):
            from statebench.lm.local import LocalModel
        return LocalModel(config, device)
    with needs_extra("openai"):
        from statebench.lm.hosted import HostedModel
    return HostedModel(config)


def lm_answerer(config: LMConfig, backend: Backend, run_dir: str | None) -> "LMAnswerer":
    kind = _Local if isinstance(config, HFConfig) else _Hosted
    return kind(config, backend, run_dir)


class LMAnswerer(ABC):
    reuses_cells: bool

    def __init__(self, config: LMConfig, backend: Backend, run_dir: str | None) -> None:
        self.config, self.backend, self.world = config, backend, World()
        self.identity = identity = backend.identity()
        name = Path(identity["name"]).name if identity.get("folder") else identity["name"]
        variant = _departures(config, identity.get("chat"))
        self.subject = Subject(name, PRETRAINED, PRETRAINED, 0, variant)
        slug = re.sub(r"[^\w.-]+", "-", name)[-80:]
        self.folder = RunFolder(path := Path(run_dir or f"runs/lm-{slug}-{digest(identity)}"))
        self.store = Store(self.folder, digest([identity, SCORING_VERSION]))
        if (path / LM_RECORD).exists():
            if read_lm_record(self.folder)[0] != identity:
                raise UserError(f"run_dir={path} holds another model or other settings")
        elif path.is_dir() and any(p.is_file() and p.name[0] != "." for p in path.rglob("*")):
            raise UserError(f"run_dir={path} holds other files; choose an empty folder")

    @abstractmethod
    def answer(self, cell: Cell) -> Sequence[Prediction]: ...

    @abstractmethod
    def bill(self, cells: Sequence[Cell]) -> Bill: ...

    def key(self, cell: Cell) -> dict[str, Any]:
        own = {name: getattr(cell, name) for name in ("level", "format", "length", "samples")}
        variant = " ".join([*self.subject.variant, *cell.variant])
        return own | {"variant": variant, "source": cell.source}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Its folder, locked and marked as this model's."""
        self.backend.prepare()
        make_writable_folder(self.folder.evaluation)
        with locked(self.folder.path):
            versions = {"format_version": LM_FORMAT_VERSION, "scoring_version": SCORING_VERSION}
            record = versions | {"identity": self.identity}
            write_atomically(self.folder.path / LM_RECORD, json.dumps(record, indent=2))
            yield


def check_answered(results: Sequence[Result]) -> None:
    answers = [prediction for result in results for prediction in result.predictions]
    if answers and all(each.outcome == "failed" for each in answers):
        raise UserError(f"every request failed, the first with: {answers[0].reply}")
    if all(result.status.startswith(f"not run: {REFUSED}") for result in results):
        raise UserError(results[0].status.removeprefix("not run: "))


class _Local(LMAnswerer):
    """It gives log-probabilities too."""

    backend: Any
    reuses_cells = True

    def key(self, cell: Cell) -> dict[str, Any]:
        reasons = self.backend.chat and self.backend.reasoning_ends
        return super().key(cell) | ({"reasoning": "left out"} if reasons else {})

    def answer(self, cell: Cell) -> list[Prediction]:
        # All or none: scoring only the programs that fit would favour the easy ones.
        if cause := self.backend.too_long(most_tokens(self.backend, _questions(cell))):
            raise NotRun(cause)
        asked = tqdm(_questions(cell), total=cell.samples, leave=False, disable=None)
        return [predict(self.backend, question) for question in asked]

    def bill(self, cells: Sequence[Cell]) -> Bill:
        chat, read, written = self.backend.chat, [], 0
        for cell in cells:
            stored = self.store.get(self.key(cell))
            for each in () if stored and stored.status == "ok" else _questions(cell):
                read.append(self.backend.count_tokens(each.chat_prompt() if chat else each.prefix))
                written += self.config.max_tokens if chat else VALUE_TOKENS * len(each.registers)
        done = sum(cell.samples for cell in cells) - len(read)
        return Bill(done, len(read), sum(read), written, estimated=False)


class _Hosted(LMAnswerer):
    reuses_cells = False  # they are made anew from the stored replies

    @cached_property
    def replies(self) -> Replies:
        return Replies(self.backend, self.folder.path / "replies.jsonl")

    def answer(self, cell: Cell) -> list[Prediction]:
        if any(question.format is None for question in _questions(cell)):
            raise NotRun(f"{UNREADABLE.format(cell.format)}; lm=hf scores `choice`")
        replies = self.replies.ask(self._requests(cell), cell.samples)
        if refused := [reply.text for reply in replies if reply.ending == "too_long"]:
            raise NotRun(
                f"{len(refused)} prompts, with their replies of lm.max_tokens="
                f"{self.config.max_tokens}, are beyond the model's context: {refused[0]}"
            )
        if refused := [reply.text for reply in replies if reply.ending == "refused"]:
            raise NotRun(f"{REFUSED} {len(refused)} prompts: {refused[0]}")
        return [judge(*pair) for pair in zip(_questions(cell), replies, strict=True)]

    def bill(self, cells: Sequence[Cell]) -> Bill:
        return self.replies.bill(request for cell in cells for request in self._requests(cell))

    def _requests(self, cell: Cell) -> Iterator[Request]:
        readable = (question for question in _questions(cell) if question.format)
        return (Request(question.chat_prompt(), self.config.max_tokens) for question in readable)


def _questions(cell: Cell) -> Iterable[TextQuestion]:
    return cell.examples(range(cell.samples))


def _departures(config: LMConfig, chat: bool | None) -> tuple[str, ...]:
    file = resources.files("statebench.configs") / "lm" / f"{config.kind}.yaml"
    defaults = yaml.safe_load(file.read_bytes())
    ours = {key: value for key, value in to_data(config).items() if key in NAMED}
    if chat is False:
        del ours["max_tokens"]  # a base model writes no free reply
    changed = differences({"lm": ours}, {"lm": {key: defaults[key] for key in ours}})
    return (*(["lm.chat=true"] if chat else []), *changed)
