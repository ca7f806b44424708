import pytest

from tests.config.snapshot import FILE, commands, digest, runs_of

ACCEPTED = dict(reversed(line.split(" ", 1)) for line in FILE.read_text().splitlines())


def test_it_covers_every_built_in_file():
    assert list(ACCEPTED) == commands()


@pytest.mark.slow
@pytest.mark.parametrize("command", ACCEPTED)
def test_runs_keep_their_names_and_variants(command):
    assert digest(runs_of(command)) == ACCEPTED[command], (
        "a default has changed; if that is meant, see tests/config/snapshot.py"
    )
