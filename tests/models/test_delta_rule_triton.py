import json
import subprocess
import sys
from pathlib import Path

import pytest

from statebench.models.delta_rule.dispatch import FLA_INSTALLED

from .delta_rule_trials import TRIALS

# It subtracts running sums of g, which costs digits once those sums are in the hundreds.
# With one head, the decay's gradient is one number, in which much cancels.
LOOSER = {"compiled layer": 1e-4, "strong decay": 5e-4, "float16": 5e-3}


@pytest.mark.skipif(not FLA_INSTALLED, reason="fla-core is only installed on Linux")
@pytest.mark.slow
def test_both_triton_kernels_match_the_reference_under_the_interpreter():
    """One test for all the trials, so that parallel workers cannot each start the interpreter."""
    script = Path(__file__).with_name("delta_rule_interpreted.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    errors = json.loads(done.stdout.splitlines()[-1])
    layers = {"layer", "compiled layer", "one tap", "library layer"}
    assert set(errors) == {*TRIALS, *layers, "start-up check", "float16"}
    assert {"d_q", "norm d_gate", "convolution d_weight"} <= set(errors["start-up check"])
    too_large = {
        (trial, name): error
        for trial, by_name in errors.items()
        for name, error in by_name.items()
        if error > LOOSER.get(trial, 1e-5)
    }
    assert not too_large
