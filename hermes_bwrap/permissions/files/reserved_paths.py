"""The host's paths that a grant must leave alone. Each table maps a path to a description of it."""

import contextlib
import itertools
import os
import pwd
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT, adapter
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.browsers import find_browser
from hermes_bwrap.profile.model import Profile

MAX_ENTRIES = 2000
REMOVABLE_DRIVES = "/run/media"

_BASE_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
_SECRETS = """
    .ssh .gnupg .password-store .pki .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token .aws .azure .kube
    .docker .cargo/credentials.toml .cargo/credentials .m2/settings.xml .gradle/gradle.properties .gem/credentials
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude/.credentials.json .codex/auth.json
    .mozilla .thunderbird .librewolf .var/app snap/firefox snap/chromium snap/thunderbird snap/brave
    .config/mozilla .config/chromium .config/google-chrome .config/google-chrome-beta .config/google-chrome-unstable
    .config/BraveSoftware .config/microsoft-edge .config/vivaldi .config/opera .config/Signal
    .config/Slack .config/discord .config/Bitwarden .config/1Password .config/op .config/gh .config/glab-cli
    .config/gcloud .config/rclone .config/sops .config/git/credentials .config/containers/auth.json
    .local/share/keyrings .local/share/kwalletd .local/share/pki
"""
_PROGRAMS = "bin .local/bin .cargo/bin go/bin Applications"
_START_UP = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_completion .bashrc.d .inputrc .zshenv
    .zprofile .zshrc .zlogin .zlogout .oh-my-zsh .cshrc .tcshrc .login .kshrc .config/fish .config/nushell .config/zsh
    .local/share/bash-completion .xprofile .xinitrc .xsession .xsessionrc .pam_environment .config/environment.d
    .config/plasma-workspace .config/autostart .config/autostart-scripts .config/i3 .config/sway .config/hypr
    .config/openbox .local/share/gnome-shell/extensions
"""
_SERVICES = """
    .config/systemd .config/systemd/user .local/share/systemd .config/containers/systemd .local/share/dbus-1
    .local/share/applications .config/mimeapps.list .local/share/flatpak
"""
_TOOL_SETTINGS = """
    .gitconfig .config/git .ssh/config .ssh/rc .ssh/authorized_keys .gnupg/gpg.conf .gnupg/gpg-agent.conf .vimrc .vim
    .config/nvim .emacs .emacs.d .config/emacs .tmux.conf .config/tmux .config/direnv .config/pip .local/lib
