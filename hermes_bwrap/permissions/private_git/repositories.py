"""Choose the repositories that get a private .git, from those that the survey keeps read-only in a project."""

import os
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.survey import denied_paths, project_folders
from hermes_bwrap.permissions.files.view import Access, Survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.reporting import listed
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects import real_repository
from hermes_bwrap.projects.git_store import GitStore
from hermes_bwrap.projects.real_repository import RealRepository, UnsupportedError
from hermes_bwrap.sandbox.base import SYSTEM_PATH
from hermes_bwrap.text import escaped

MAX_REPOSITORIES = 32


class Found(NamedTuple):
    """The private repositories, and a sentence for each repository that cannot have one."""

    stores: list[GitStore]
    notices: list[str]


def of_grantee(grantee: Grantee) -> Found:
    data = grantee.data or directories.data() / grantee.profile.name
    return find(grantee.profile, grantee.survey, data) if grantee.survey else Found([], [])


def find(profile: Profile, survey: Survey, data: Path) -> Found:
    """Return what the projects hold. It is worked out once for a survey, so that the plans and the syncs agree."""
    derived, key = survey["app"].derived, (__name__, data)
    found: Found = derived.get(key) or derived.setdefault(key, _find(profile, survey, data))
    return found


def _find(profile: Profile, survey: Survey, data: Path) -> Found:
    """Choose the repositories. A .git that the profile names in a rule of its own stays as that says."""
    found, projects, views = Found([], []), project_folders(profile), survey.values()
    hidden = denied_paths(profile).union(*(view.granted(Access.NONE) for view in views))
    for dot_git in sorted(survey["app"].rules, key=lambda path: (path.count("/"), path)):
        work_tree, name = os.path.split(dot_git)
        rules = [view.rules.get(dot_git) for view in views]
        is_protected = all(rule and rule.access is Access.READ and rule.may_go for rule in rules)
        if name != ".git" or not is_protected or not any(inside(work_tree, project) for project in projects):
            continue
        try:
            if real := real_repository.find(work_tree):
                _refuse_unsupported(real, survey, hidden, len(found.stores))
                own = (path.removeprefix(f"{work_tree}/") for path in hidden if path.startswith(f"{work_tree}/"))
                empty = _empty_submodules(work_tree, survey)
                found.stores.append(GitStore(real, data, tuple(sorted(own)), empty))
                found.notices.extend([_submodules_notice(work_tree, empty)] if empty else [])
        except UnsupportedError as error:
            found.notices.append(f"{escaped(dot_git)} stays read-only, so the sandbox cannot commit there: {error}.")
    for project in projects:
        top = next((step for step in directories.ancestors(project) if os.path.lexists(f"{step}/.git")), project)
        if not any(view.shows(f"{top}/.git") for view in views) and top not in (project, str(Path.home())):
            found.notices.append(f"{escaped(project)} is part of a repository. For git, grant {escaped(top)} instead.")
    return found


def _empty_submodules(work_tree: str, survey: Survey) -> tuple[str, ...]:
    """Return those that both sandboxes would have read-only."""
    paths = sorted(survey["app"].empty_submodules)
    return tuple(
        path for path in paths if all(view.empty_submodules.get(path) == work_tree for view in survey.values())
    )


def _submodules_notice(work_tree: str, paths: tuple[str, ...]) -> str:
    names = escaped(listed([os.path.relpath(path, work_tree) for path in paths]))
    return (
        f"In {escaped(work_tree)}, you have not checked out {names}. The sandbox has its own copy of such a submodule: "
        "you do not see its files or commits, and checkpoints do not hold them."
    )


def _refuse_unsupported(real: RealRepository, survey: Survey, hidden: set[str], count: int) -> None:
    if not directories.which("git", SYSTEM_PATH):
        raise UnsupportedError("git is not installed in /usr")
    if count >= MAX_REPOSITORIES:
        raise UnsupportedError(f"only {MAX_REPOSITORIES} repositories get a private .git")
    if any(real.dot_git in view.was_writable for view in survey.values()):
        raise UnsupportedError("the running sandbox could write it, so it gets a private one only at the next start")
    # A mask in there would need a mount point in the private folder, and would not cover the history.
    has_rule = any(path.startswith(f"{real.dot_git}/") for view in survey.values() for path in view.rules)
    if has_rule or any(inside(path, real.common) or inside(real.folder, path) for path in hidden):
        raise UnsupportedError("a part of its git folder is denied, or has a rule of its own")
    if any(view.writer_of(folder) for view in survey.values() for folder in (real.folder, real.common)):
        raise UnsupportedError("another grant makes its git folder writable")
