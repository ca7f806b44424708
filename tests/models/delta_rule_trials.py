"""The inputs on which every back end of the recurrence meets the reference."""

from dataclasses import replace

from statebench.models.delta_rule.parity import Comparison

BASE = Comparison(heads=2, key_width=16, value_width=32, length=70)

TRIALS = {
    **{f"length {length}": replace(BASE, length=length) for length in (1, 63, 64, 65, 200)},
    "wide keys": replace(BASE, key_width=48, value_width=16),
    "odd widths": replace(BASE, heads=3, key_width=20, value_width=9),
    "no decay": replace(BASE, decay=(0, 0)),
    "strong decay": replace(BASE, decay=(0, 20)),
    "reflections": replace(BASE, decay=(0, 0), beta=(2, 2)),
    "no initial state": replace(BASE, initial_state=False),
    "keys as given": replace(BASE, normalize=False, scale=0.7),
}
