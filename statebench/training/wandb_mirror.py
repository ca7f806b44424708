"""Mirroring the metrics to Weights & Biases. metrics.jsonl stays the record."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from statebench.config.settings import RunConfig, WandbConfig
from statebench.runtime.errors import UserError
from statebench.runtime.schema import to_data

log = logging.getLogger(__name__)

Mirror = Callable[[dict[str, Any]], None]


def check_credentials(config: WandbConfig) -> None:
    if config.mode == "online":
        import wandb

        if not wandb.login(prompt=False, verify=False):
            raise UserError(
                "wandb.mode=online needs a key: run `wandb login` or set WANDB_API_KEY, "
                "or use wandb.mode=offline and `wandb sync` later"
            )


@contextmanager
def wandb_mirror(config: RunConfig, wandb_id: str) -> Iterator[Mirror]:
    """After its first failure it does nothing more, and training goes on."""
    run: Any = None

    @contextmanager
    def harmless() -> Iterator[None]:
        nonlocal run
        try:
            yield
        except Exception as error:
            run = None
            log.warning("wandb failed, so metrics.jsonl alone has the rest: %s", error)

    def mirror(row: dict[str, Any]) -> None:
        if run:
            with harmless():
                run.log(row)

    if config.wandb.mode != "disabled":
        with harmless():
            run = _start(config, wandb_id)
    exit_code = 1
    try:
        yield mirror
        exit_code = 0
    finally:
        if run:
            with harmless():
                run.finish(exit_code)


def _start(config: RunConfig, wandb_id: str) -> Any:
    import wandb

    run = wandb.init(
        id=wandb_id,
        resume="allow" if config.wandb.mode == "online" else None,
        name=config.folder.name,
        dir=config.folder,
        config=to_data(config),
        **to_data(config.wandb),
    )
    # wandb drops rows behind its own counter, and a resumed run repeats some steps.
    run.define_metric("*", step_metric="step")
    return run
