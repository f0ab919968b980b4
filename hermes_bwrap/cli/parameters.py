"""The options and arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from hermes_bwrap.permissions.registry import FLAGS
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import BUILT_IN
from hermes_bwrap.profile.targets import is_name

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def grant_options(command: F) -> F:
    """Add an option to the command for each permission's flag, such as --ro and --allow."""
    for flag in reversed(FLAGS):
        command = click.option(flag.flag, multiple=True, metavar=flag.kind.metavar, help=flag.help)(command)
    return command


def complete_target(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[CompletionItem]:
    """Return the profiles whose names start like this, or else have the shell complete a path."""
    names = {*BUILT_IN, *(file.stem for file in directories.profiles().glob("*.toml"))}
    matching = sorted(name for name in names if name.startswith(incomplete) and is_name(name))
    return [CompletionItem(name) for name in matching] or [CompletionItem(incomplete, type="file")]
