"""Take back from a grant what it should not give: denied paths, secrets, sockets and repositories."""

import os
from collections.abc import Collection, Iterable

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import reserved_paths, scan, stale_sockets
from hermes_bwrap.permissions.files.paths import follow, identify
from hermes_bwrap.permissions.files.view import Access, FileView, Rule
from hermes_bwrap.text import escaped


def hide_denied(view: FileView, denied: Iterable[str]) -> None:
    for path in sorted(denied):
        # Outside the grants it may still lie in /usr or in the app's package. The plan knows.
        if view.shows(path) or os.path.lexists(path):
            if not _mask(view, path, Access.NONE, "denied"):
                view.remarks.append(
                    f"{escaped(path)} is denied but does not exist; it is hidden only after it appears."
                )
        else:
            view.absent.append(path)


def hide_secrets(view: FileView) -> None:
    for path in sorted({follow(path).real for path in reserved_paths.secrets()}):
        if view.shows(path) and path not in view.rules and _mask(view, path, Access.NONE, "it holds secrets"):
            view.remarks.append(f"{escaped(path)} holds secrets, and stays hidden unless it is granted by name.")


def hide_channels(view: FileView, paths: Iterable[str]) -> None:
    """Hide the sockets and FIFOs among these paths. A stale socket that the sandbox may delete is only watched."""
    for path in sorted(paths):
        if view.writer_of(path) and stale_sockets.is_stale(path):
            view.stale_sockets.add(path)
        elif view.shows(path) and scan.is_channel(path):
            _mask(view, path, Access.NONE, "it leads to a program on the host", may_go=True)
            view.remarks.append(f"{escaped(path)} leads to a program on the host, and stays hidden.")


def hide_locked(view: FileView, folders: Iterable[str]) -> None:
    """Hide writable folders that cannot be searched. A sandbox could lock one, and open its repository next launch."""
    for folder in folders:
        if view.access(folder) is Access.WRITE:
            _mask(view, folder, Access.NONE, "it could not be searched", may_go=True)
            view.remarks.append(f"{escaped(folder)} stays hidden, because its mode keeps it from being searched.")


def protect_repository(
    view: FileView, dot_git: str, exchange: str | None = None, projects: Collection[str] = ()
) -> None:
    """Keep a .git read-only, with the folders that it points to, unless they are granted by name."""
    if dot_git in view.rules or not view.shows(dot_git):
        return
    for real, links in scan.git_folders(dot_git):
        for link in filter(view.writer_of, links):
            if view.writer_of(link) == exchange:  # a refusal would let a sandbox stop every later launch
                view.warn(f"{escaped(link)} is a link that a sandbox can change. Remove it before you run git there.")
                return
            raise LaunchError(
                f"{escaped(dot_git)} cannot be kept read-only, because {escaped(link)} is a link.",
                "Remove the link, or grant the folder that holds it for reading.",
            )
        if (writer := view.writer_of(real)) and real not in view.rules:
            _mask(view, real, Access.READ, "the host's git runs what it names", may_go=True)
            if writer in projects:  # it gets a private one, or a notice of its own
                continue
            view.remarks.append(
                f"{escaped(real)} stays read-only, since the host runs its hooks; grant it by name to allow commits."
            )


def _mask(view: FileView, path: str, access: Access, reason: str, *, may_go: bool = False) -> bool:
    """Add a rule for the path, or record it as absent. Return whether it exists."""
    if checked := identify(path):
        view.rules[path] = Rule(access, reason, checked, may_go)
    else:
        view.absent.append(path)
        view.to_hide.update([path] if access is Access.NONE else [])
    return checked is not None
