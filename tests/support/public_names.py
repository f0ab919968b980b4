"""List a checkout's public functions, classes and members with their arguments, and check such a list.

`python -m tests.support.public_names list FOLDER` prints the list; `check FILE` prints each line that no longer holds.
"""

import ast
import functools
import inspect
import pkgutil
import sys
from pathlib import Path

import click

from hermes_bwrap.records import Record, fields

_EMPTY = inspect.Parameter.empty


def listing(checkout):
    for file in sorted(Path(checkout, "hermes_bwrap").rglob("*.py")):
        module = ".".join(file.relative_to(checkout).with_suffix("").parts).removesuffix(".__init__")
        yield module
        yield from (f"{module}:{line}" for line in _definitions(ast.parse(file.read_text()).body))


def _definitions(body):
    for node in body:
        if isinstance(node, ast.ClassDef) and node.name[0] != "_":
            yield node.name + _constructor(node)
            yield from (f"{node.name}.{line}" for line in _definitions(node.body))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[0] != "_":
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            yield node.name + ("" if is_property else _arguments(node.args))


def _constructor(node):
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return _arguments(member.args)
    is_data = node.decorator_list or {"Record", "NamedTuple"} & set(map(ast.unparse, node.bases))
    annotated = [each for each in node.body if isinstance(each, ast.AnnAssign) and each.target.id[0] != "_"]
    inherits_fields = node.decorator_list and node.bases
    names = ", ".join(each.target.id + "=" * _is_default(each.value) for each in annotated)
    return f"({names})" if is_data and not inherits_fields else ""


def _is_default(value):
    source = ast.unparse(value) if value else ""
    return bool(source) and (not source.startswith("field(") or "default" in source)


def _arguments(given):
    positional = given.posonlyargs + given.args
    required = len(positional) - len(given.defaults)
    words = [each.arg + "=" * (index >= required) for index, each in enumerate(positional)]
    words += [f"*{given.vararg.arg}"] if given.vararg else ["*"] * bool(given.kwonlyargs)
    words += [each.arg + "=" * bool(value) for each, value in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    words += [f"**{given.kwarg.arg}"] if given.kwarg else []
    return f"({', '.join(word for word in words if word not in ('self', 'cls'))})"


def check(line):
    """Raise unless the name imports and takes those arguments: by position, by name, and the required ones alone."""
    name, has_arguments, rest = line.partition("(")
    found = pkgutil.resolve_name(name if ":" in name else f"{name}:")
    if not has_arguments:
        return
    module, _, dotted = name.partition(":")
    owner, _, member = dotted.rpartition(".")
    plain = owner and inspect.getattr_static(pkgutil.resolve_name(f"{module}:{owner}"), member)
    signature, words = _signature(found, inspect.isfunction(plain)), [word for word in rest[:-1].split(", ") if word]
    star = next((index for index, word in enumerate(words) if word[0] == "*"), len(words))
    positional = [word.rstrip("=") for word in words[:star]]
    keywords = {word.rstrip("="): None for word in words[star:] if word[0] != "*"}
    surplus = [None] * any(word[0] == "*" and word[1:].isidentifier() for word in words)
    keywords |= {"anything": None} if words and words[-1][:2] == "**" else {}
    assert list(signature.parameters)[: len(positional)] == positional, f"it takes {signature}"
    signature.bind(*positional, *surplus, **keywords)
    signature.bind(**dict.fromkeys(positional), **keywords)
    signature.bind(**{word: None for word in words if word.isidentifier()})


def _signature(found, needs_instance):
    if isinstance(found, click.Command):
        found = found.callback
    if isinstance(found, type) and found is not Record and found.__init__ is Record.__init__:
        return inspect.Signature(
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=found._defaults.get(name, _EMPTY))
            for name in fields(found)
        )
    return inspect.signature(functools.partial(found, None) if needs_instance else found)


if __name__ == "__main__":
    if sys.argv[1] == "list":
        print(*listing(sys.argv[2]), sep="\n")
    for line in Path(sys.argv[2]).read_text().splitlines() if sys.argv[1] == "check" else ():
        try:
            line.startswith("#") or check(line)
        except Exception as error:
            print(f"{line}: {error!r}")
