"""List the files outside /usr that programs in /usr need.

They are listed, because no rule tells them from private ones: /usr also links to /etc/ssl/private, /etc/environment and
Maven's settings.xml. A file that is meant for passwords, proxies or host names is never listed.
"""

import os
import stat

from hermes_bwrap.sandbox.plan import SYSTEM_SETTINGS, PlanFragment, in_place

_REASON = "settings that programs in /usr need"
# Debian's and Arch's folder, and Fedora's two.
_JAVA_FOLDERS = ("java*openjdk", "java/*/*/conf", "java/*/*/lib")
_JAVA = """
    jvm*.cfg logging.properties jfr security/java.security security/java.policy security/default.policy security/policy
    security/blocked.certs security/blacklisted.certs security/public_suffix_list.dat security/nss*.cfg
"""
# Each step of a path may have one *. A folder stands for all that is in it.
_IN_ETC = """
    java/java.conf pki/java/cacerts maven/m2.conf maven/logging m2.conf groovy
    chromium.d/README chromium.d/default-flags
    fonts ImageMagick* X11/rgb.txt libreoffice/registry libreoffice/sofficerc libreoffice/psprint.conf
    texmf texlive groff manpath.config man_db.conf xml asciidoc
    python3*/sitecustomize.py matplotlibrc perl/sitecustomize.pl perl/XML
    php/*/cli/conf.d php/*/mods-available php/conf.d php.d
    R/Renviron R/Makeconf R/ldpaths R/javaconf R/repositories octave.conf
    mono/config mono/*/machine.config dotnet/install_location* ocamlfind.conf ocamlfind.conf.d
    gdb/gdbinit vim/vimrc emacs/site-start.d
"""
# What package managers generate from /usr: TeX's formats, indexes of fonts and of libraries, dictionaries.
_IN_VAR = ("lib/texmf", "lib/ghostscript", "lib/ghc", "lib/aspell", "cache/fontconfig")


def fragment() -> PlanFragment:
    patterns = [*_IN_ETC.split(), *(f"{folder}/{name}" for folder in _JAVA_FOLDERS for name in _JAVA.split())]
    paths = [*_matching("/etc", patterns), *filter(_is_public, (f"/var/{name}" for name in _IN_VAR))]
    return PlanFragment(tuple(in_place(path, _REASON, optional=True, origin=SYSTEM_SETTINGS) for path in paths))


def _matching(folder: str, patterns: list[str]) -> list[str]:
    """Return the paths in `folder` that match, or the folder if it holds nothing else: each mount slows a start."""
    below: dict[str, list[str]] = {}
    for pattern in patterns:
        step, _, rest = pattern.partition("/")
        below.setdefault(step, []).append(rest)
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    found = []
    for step, rests in below.items():
        start, star, end = step.partition("*")  # fnmatch would compile an expression for each
        matches = [name for name in names if name.startswith(start) and name.endswith(end)] if star else [step]
        for path in filter(_is_public, (f"{folder}/{name}" for name in matches if name in names)):
            found += [path] if "" in rests else _matching(path, rests)
    is_whole = folder != "/etc" and found and sorted(found) == [f"{folder}/{name}" for name in names]
    return [folder] if is_whole else found


def _is_public(path: str) -> bool:
    """Return whether every user may read it. One that only a group may read is private, whatever its name."""
    try:
        return bool(os.stat(path).st_mode & stat.S_IROTH)
    except OSError:
        return False
