"""The gated delta rule: one function, with several back ends that compute the same thing.

Each head keeps a state S [K, V]. At every token it decays, writes, then reads:

    S <- exp(g) S
    S <- S + beta k (v - S^T k)^T
    output = scale S^T q

Shapes: B batch, T time, H heads, K key width, V value width.
"""

from statebench.models.delta_rule.dispatch import BACKENDS, choose_backend, gated_delta_rule

__all__ = ["BACKENDS", "choose_backend", "gated_delta_rule"]
