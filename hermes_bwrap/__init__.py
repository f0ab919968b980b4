"""Run an AI agent's desktop app, or any Electron app, without handing it the computer. `api` is the Python interface.

The code here finds the names of earlier releases. It imports `_compat`, which has them, only when a name is missing.
"""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType


def _released(name: str, attribute: str = "") -> object:
    """Return the module or the attribute that had this name in an earlier release, or None."""
    from hermes_bwrap import _compat

    return _compat.find_attribute(name, attribute) if attribute else _compat.find_module(name)


class Loader(SourceFileLoader):
    """Loads one of our modules, with a `__getattr__` for the names that it has lost."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        def missing(name: str) -> object:
            # `from package import module` tries the attribute first.
            places = [
                f"{folder}/{name}{end}" for folder in spec.submodule_search_locations or () for end in (".py", "")
            ]
            if name[:1] == "_" or any(map(os.path.exists, places)) or (found := _released(spec.name, name)) is None:
                raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")
            return found

        module = ModuleType(spec.name)
        if spec.name.startswith(f"{__name__}."):
            vars(module)["__getattr__"] = missing
        return module


class _Finder:
    def find_spec(self, name: str, path: list[str] | None, _target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        for stem in (f"{folder}/{name.rpartition('.')[2]}" for folder in path or ()):
            for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
                if os.access(file, os.F_OK):
                    spec = ModuleSpec(name, Loader(name, file), origin=file)
                    spec.has_location, spec.submodule_search_locations = True, folders
                    return spec
        found = None if name == f"{__name__}._compat" else _released(name)
        return found if isinstance(found, ModuleSpec) else None


sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
