"""The plan fragments that sandboxes have in common: the system, an identity, a home."""

import os
from pathlib import Path

from hermes_bwrap.digests import sha256
from hermes_bwrap.sandbox import system_settings
from hermes_bwrap.sandbox.plan import (
    HOME,
    RUNTIME,
    SYSTEM,
    Link,
    Mount,
    PlanFragment,
    ReadOnly,
    Scratch,
    Text,
    Writable,
    in_place,
    variables,
)

USER = "user"
USER_ID = 1000
HOSTNAME = "sandbox"
GIT_EMAIL = f"{USER}@{HOSTNAME}.invalid"
GIT_CONFIG = f"[user]\n\tname = Sandbox\n\temail = {GIT_EMAIL}\n"
STAND_INS = "/sandbox/bin"  # first on PATH: replacements for programs such as xdg-open
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
PATH = f"{STAND_INS}:{SYSTEM_PATH}"
SHELL = "/bin/bash"
TERMINAL = "xterm-256color"
GUEST = "/sandbox/guest"
SCRATCH_MEGABYTES = 1024

_THROW_AWAY_MACHINE_ID = "0123456789abcdef" * 2
_BESIDE_USR = ("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_ETC = {
    "libraries are found through it": ("ld.so.cache",),
    "awk, editor and others are links into it": ("alternatives",),
    "names of protocols and file types": ("protocols", "services", "mime.types"),
    "the certificate authorities": (
        "ssl/certs",
        "ssl/cert.pem",
        "ssl/ca-bundle.pem",
        "ssl/openssl.cnf",
        "ca-certificates/extracted",
        "crypto-policies",
        "pki/ca-trust",
        "pki/tls/certs",
        "pki/tls/cert.pem",
        "pki/tls/openssl.cnf",
    ),
}
# The kernel guards these by user id, not by capability, and root's sandbox keeps user id 0 underneath.
_ROOT_MAY_WRITE = (
    *("mtrr", "pressure", "latency_stats"),
    *("sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver", "asound", "dynamic_debug"),
)
_ROOT_MAY_READ = ("kcore", "kmsg", "keys", "timer_list", "slabinfo", "vmallocinfo", "kpageflags", "kpagecount")


def system(scratch_megabytes: int) -> PlanFragment:
    """Return the fragment with the host's programs and libraries, and nothing that tells whose machine this is."""
    mounts: list[Mount] = [in_place("/usr", "programs and libraries")]
    for name in _BESIDE_USR:
        if os.path.islink(name):
            mounts.append(Link(name, "as on the host", os.readlink(name)))
        elif os.path.isdir(name):
            mounts.append(in_place(name, "programs and libraries"))
    mounts += [in_place(f"/etc/{name}", reason, optional=True) for reason, names in _ETC.items() for name in names]
    mounts += [
        Link("/etc/os-release", "which distribution this is", "../usr/lib/os-release"),
        Scratch("/tmp", "temporary files", scratch_megabytes),
        Link("/var/tmp", "temporary files", "../tmp"),
        Scratch("/dev/shm", "shared memory", scratch_megabytes),
        Scratch(RUNTIME, "sockets and locks", 16, 0o700),
    ]
    common = PlanFragment(tuple(mounts), variables("the sandbox's own places", PATH=PATH, XDG_RUNTIME_DIR=RUNTIME))
    return common + _root_masks() if os.geteuid() == 0 else common


def _root_masks() -> PlanFragment:
    mounts = [in_place(f"/proc/{name}", "root could change the kernel here", optional=True) for name in _ROOT_MAY_WRITE]
    mounts += [
        ReadOnly(f"/proc/{name}", "root could read the kernel's state here", Path("/dev/null"))
        for name in _ROOT_MAY_READ
        if os.path.exists(f"/proc/{name}")
    ]
    return PlanFragment(tuple(mounts))


def base_fragment(profile_name: str, home: Path | None) -> PlanFragment:
    """Return the fragment that every sandbox with a guest starts from."""
    return (
        system(SCRATCH_MEGABYTES) + system_settings.fragment() + user_fragment(profile_name, home) + language_and_time()
    )


def user_fragment(profile_name: str, home: Path | None) -> PlanFragment:
    """Return the fragment with a made-up user, its home, and the guest that starts its program."""
    made_up = {
        "passwd": f"{USER}:x:{USER_ID}:{USER_ID}:Sandbox:{HOME}:{SHELL}\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{USER}:x:{USER_ID}:\nnogroup:x:65534:\n",
        "hostname": f"{HOSTNAME}\n",
        "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "machine-id": (sha256(profile_name.encode()).hex()[:32] if home else _THROW_AWAY_MACHINE_ID) + "\n",
        "gitconfig": GIT_CONFIG,
    }
    return PlanFragment(
        mounts=(
            *(Text(f"/etc/{name}", "a made-up identity", content) for name, content in made_up.items()),
            Writable(HOME, "its own home", home) if home else Scratch(HOME, "a throw-away home", 1024, 0o700),
            ReadOnly(GUEST, "the program that starts and stops it", Path(__file__).with_name("guest")),
        ),
        variables=variables(
            "its own home",
            HOME=HOME,
            USER=USER,
            LOGNAME=USER,
            SHELL=SHELL,
            XDG_CONFIG_HOME=f"{HOME}/.config",
            XDG_DATA_HOME=f"{HOME}/.local/share",
            XDG_STATE_HOME=f"{HOME}/.local/state",
            XDG_CACHE_HOME=f"{HOME}/.cache",
        ),
    )


def language_and_time() -> PlanFragment:
    names = [name for name in os.environ if name in ("LANG", "LANGUAGE") or name in _LOCALE_CATEGORIES]
    values = {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in names if os.environ[name]}
    # Chromium and Node want the zone's name, which a mounted copy of /etc/localtime has lost.
    zone = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if zone.startswith("/"):
        zone = os.path.realpath(zone).partition("/zoneinfo/")[2]
    if zone:
        values["TZ"] = zone
    return PlanFragment(
        (in_place("/etc/localtime", "the time zone", optional=True, origin=SYSTEM),),
        variables("language and time zone", **values),
    )


_LOCALE_CATEGORIES = frozenset(
    f"LC_{category}"
    for category in (
        *("ALL", "CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES"),
        *("PAPER", "NAME", "ADDRESS", "TELEPHONE", "MEASUREMENT", "IDENTIFICATION"),
    )
)
