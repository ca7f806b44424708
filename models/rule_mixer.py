"""What the mixers on either of the two fused recurrences have in common."""

from statebench.models.mixer import Mixer, check_sizes


class RuleMixer(Mixer):
    #: The back ends of its recurrence, and the fastest that needs no compiled kernel.
    backends: tuple[str, ...]
    plain_backend: str

    def __init__(self, heads: int, key_width: int, value_width: int, backend: str) -> None:
        super().__init__()
        check_sizes(heads=heads, key_width=key_width, value_width=value_width)
        if backend not in ("auto", *self.backends):
            known = ", ".join(self.backends)
            raise ValueError(f"unknown backend {backend!r}; choose auto, {known}")
        self.heads, self.key_width, self.value_width = heads, key_width, value_width
        self.backend = backend

    def state_size(self, tokens: int) -> int:
        return self.heads * self.key_width * self.value_width
