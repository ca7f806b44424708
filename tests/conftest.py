import copy
import functools
import os
import shutil
from unittest import mock

# One thread a test process: the suite runs two workers, and results must not depend on the machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _compose_each_built_in_config_once():
    """Hydra is slow, and most tests ask it the same. A user's own files may change: not those."""
    from statebench.config import composing

    honest = composing._composed
    remembered = functools.cache(honest)

    @functools.wraps(honest)
    def composed(name, overrides):
        is_own = any(each.startswith("hydra.searchpath") for each in overrides)
        return honest(name, overrides) if is_own else copy.deepcopy(remembered(name, overrides))

    with mock.patch.object(composing, "_composed", composed):
        yield


@pytest.fixture
def unrendered(request, monkeypatch):
    """For tests about something else: figures are built but not written, unless `rendered`."""
    if not request.node.get_closest_marker("rendered"):
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory):
    from tests.helpers import train

    return train(tmp_path_factory.mktemp("trained") / "run").path


@pytest.fixture
def trained(_trained_once, tmp_path):
    """A finished, unevaluated run that the test may change."""
    return shutil.copytree(_trained_once, tmp_path / "trained")
