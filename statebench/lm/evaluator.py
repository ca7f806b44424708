"""Scoring a language model on sets of questions, into a folder that is kept as a run's is."""

import dataclasses
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from statebench.config import compose
from statebench.errors import UserError
from statebench.evaluation.report import write_report, write_tables
from statebench.evaluation.store import LM_FORMAT_VERSION, LM_RECORD, Result, Store, read_lm_record
from statebench.files import locked, make_writable_folder, write_atomically
from statebench.lm.backend import Backend, Request
from statebench.lm.questions import UNREADABLE, QuestionSet
from statebench.lm.replies import Bill, Replies
from statebench.lm.scoring import SCORING_VERSION, VALUE_TOKENS, judge, most_tokens, predict
from statebench.lm.settings import HFConfig, LMConfig
from statebench.runs import RunFolder
from statebench.schema import differences, digest, to_data
from statebench.settings import PlotConfig

#: The settings that a results table names, where they are not the defaults.
NAMED = ("revision", "dtype", "max_tokens", "past_context", "temperature", "extra", "limit_field")
REFUSED = "not run: the endpoint refused"


class Evaluator:
    def __init__(self, config: LMConfig, backend: Backend, run_dir: str | None) -> None:
        self.config, self.backend = config, backend
        self.identity = backend.identity()
        name = self.identity["name"]
        self.name: str = Path(name).name if self.identity.get("folder") else name
        slug = re.sub(r"[^\w.-]+", "-", self.name)[-80:]
        self.folder = RunFolder(Path(run_dir or f"runs/lm-{slug}-{digest(self.identity)}"))
        self.store = Store(self.folder, digest([self.identity, SCORING_VERSION]))
        self._check_folder()
        self.replies = Replies(backend, self.folder.path / "replies.jsonl")
        #: A local model also gives log-probabilities.
        self.local: Any = backend if isinstance(config, HFConfig) else None
        self.variant = _departures(config, self.identity.get("chat"))

    def bill(self, sets: Sequence[QuestionSet]) -> Bill:
        if not self.local:
            return self.replies.bill(request for each in sets for request in self._requests(each))
        missing = [each for each in sets if not self._stored(each)]
        chat, read, written = self.local.chat, [], 0
        for each in (question for unscored in missing for question in unscored.questions()):
            read.append(self.backend.count_tokens(each.chat_prompt() if chat else each.prefix))
            written += self.config.max_tokens if chat else VALUE_TOKENS * len(each.registers)
        stored = sum(each.samples for each in sets) - len(read)
        return Bill(stored, len(read), sum(read), written, estimated=False)

    def evaluate(self, sets: Sequence[QuestionSet], plot: PlotConfig) -> list[Result]:
        self.backend.prepare()
        make_writable_folder(self.folder.evaluation)
        with locked(self.folder.path):
            versions = {"format_version": LM_FORMAT_VERSION, "scoring_version": SCORING_VERSION}
            record = versions | {"identity": self.identity}
            write_atomically(self.folder.path / LM_RECORD, json.dumps(record, indent=2))
            try:
                asked = tqdm(sets, "evaluating", leave=False, disable=None)
                results = [self._stored(each) or self._score(each) for each in asked]
            finally:
                self.store.keep_current(map(self._settings, sets))
                if stored := self.store.all():
                    write_tables(self.folder.evaluation, stored)
            write_report(self.folder.evaluation, stored, plot)
        answers = [prediction for result in results for prediction in result.predictions]
        if answers and all(each.outcome == "failed" for each in answers):
            raise UserError(f"every request failed, the first with: {answers[0].reply}")
        if all(result.status.startswith(REFUSED) for result in results):
            raise UserError(results[0].status.removeprefix("not run: "))
        return results

    def _check_folder(self) -> None:
        path = self.folder.path
        if (path / LM_RECORD).exists():
            if read_lm_record(self.folder)[0] != self.identity:
                raise UserError(f"run_dir={path} holds another model or other settings")
        elif path.is_dir() and any(p.is_file() and p.name[0] != "." for p in path.rglob("*")):
            raise UserError(f"run_dir={path} holds other files; choose an empty folder")

    def _stored(self, questions: QuestionSet) -> Result | None:
        """An endpoint's cells are always made anew from its stored replies."""
        result = self.store.get(self._settings(questions)) if self.local else None
        return result if result and result.status == "ok" else None

    def _score(self, questions: QuestionSet) -> Result:
        result = self._labelled(questions.result)
        if result.status == "ok":
            result = (self._run if self.local else self._ask)(result, questions)
        self.store.put(self._settings(questions), result, questions.origin)
        return result

    def _run(self, result: Result, questions: QuestionSet) -> Result:
        # All or none: scoring only the programs that fit would favour the easy ones.
        if cause := self.local.too_long(most_tokens(self.local, questions.questions())):
            return dataclasses.replace(result, status=f"not run: {cause}")
        asked = tqdm(questions.questions(), total=questions.samples, leave=False, disable=None)
        return dataclasses.replace(result, predictions=tuple(predict(self.local, q) for q in asked))

    def _ask(self, result: Result, questions: QuestionSet) -> Result:
        if any(question.format is None for question in questions.questions()):
            cause = UNREADABLE.format(result.format)
            return dataclasses.replace(result, status=f"not run: {cause}; lm=hf scores `choice`")
        replies = self.replies.ask(self._requests(questions), questions.samples)
        if refused := [reply.text for reply in replies if reply.ending == "too_long"]:
            status = (
                f"not run: {len(refused)} prompts, with their replies of lm.max_tokens="
                f"{self.config.max_tokens}, are beyond the model's context: {refused[0]}"
            )
            return dataclasses.replace(result, status=status)
        if refused := [reply.text for reply in replies if reply.ending == "refused"]:
            status = f"{REFUSED} {len(refused)} prompts: {refused[0]}"
            return dataclasses.replace(result, status=status)
        pairs = zip(questions.questions(), replies, strict=True)
        return dataclasses.replace(result, predictions=tuple(judge(*pair) for pair in pairs))

    def _requests(self, questions: QuestionSet) -> Iterator[Request]:
        for question in questions.questions():
            if question.format is not None:
                yield Request(question.chat_prompt(), self.config.max_tokens)

    def _labelled(self, result: Result) -> Result:
        return dataclasses.replace(
            result,
            run=self.store.run_name,
            model=self.name,
            variant=" ".join([*self.variant, result.variant]).strip(),
            recipe=self.store.weights,
        )

    def _settings(self, questions: QuestionSet) -> dict[str, object]:
        result = self._labelled(questions.result)
        named = ("level", "format", "length", "variant")
        settings = {key: getattr(result, key) for key in named}
        if self.local and self.local.chat and self.local.reasoning_ends:
            settings["reasoning"] = "left out"  # earlier releases read it as the answer
        return settings | {"samples": questions.samples, "source": questions.source}


def _departures(config: LMConfig, chat: bool | None) -> list[str]:
    defaults = compose("eval_lm", [f"lm={config.kind}"])["lm"]
    ours = {key: value for key, value in to_data(config).items() if key in NAMED}
    if chat is False:
        del ours["max_tokens"]  # a base model writes no free reply
    return ["lm.chat=true"] * bool(chat) + differences(
        {"lm": ours}, {"lm": {key: defaults[key] for key in ours}}
    )
