"""No module needs itself, however indirectly. `make lint` checks the layers, but cannot see imports by name."""

import ast
import re
from graphlib import TopologicalSorter

from support import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "fairsearch").rglob("*.py")
}


def imported(node):
    """Each name that the code imports when it runs. `import_module` fills in any task, or else any word."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        whole = [f"{node.module}.{each.name}" for each in node.names]
        yield from (name if name in MODULES else node.module for name in whole)
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "import_module":
        name = ast.unparse(node.args[0]).removeprefix("f").strip("'").replace(".", r"\.")
        pattern = re.sub(r"\{.*?\}", r"\\w+", re.sub(r"\{[^}]*task\}", "(classify|policies)", name))
        yield from (name for name in MODULES if re.fullmatch(pattern, name))
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_there_is_no_import_circle():
    graph = {name: set(imported(ast.parse(path.read_text()))) & MODULES.keys() for name, path in MODULES.items()}
    assert "fairsearch.report.classify_page" in graph["fairsearch.report.page"]
    # The package itself only hands out the public names, when they are first used.
    TopologicalSorter(graph | {"fairsearch": set()}).prepare()
