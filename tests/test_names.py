import ast
import pkgutil
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_name_on_the_api_page_exists():
    rows = re.findall(
        r"^\| `(statebench\S*)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)", names):
            assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_no_two_classes_share_a_name():
    files = [*(ROOT / "statebench").rglob("*.py"), *(ROOT / "models").rglob("*.py")]
    trees = (ast.parse(file.read_bytes()) for file in {file.resolve() for file in files})
    classes = (node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(classes).items() if count > 1 and name[0] != "_"] == []
