"""Mirroring the metrics to Weights & Biases. metrics.jsonl stays the record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from statebench.config.settings import RunConfig, WandbConfig
from statebench.runtime.errors import UserError
from statebench.runtime.schema import to_data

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
    if config.wandb.mode == "disabled":
        yield lambda row: None
        return
    import wandb

    try:
        run = wandb.init(
            id=wandb_id,
            resume="allow" if config.wandb.mode == "online" else None,
            name=config.folder.name,
            dir=config.folder,
            config=to_data(config),
            **to_data(config.wandb),
        )
    except wandb.Error as error:
        raise UserError(f"wandb.mode={config.wandb.mode} failed to start: {error}") from error
    try:
        # wandb drops rows behind its own counter, and a resumed run repeats some steps.
        run.define_metric("*", step_metric="step")
        yield run.log
    finally:
        run.finish()
