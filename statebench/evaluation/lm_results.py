"""What a language model's folder already holds, for a table beside trained runs."""

from statebench.config import TARGET_KEYS, compose, expand, key_of
from statebench.errors import UserError
from statebench.evaluation.store import Result, lm_store
from statebench.runs import RunFolder

#: These pick other programs. Asking a model anything new may cost money, so that takes `lm=`.
NEEDS_LM = ("data", "task.", "format.", "eval.seed", "eval.split", "eval.filler")


def stored_lm_results(folder: RunFolder, arguments: list[str]) -> list[Result]:
    """Those within the levels, tasks, formats and lengths that `arguments` name."""
    results = lm_store(folder).all()
    for override in arguments:
        key = key_of(override)
        if key.startswith(NEEDS_LM):
            raise UserError(f"{folder.path} is a language model's; for {key}, score it with lm=")
        if key in TARGET_KEYS:
            named = {choice.partition("=")[2] for (choice,) in expand([override])}
            results = [result for result in results if getattr(result, key) in named]
        elif key == "eval.lengths":
            lists = (compose("eval", choice)["eval"]["lengths"] for choice in expand([override]))
            lengths = {length for each in lists for length in each}
            results = [result for result in results if result.length in lengths]
    if not results:
        raise UserError(f"{folder.path} holds no such results; score that model with lm=")
    return results
