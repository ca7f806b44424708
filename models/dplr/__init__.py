"""The diagonal-plus-rank-one rule: one function, with several back ends that compute the same.

Each head keeps a state S [K, V]. At every token it moves, writes, then reads:

    S <- (diag(d) + b a^T) S + k v^T
    output = scale S^T q

Shapes: B batch, T time, H heads, K key width, V value width.
"""

from statebench.models.dplr.dispatch import BACKENDS, dplr_delta_rule

__all__ = ["BACKENDS", "dplr_delta_rule"]
