import os
import shutil

# One thread a test process: the suite runs two workers, and results must not depend on the machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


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


@pytest.fixture
def figures(monkeypatch):
    """The figures that a command saves, to be read and not rendered."""
    saved = []

    def keep(figure, *_, **__):
        if figure not in saved:
            saved.append(figure)

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", keep)
    monkeypatch.setattr("statebench.reports.figures.page._with_font", lambda svg: svg)
    return saved
