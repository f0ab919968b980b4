"""Choose what is kept read-only for the sake of the user's git: their repositories, and the folders of submodules."""

import os
from collections import deque
from collections.abc import Callable, Collection

from hermes_bwrap.permissions.files import masks, own_repositories, scan
from hermes_bwrap.permissions.files.paths import follow, identify, inside
from hermes_bwrap.permissions.files.view import Access, FileView, Rule
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.projects.git_files import BoundedReader, gitlinks
from hermes_bwrap.text import escaped


def protect_all(
    view: FileView, found: list[str], tops: Collection[str], exchange: str | None, projects: Collection[str]
) -> None:
    """Protect each .git but those that a sandbox made. One at the top of a grant, as in `tops`, is the user's."""

    def protect(dot_git: str) -> None:
        masks.protect_repository(view, dot_git, exchange, projects)

    reader, writable = BoundedReader(), [path for path in found if view.writer_of(os.path.dirname(path))]
    inner = (path for path in writable if path not in view.rules and os.path.dirname(path) not in tops)
    own = {path for path in inner if own_repositories.is_own(path, reader)}
    # A repository above a grant can have a submodule in it.
    above = {os.path.join(step, ".git") for top in view.granted(Access.WRITE) for step in ancestors(top)}
    for dot_git in found:
        if dot_git not in own:
            protect(dot_git)
    for dot_git in sorted(own):  # a pointer follows the folders that it names
        if any(os.path.lexists(real) and not view.writer_of(real) for real, _ in scan.git_folders(dot_git)):
            protect(dot_git)
    _protect_nested(view, [*filter(os.path.lexists, sorted(above)), *writable], protect, reader)
    view.own_repositories.update(filter(view.writer_of, own))
    view.remarks.extend(
        f"{escaped(dot_git)} was made in a sandbox, which can still change it; read it before you run git there."
        for dot_git in filter(view.writer_of, sorted(own))
    )
    view.remarks.extend(
        f"{escaped(path)} stays read-only, since your git obeys a .git in a submodule; check it out yourself."
        for path in view.empty_submodules
        if not any(inside(path, project) for project in projects)
    )


def _protect_nested(view: FileView, found: list[str], protect: Callable[[str], None], reader: BoundedReader) -> None:
    """Protect the submodules of these repositories, and theirs, also beyond the search."""
    pending, seen = deque(found), set()
    while pending:
        if (dot_git := pending.popleft()) not in seen and not view.writer_of(dot_git):
            seen.add(dot_git)
            for checked_out in _protect_submodules(view, dot_git, reader):
                protect(checked_out)
                pending.append(checked_out)


def _protect_submodules(view: FileView, dot_git: str, reader: BoundedReader) -> list[str]:
    """Keep each submodule that is not checked out read-only, and return the .git of each that is.

    The user's `git status` enters these folders, and obeys the settings of a .git that it finds there.
    """
    work_tree, checked_out = os.path.dirname(dot_git), []
    folders = [real for real, _ in scan.git_folders(dot_git) if os.path.isdir(real)]
    try:
        for name, is_skipped in gitlinks(folders[0], folders[-1], reader) if folders else ():
            path = os.path.join(work_tree, name)
            if not view.writer_of(path):
                continue
            if os.path.lexists(f"{path}/.git") and not follow(path).links:
                checked_out.append(f"{path}/.git")
            elif path not in view.rules:
                _protect_submodule(view, path, work_tree, is_skipped)
    except OSError as error:
        view.warn(
            f"The submodules of {escaped(work_tree)} cannot all be found: {error.strerror or error}. "
            "Your git would obey a .git that a sandbox puts in one."
        )
    return checked_out


def _protect_submodule(view: FileView, path: str, work_tree: str, is_skipped: bool) -> None:
    nearest = next(filter(os.path.lexists, ancestors(path)))
    needed = os.X_OK | (os.R_OK if nearest == path else os.W_OK)
    if follow(path).links or not os.path.isdir(nearest) or not os.access(nearest, needed):
        view.warn(
            f"{escaped(path)} is a submodule, but not a plain folder that can be kept read-only. "
            "Your git would obey a .git that a sandbox puts there."
        )
    elif nearest != path and is_skipped:  # a folder made there would bring it into a sparse checkout
        view.absent.append(path)
        view.to_hide.add(path)
    else:
        view.rules[path] = Rule(Access.READ, "a submodule that is not checked out", identify(path), may_go=True)
        if nearest != path or not os.listdir(path):
            view.empty_submodules[path] = work_tree
