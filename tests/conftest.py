import os
import shutil

# One thread a test process: the suite runs two workers, and results must not depend on the machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory):
    from tests.runs import train

    return train(tmp_path_factory.mktemp("trained") / "run").path


@pytest.fixture
def trained(_trained_once, tmp_path):
    """A finished, unevaluated run that the test may change."""
    return shutil.copytree(_trained_once, tmp_path / "trained")
