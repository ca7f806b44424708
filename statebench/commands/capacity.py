"""`statebench capacity`: how many instructions can a language model follow at once?"""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from statebench.config.composing import compose
from statebench.config.overrides import key_of
from statebench.lm.answerers import open_backend
from statebench.lm.backend import Reply, Request, needs_extra
from statebench.lm.replies import Replies
from statebench.lm.settings import lm_config
from statebench.reports.tables.terminal import columns
from statebench.runtime.errors import UserError
from statebench.runtime.files import locked, make_writable_folder
from statebench.runtime.schema import Checked, Natural, Positive, Text, digest, from_data, to_data
from statebench.studies.capacity.plan import Plan
from statebench.studies.capacity.probes import Seeds, make_probes
from statebench.studies.capacity.words import load_words

with needs_extra("capacity"):
    from statebench.studies.capacity.folder import REPLIES, check_folder, write_results
    from statebench.studies.capacity.passport import CAVEAT, Passport, make_passport
    from statebench.studies.capacity.scoring import score

log = logging.getLogger(__name__)

#: A reply may take this many times the tokens of the right one, and `spare_tokens` more.
HEADROOM = 1.25


@dataclass(frozen=True)
class CapacityConfig(Checked):
    plan: Plan
    seeds: Seeds
    words: str | None
    tokenizers: tuple[Text, ...]
    spare_tokens: Natural
    quality: Annotated[Positive, Field(lt=1)]
    out: str | None
    overwrite: bool
    dry_run: bool
    device: Text

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.out is None and not self.dry_run:
            raise UserError("out is missing: name a folder for the replies and the results")


def main(arguments: list[str]) -> None:
    data = compose("capacity", arguments)
    lm = lm_config(data.pop("lm", None))
    if "lm.max_tokens" in map(key_of, arguments):
        raise UserError(
            "lm.max_tokens does not apply: each limit follows from its text; set spare_tokens"
        )
    config = from_data(CapacityConfig, data)
    probes = make_probes(config.plan, load_words(config.words, config.tokenizers), config.seeds)
    backend = open_backend(lm, config.device)
    needed = (backend.count_tokens(probe.reference()) for probe in probes)
    requests = [
        Request(probe.prompt(), math.ceil(HEADROOM * tokens) + config.spare_tokens)
        for probe, tokens in zip(probes, needed, strict=True)
    ]
    out = Path(config.out or os.devnull)  # a dry run needs no folder
    if config.dry_run:
        print(Replies(backend, out / REPLIES).bill(requests))
        return

    settings = _settings(config, backend.identity(), requests)
    backend.prepare()
    make_writable_folder(out)
    with locked(out):
        if not config.overwrite:
            check_folder(out, settings)
        replies = Replies(backend, out / REPLIES).ask(requests, len(requests))
        _report_missing(replies)
        scores = score(probes, replies)
        passport, laws = make_passport(scores, config.quality)
        write_results(out, settings, scores, passport, laws)
    if cut_off := passport.requests["cut_off"]:
        log.warning("%d replies hit the token limit undecided; more spare_tokens may help", cut_off)
    print(f"{_summary(passport)}\n\n{CAVEAT}\n{out / 'passport.png'}")


def _settings(
    config: CapacityConfig, lm: dict[str, Any], requests: Sequence[Request]
) -> dict[str, Any]:
    """All that decides the results. The hash of the prompts stands for the words."""
    chosen = ("plan", "seeds", "tokenizers", "spare_tokens", "quality")
    prompts = digest([request.prompt for request in requests])
    return {"lm": lm, "prompts": prompts} | {key: to_data(getattr(config, key)) for key in chosen}


def _report_missing(replies: Sequence[Reply]) -> None:
    if not any(reply.arrived for reply in replies):
        raise UserError(f"no request was answered: {replies[0].text}")
    for ending, what in (
        ("failed", "failed, and the same command asks them again"),
        ("refused", "were refused, and count as failed"),
        ("too_long", "are too long for the model"),
    ):
        if causes := [reply.text for reply in replies if reply.ending == ending]:
            log.warning("%d requests %s. The first: %s", len(causes), what, causes[0])


def _summary(passport: Passport) -> str:
    collapse = vars(passport.collapse) if passport.collapse else {}
    sections: dict[str, Mapping[str, object]] = {
        "requests": passport.requests,
        "trials": passport.trials,
        "laws": passport.laws or {},
        "collapse": collapse,
        "not fitted": passport.not_fitted,
        f"capacity at {passport.quality:g}": passport.capacities,
    }
    return columns(
        [
            ["" if number else section, name, value]
            for section, entries in sections.items()
            for number, (name, value) in enumerate(entries.items())
        ]
    )
