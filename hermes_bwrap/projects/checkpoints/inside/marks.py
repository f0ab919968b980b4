"""Say which files the user's computer may run without being asked. The list cannot be complete."""

import json
import os
import re

_HOOKS = "pre-commit|prepare-commit-msg|commit-msg|pre-push|pre-rebase|post-(commit|checkout|merge|rewrite)"
# Each is matched against whole names in the path, so it covers all that lies in a folder of that name.
_NAMES = {
    "your shell may run it when you enter the folder": r"\.envrc|\.autoenv(\.zsh)?|\.?mise(\.\w+)?\.toml|\.?mise",
    "an editor may run what it names": r"\.vscode|\.idea|\.zed|\.devcontainer(\.json)?|[^/]*\.code-workspace"
    r"|\.exrc|\.n?vimrc|\.nvim\.lua|\.lazy\.lua|\.dir-locals\.el|\.helix",
    "git may run it as a hook": rf"\.husky|\.?git-?hooks|\.hooks|{_HOOKS}|\.pre-commit-config\.yaml|\.?lefthook[^/]*",
    "it tells git what to fetch or which filter to run": r"\.gitmodules|\.gitattributes|\.lfsconfig",
    "another agent may run what it names": r"\.claude|\.cursor|\.codex|\.gemini|\.mcp\.json",
    "a package manager may run it": r"\.npmrc|\.yarnrc(\.yml)?|\.yarn|\.pnpmfile\.cjs|binding\.gyp|setup\.py|build\.rs"
    r"|\.cargo",
    "Python may run it when it starts": r"(site|user)customize\.py|conftest\.py",
    "a file manager may run what it names": r"[^/]*\.desktop",
}
_PATTERNS = {mark: re.compile(rf"(^|/)({names})(/|\Z)", re.IGNORECASE) for mark, names in _NAMES.items()}
REPOSITORY = "a new repository, whose settings and hooks your git obeys"
UNSEEN = "it cannot be examined, so it may hold anything"


def by_name(path: str) -> str:
    if os.path.basename(path) == "HEAD" or ".git" in path.lower().split("/"):  # git also finds a bare repository
        return REPOSITORY
    return next((mark for mark, pattern in _PATTERNS.items() if pattern.search(path)), "")


def of_link(top: str, path: str, target: str) -> str:
    """Mark a link that leaves the folder. A `..` after a name may do so, since that name may be a link too."""
    leads_to = os.path.normpath(os.path.join(top, os.path.dirname(path), target))
    steps = [name for name in target.split("/") if name not in ("", ".")]
    stays = f"{leads_to}/".startswith(f"{top}/") and ".." not in steps[steps.count("..") :]
    return "" if stays and ".git" not in steps else "a link that leads out of the folder's files"


def of_package(old: bytes, new: bytes) -> str:
    """Mark a package.json whose scripts differ, or that cannot be read."""
    try:
        if json.loads(old or b"{}").get("scripts") == json.loads(new).get("scripts"):
            return ""
    except (ValueError, AttributeError, RecursionError):
        pass
    return "its scripts have changed, and a package manager runs them"