"""
_LOOK = ".fonts .icons .themes .config/fontconfig .local/share/fonts .local/share/icons .local/share/themes"


def homes() -> list[str]:
    found = [str(Path.home())]
    with contextlib.suppress(KeyError):
        found.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [home for home in dict.fromkeys(found) if os.path.isabs(home)]


def base_folders() -> list[str]:
    """Return the XDG base directories. Every program keeps something in these, so none is ever writable as a whole."""
    return _personal(" ".join(_BASE_FOLDERS.values()))


def too_wide() -> dict[str, str]:
    """Return the folders that are never granted as a whole, though a folder inside may be."""
    return {
        "/": "the whole system",
        **dict.fromkeys(homes(), "your whole home"),
        **dict.fromkeys(("/tmp", "/var/tmp"), "every program's temporary files and sockets"),
        "/etc": "the system's settings, of which a sandbox has its own",
    }


def forbidden() -> dict[str, str]:
    """Return the paths that are never granted, in whole or in part."""
    docker = os.environ.get("DOCKER_HOST", "").removeprefix("unix://")
    return {
        **dict.fromkeys(("/proc", "/sys", "/dev"), "the host's processes, kernel and devices"),
        "/run": "the sockets of the host's services",
        **dict.fromkeys(_named("XDG_RUNTIME_DIR"), "the runtime folder, with your desktop's sockets"),
        **dict.fromkeys(("/tmp/.X11-unix", "/tmp/.ICE-unix"), "the X server's sockets"),
        **dict.fromkeys((*_personal(".Xauthority"), *_named("XAUTHORITY")), "the X server's cookie"),
        **dict.fromkeys(filter(os.path.isabs, ("/var/run/docker.sock", docker)), "Docker's socket"),
        "/sandbox": "the sandbox's own files",
        str(directories.data()): "the sandboxes' homes",
        str(directories.state()): "the sandboxes' logs",
    }


def secrets() -> list[str]:
    """Return the paths that stay hidden unless they are granted by name."""
    moved = _named("GNUPGHOME", "PASSWORD_STORE_DIR", "KUBECONFIG")
    return [*_personal(" ".join((_SECRETS, *AGENT.secret_names))), *moved, *map(str, AGENT.host_homes())]


def run_by_the_host(profile: Profile) -> dict[str, str]:
    """Return the paths that are never writable: their content runs outside any sandbox, or shapes the next launch."""
    start_up = [*_personal(_START_UP), *_named("BASH_ENV", "ENV")]
    start_up += [f"{folder}/.{name}" for folder in _named("ZDOTDIR") for name in ("zshenv", "zprofile", "zshrc")]
    programs = [*_personal(_PROGRAMS), *search_path("PATH")]
    tables = {
        "part of the system": ("/usr", "/etc", "/boot", "/bin", "/sbin", "/lib", "/var/spool/cron"),
        "where the host finds programs": _with_linked_files(programs),
        "run when a shell or the desktop starts": _with_linked_files(start_up),
        "where the host finds units and menu entries": _with_linked_files(_personal(_SERVICES)),
        "where the host's tools find commands to run": _personal(_TOOL_SETTINGS),
        "mounted in every app's sandbox": _personal(_LOOK),
        f"the home of the host's own {AGENT.name}": AGENT.host_homes(),
        "the agent's code": _agent_code(profile),
        "the app's package": _app_package(profile),
        f"{directories.PRODUCT}'s own code": _own_code(),
        "where profiles are kept": _with_linked_files([str(directories.profiles())]),
        "this profile's own file": _own_file(profile),
    }
    return {os.path.abspath(path): what for what, paths in tables.items() for path in paths}


def _personal(names: str) -> list[str]:
    """Return these names' paths in the home, and also wherever an XDG variable has moved them."""
    found = [f"{home}/{name}" for home in homes() for name in names.split()]
    for kind, usual in _BASE_FOLDERS.items():
        for moved in _named(f"XDG_{kind}_HOME"):
            found += [moved + name.removeprefix(usual) for name in names.split() if f"{name}/".startswith(f"{usual}/")]
    return found


def _named(*variables: str) -> list[str]:
    return [value for name in variables if os.path.isabs(value := os.environ.get(name, ""))]


def search_path(variable: str) -> list[str]:
    return [folder for folder in os.environ.get(variable, "").split(":") if os.path.isabs(folder)]


def _with_linked_files(paths: Iterable[str]) -> Iterator[str]:
    """Yield each path and, in the user's folders, its links to files, as dotfile managers and installers make them."""
    own = tuple(f"{folder}/" for folder in (*homes(), *base_folders()))
    for path in paths:
        yield path
        if path.startswith(own):
            with contextlib.suppress(OSError), os.scandir(path) as entries:
                links = [entry.path for entry in itertools.islice(entries, MAX_ENTRIES) if entry.is_symlink()]
                yield from (link for link in links if not os.path.isdir(link))


def _own_code() -> list[Path | str]:
    above_the_package = Path(__file__).parents[3]
    return [
        above_the_package,
        sys.prefix,
        sys.base_prefix,
        sys.executable,
        directories.cache(),
        *search_path("PYTHONPATH"),
    ]


def _own_file(profile: Profile) -> Iterator[Path | str]:
    if profile.file:
        yield profile.file
    if profile.target and os.path.isabs(profile.target):  # it may be a link to the file
        yield profile.target


def _app_package(profile: Profile) -> Iterator[Path]:
    """Yield the app's files. A missing app or agent is left to the launch to report: a grant may come before either."""
    if not (profile.app.path or profile.agent):
        return
    if path := profile.app.path or adapter().find_desktop() or find_browser():
        if not directories.is_shared(path):
            yield path
        with contextlib.suppress(LaunchError):
            package = find_package(path)
            yield from (*package.contents, *package.scripts)


def _agent_code(profile: Profile) -> Iterator[Path]:
    if profile.agent:
        with contextlib.suppress(LaunchError):
            path = profile.agent.path
            agent = adapter().examine(path) if path else adapter().find_installed()
            yield from (*agent.code, *agent.tools) if agent else ()
        if path:
            yield path
