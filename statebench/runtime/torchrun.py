"""`torchrun`, with TORCH_ELASTIC_SHUTDOWN_TIMEOUT obeyed in torch 2.11 too, which allows 30 s."""

import os
import signal

from torch.distributed.elastic.multiprocessing.api import PContext
from torch.distributed.run import main

_close = PContext.close


def _close_patiently(
    self: PContext, death_sig: signal.Signals | None = None, timeout: int = 30
) -> None:
    _close(self, death_sig, int(os.environ.get("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", timeout)))


if __name__ == "__main__":
    PContext.close = _close_patiently  # type: ignore[method-assign]
    main()
