"""What a run is, in a few plain lines: its task, how it differs from the paper, its settings."""

import textwrap

from statebench.config.settings import LENGTH_CAP, RunConfig
from statebench.tasks.family import STATEBENCH

WIDTH = 100
_LABELS = {
    "answer": "the answers as the only label",
    "written": "a label for every value that is written",
    "state": "labels for the whole state after every step",
    "scratchpad": "a scratchpad in which the model writes out the state",
}


def opening_lines(config: RunConfig) -> str:
    lines = [_task(config)]
    if config.task.target == STATEBENCH:
        lines.append(f"Training differs from the paper's: {'; '.join(_departures(config))}.")
    return "\n".join([*map(_wrapped, lines), traced_settings(config)]).rstrip()


def traced_settings(config: RunConfig) -> str:
    lines = (f"  {source}: {' '.join(settings)}" for source, settings in config.sources.items())
    title = (
        ["Settings that are not those of train.yaml, by their source:"] if config.sources else []
    )
    return "\n".join([*title, *map(_wrapped, lines)])


def _task(config: RunConfig) -> str:
    name = "+".join(dict.fromkeys(part.task.name for part in config.parts))
    level = f", level {config.train_level}" if config.train_level != name else ""
    edits = " ".join(dict.fromkeys(edit for part in config.parts for edit in part.edits))
    longest = max(config.train.lengths[-1], config.parent.longest if config.parent else 0)
    if config.train.pad_every:
        what, verdict = "trained with a scratchpad", "are outside the protocol"
    elif name == "paper" and not edits and longest > LENGTH_CAP:
        what = f"StateBench, trained beyond its cap of {LENGTH_CAP} assignments"
        verdict = "do not compare with the paper's"
    elif name == "paper" and not edits:
        if {part.format.name for part in config.parts} != {"code"}:
            what = "StateBench as published, in a wording of our own"
            verdict = "compare only roughly with the paper's"
        else:
            what, verdict = "StateBench as published", "compare with the paper's"
    else:
        is_statebench = all(part.task.target == STATEBENCH for part in config.parts)
        what = "a variant of StateBench" if is_statebench else "not StateBench"
        what += f", with {edits}" if edits else ""
        verdict = "do not compare with the paper's"
    return f"Task: {name}{level}. This is {what}, so scores {verdict}."


def _departures(config: RunConfig) -> list[str]:
    """From the published training, which configs/scale/paper.yaml repeats."""
    model, train = config.model, config.train
    found = []
    if train.supervision != "all":
        found.append(f"{_LABELS[train.supervision]}, not the next-token loss")
    if (model.width, model.layers) != (640, 10):
        found.append(f"width {model.width} and depth {model.layers}, not 640 and 10")
    if model.loops > 1:
        found.append(f"{model.loops} loops through the layers")
    if model.first_decay:
        found.append("a first layer that must forget")
    if (train.steps, train.batch, train.batch_unit) != (8000, 524_288, "tokens"):
        batch = train.batch
        if train.window and train.batch_unit == "tokens":  # a step holds whole windows
            batch = max(1, round(batch / train.window)) * train.window
        budget = f"{train.steps:,} steps of {batch:,} {train.batch_unit}"
        found.append(f"{budget}, not 8,000 of 524,288 tokens")
    if train.stages or train.schedule != "mixed":
        found.append("easier programs first, where the paper has no curriculum")
    if train.drill:
        found.append("extra practice on programs with few resets")
    if train.lengths[-1] != LENGTH_CAP:
        found.append(f"lengths up to {train.lengths[-1]:,}, not {LENGTH_CAP}")
    if train.window != 8192:
        packing = f"windows of {train.window:,}" if train.window else "one program a sequence"
        found.append(f"{packing}, not windows of 8,192 tokens")
    if train.optimizer != "adamw":
        found.append("Muon, not AdamW")
    if train.label_smoothing:
        found.append("label smoothing")
    if len(config.trained_parts) > 1:
        found.append("a mixture")
    if config.parent:
        found.append("a start from another run's weights")
    return [*found, "one token a word, not a vocabulary of sub-words"]


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
