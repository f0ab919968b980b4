"""The rules of docs/architecture.md on what may import and touch what."""

import ast
import re
from importlib.util import resolve_name

from tests.support.parts import ROOT

PACKAGE = ROOT / "hermes_bwrap"
LAYERS = [
    {"_compat"},
    {"_compat_adapters"},
    {"cli"},
    {"panel"},
    {"api"},
    {"proof"},
    {"manage"},
    {"launch"},
    {"permissions"},
    {"agents", "display", "desktop", "keys", "network", "projects"},
    {"sandbox"},
    {"profile"},
    {"digests", "errors", "event_loop", "png", "records", "text"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
TREES = {
    str(file.relative_to(PACKAGE)): ast.parse(file.read_text())
    for file in PACKAGE.rglob("*.py")
    if file != PACKAGE / "__init__.py"  # it loads _compat when a name is missing
}


def imports(file):
    for node in ast.walk(TREES[file]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(["hermes_bwrap", *file.split("/")[:-1]])
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def importers(package):
    return {file for file in TREES if any(f"{name}.".startswith(f"{package}.") for name in imports(file))}


def test_imports_point_down():
    edges = {
        (file.split("/")[0].removesuffix(".py"), name.split(".")[1])
        for file in TREES
        for name in imports(file)
        if name.startswith("hermes_bwrap.")
    }
    assert ("cli", "launch") in edges
    assert "hermes_bwrap.sandbox.guest.home" in imports("sandbox/guest/main.py")  # a relative one
    assert {(user, used) for user, used in edges if user != used and DEPTH[used] <= DEPTH[user]} == set()


def test_one_file_imports_the_hermes_adapter():
    outside = {file for file in importers("hermes_bwrap.agents.hermes") if not file.startswith("agents/hermes/")}
    assert outside == {"agents/registry.py"}


def test_only_the_adapter_has_hermes_variables_and_files():
    knowing = {
        file for file, tree in TREES.items() if re.search(r"HERMES_(?!BWRAP|DESKTOP_SAND)|\.hermes\b", _texts(tree))
    }
    assert "agents/hermes/server.py" in knowing
    assert {file for file in knowing if not file.startswith(("agents/hermes/", "_compat"))} == {
        "cli/import_home.py",  # in its help
        "profile/directories.py",  # among the folders that hold more than one program
    }


def _texts(tree):
    return " ".join(str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant))


def test_only_the_host_package_speaks_x_to_the_desktop():
    outside = {file for file in importers("Xlib") if not file.startswith("display/host/")}
    assert outside == {"proof/verify/x_test_client.py"}  # on the private screen of verify


def test_few_imports_are_inside_functions():
    inner = {
        node
        for tree in TREES.values()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert 0 < len(inner) < 45  # and one in __init__.py


def test_a_launch_sets_no_attribute_of_another_object():
    stores = [
        (file, ast.unparse(node))
        for file, tree in TREES.items()
        if file.startswith(("cli/", "manage/", "launch/", "permissions/", "network/"))
        if file != "network/h11_linear.py"  # which mends a library, once, on import
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    ]
    assert ("launch/session.py", "self._context") in stores
    assert [(file, target) for file, target in stores if not re.fullmatch(r"self\.\w+", target)] == []


def test_the_docs_name_only_files_that_exist():
    named = {
        name
        for page in ROOT.glob("docs/*.md")
        for name in re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page.read_text())
        if (PACKAGE / name.removeprefix("hermes_bwrap/").split("/")[0]).is_dir() or name.startswith("tests/")
    }
    assert "launch/session.py" in named
    assert {name for name in named if not (PACKAGE / name).exists() and not (ROOT / name).exists()} == {
        "permissions/editor.py"  # the example
    }
