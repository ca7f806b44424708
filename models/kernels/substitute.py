"""Watching both recurrences, or running them in other arithmetic, whichever mixer calls them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor

#: As a back end of `dplr`: from q, k, v, a, b, the diagonal, the state and the scale, to the output
#: and the new state. The state is in float64.
Substitute = Callable[..., tuple[Tensor, Tensor]]
#: The last one is in force.
substitutes: list[Substitute] = []


@contextmanager
def substituted(substitute: Substitute) -> Iterator[None]:
    """Within this block, `gated_delta_rule` and `dplr_delta_rule` both call `substitute`."""
    substitutes.append(substitute)
    try:
        yield
    finally:
        substitutes.pop()
