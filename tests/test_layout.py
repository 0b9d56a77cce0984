"""The source keeps the shape that docs/internals.md describes."""

import ast
import graphlib
import re
import sys
import tomllib
from collections import Counter, defaultdict
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/bayes_review"
FILES = [path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py"]
PRIVATE = {
    "numba.core": {*(path.name for path in SOURCE.glob("jit/*.py")), "lanes.py", "grid.py"},
    "llvmlite": {"symbols.py", "lanes.py", "grid.py"},
    "pytensor.link": {"internals.py"},
    "pymc.initial_point": {"internals.py"},
    "nutpie.": {"nuts.py"},
    "joblib.externals": set(),
}


def imports(path):
    """Every import, also inside functions and for type checking."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def uses():
    """What each file or folder uses among those beside it."""
    graph = defaultdict(set)
    for path in FILES:
        here = ("bayes_review", *path.relative_to(SOURCE).with_suffix("").parts)
        for there in (tuple(name.split(".")) for name in imports(path)):
            fork = next(
                (at for at, (a, b) in enumerate(zip(here, there, strict=False)) if a != b), 0
            )
            if fork:
                graph[here[1 : fork + 1]].add(there[1 : fork + 1])
    return graph


def test_imports_flow_one_way_between_folders_and_inside_them():
    order = list(graphlib.TopologicalSorter(uses()).static_order())
    assert order.index(("data",)) < order.index(("cli",))


def test_a_folder_uses_only_those_listed_above_it():
    page = (ROOT / "docs/internals.md").read_text("utf-8")
    listed = [
        name for name in re.findall(r"^\| `(\w+)` \|", page, re.M) if (SOURCE / name).is_dir()
    ]
    assert set(listed) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    graph = uses()
    for place, name in enumerate(listed):
        assert not graph[(name,)] & {(later,) for later in listed[place:]}


def test_no_two_files_share_a_name():
    names = Counter(path.name for path in FILES if path.name != "__init__.py")
    assert names.most_common(1)[0][1] == 1


def test_private_interfaces_stay_in_their_files():
    for prefix, allowed in PRIVATE.items():
        users = {path.name for path in FILES if any(n.startswith(prefix) for n in imports(path))}
        assert users <= allowed, prefix


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["cluster"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in wanted}
    providers = packages_distributions()
    modules = {name.split(".")[0] for path in FILES for name in imports(path)}
    for module in modules - {*sys.stdlib_module_names, "bayes_review"}:
        assert declared & {name.lower().replace("_", "-") for name in providers[module]}, module
