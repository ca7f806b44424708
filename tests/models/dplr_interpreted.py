"""Runs the two GPU back ends of the rule under Triton's interpreter, and prints their errors."""

import json

import triton.language as tl
from delta_rule_interpreted import interpret_triton
from fla.ops.generalized_delta_rule.dplr import chunk_A_bwd, chunk_A_fwd

from statebench.models.dplr.parity import dplr_errors

if __name__ == "__main__":
    interpret_triton()
    # The library keeps the compiler's `gather`, which the interpreter replaces only later.
    chunk_A_fwd.gather = chunk_A_bwd.gather = lambda *inputs, **options: tl.gather(
        *inputs, **options
    )
    errors = [
        dplr_errors("triton", (2, 5, 2, 20, 9), gate="diagonal"),
        dplr_errors("triton", (1, 35, 1, 16, 16)),  # two chunks
        dplr_errors("triton", (1, 3, 2, 128, 40), gate="diagonal"),  # three strips
        dplr_errors("fla", (1, 20, 1, 32, 16)),
    ]
    print(json.dumps(errors))
