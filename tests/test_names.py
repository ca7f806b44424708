import pkgutil
import re
from pathlib import Path

from statebench.runs import source_hash

ROOT = Path(__file__).parents[1]


def test_every_name_on_the_api_page_exists():
    rows = re.findall(
        r"^\| `(statebench\S*)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)", names):
            assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_no_module_is_private_by_its_name():
    assert [*(ROOT / "statebench").rglob("_[!_]*.py"), *(ROOT / "models").rglob("_[!_]*.py")] == []


def test_every_edit_to_a_built_in_model_says_what_it_means_for_stored_runs():
    assert source_hash.present_hashes() == source_hash.stock()["hashes"], source_hash.__doc__
