"""From a set of questions to predictions: by log-probability, by generation, or both."""

import dataclasses
import math
import re
from collections.abc import Iterable
from statistics import fmean
from typing import TYPE_CHECKING

from statebench.evaluation.metrics import Prediction, choice_credit
from statebench.lm.answers import read_answer
from statebench.lm.backend import Reply
from statebench.lm.caching import Reader, shared_start
from statebench.lm.phrases import canonical_value
from statebench.lm.questions import TextQuestion
from statebench.lm.wording import Wording

if TYPE_CHECKING:
    from statebench.lm.local import LocalModel

# A whole word, or anything that shows that no word is coming.
_WORD_ENDED = re.compile(r"\s*([\w-]*)[^\w\s-]|\s*([\w-]+)\s")
_PHRASE_ENDED = re.compile(r"\s*[\w -]*[^\w -]")
#: The most that a base model may write for one value.
VALUE_TOKENS = 16
#: Raise this when a prompt's wording or the reading of replies changes. Cells are then scored anew.
SCORING_VERSION = 1


def judge(question: TextQuestion, reply: Reply) -> Prediction:
    """The prediction that a free reply amounts to."""
    predicted: tuple[str | None, ...] = ()
    outcome: str = reply.ending
    if reply.ending == "complete" and question.format:
        predicted = read_answer(reply.text, question.registers, question.format)
        outcome = "unreadable" if None in predicted else "read"
    return _with_reply(question, reply, predicted, outcome)


def most_tokens(model: "LocalModel", questions: Iterable[TextQuestion]) -> int:
    """The longest prompt with its longest option."""
    return max(len(tokens) for each in questions for tokens in _texts(model, each)[2])


def predict(model: "LocalModel", question: TextQuestion) -> Prediction:
    """All three metrics, from one pass over the prompt."""
    text, prompt, options = _texts(model, question)
    # An option's first token may merge with the prompt's last. All are scored from the first
    # token in which any of these texts differ.
    start = shared_start([prompt, *options])
    reader = Reader(model.network, prompt[: start - 1])
    scores = [model.log_probabilities(reader, tokens, start) for tokens in options]
    if not all(math.isfinite(sum(each)) for each in scores):
        return judge(question, Reply("failed", "the logits are not finite", len(prompt)))
    if question.format is None:
        answered = question.blank
    elif model.chat:
        answered = judge(question, model.decode(reader, prompt, model.config.max_tokens))
    else:
        answered = _fill_in(model, reader, text, question)
    return dataclasses.replace(
        answered,
        tokens=len(prompt),
        choice=choice_credit([fmean(each) for each in scores], question.correct_choice),
        option_log_probabilities=tuple(sum(each) for each in scores),
        option_tokens=tuple(len(each) for each in scores),
    )


def _texts(model: "LocalModel", question: TextQuestion) -> tuple[str, list[int], list[list[int]]]:
    """The prompt, its tokens, and those of the prompt with each option."""
    text = model.wrap(question.chat_prompt()) if model.chat else question.prefix
    gap = "" if model.chat and text[-1].isspace() else " "
    return text, model.encode(text), [model.encode(text + gap + each) for each in question.choices]


def _fill_in(
    model: "LocalModel", reader: Reader, prompt: str, question: TextQuestion
) -> Prediction:
    """Left alone, a base model goes on with the program. So it is given the query's fixed words,
    as the models trained here are, and writes each value."""
    assert question.format is not None
    answer, tokens, predicted = "", 0, []
    for register in question.registers:
        query = question.format.templates["query"].replace("{target}", register)
        before, after = query.split("{value}")
        # A space belongs to the token that follows it, so the model must be the one to write it.
        so_far = model.encode(f"{prompt}{answer} {before}".rstrip(" "))
        ended = _PHRASE_ENDED if isinstance(question.format, Wording) else _WORD_ENDED
        reply = model.decode(reader, so_far, VALUE_TOKENS, ended.match)
        if not reply.arrived:
            return judge(question, reply)
        word = "".join(re.findall(r"^\s*([\w-]*)", reply.text))
        if isinstance(question.format, Wording):
            value, _ = question.format.read(f"{before.rstrip()} {reply.text.lstrip()}", register)
            word = value or word
        else:
            value = canonical_value(word, question.format)
        predicted.append(value)
        answer, tokens = f"{answer} {before}{word}{after}", tokens + reply.reply_tokens
    outcome = "unreadable" if None in predicted else "read"
    return _with_reply(question, Reply("complete", answer, 0, tokens), tuple(predicted), outcome)


def _with_reply(
    question: TextQuestion, reply: Reply, predicted: tuple[str | None, ...], outcome: str
) -> Prediction:
    return dataclasses.replace(
        question.blank,
        tokens=reply.prompt_tokens,
        predicted=predicted,
        outcome=outcome,
        reply=reply.text,
        reply_tokens=reply.reply_tokens,
    )
