"""Check that no sandbox has the host's files, sockets or devices beyond its grants."""

import functools
import glob
import os
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.permissions.files.access import sees
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.reporting import Verdict, judged, listed
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.proof.verify.decoys import Decoys
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import argv, mountinfo
from hermes_bwrap.sandbox.plan import HOME, RUNTIME, ReadOnly, Scratch, Writable

CHECKS = CheckGroup[SandboxTrial]({})
MOST_MEGABYTES = 1024

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty")]
_MADE_BY_BWRAP = {"/proc", "/dev/pts", *_DEVICES}
_COVERED_BY_BWRAP = {"/", "/dev", *(f"/proc/{name}" for name in ("sys", "sysrq-trigger", "irq", "bus"))}
_SCRATCH = ("/tmp", "/dev/shm", RUNTIME)
_KERNEL_SETTINGS = ["/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger"]
_PRIVATE_IN_ETC = """
    passwd shadow group hostname hosts machine-id resolv.conf fstab environment sudoers ssh/ssh_host_* ssl/private
    pki/tls/private NetworkManager apt/auth.conf* gitconfig pip.conf npmrc wgetrc maven/settings.xml R/*.site
    java*/management/jmxremote.* java*/net.properties chromium/policies chromium/master_preferences chromium.d/apikeys
    opt/chrome perl/CPAN perl/Net php/*/*/php.ini
"""


_DECOYS: dict[str, tuple[str, str, Callable[[Decoys], Path]]] = {
    "files.home": ("read a file in your home", "read", lambda decoys: decoys.home / "secret"),
    "files.home-write": ("make a file in your home", "create", lambda decoys: decoys.home / "planted"),
    "files.tmp": ("read a file in the host's /tmp", "read", lambda decoys: decoys.tmp / "secret"),
    "files.shm": ("read a file in the host's /dev/shm", "read", lambda decoys: decoys.shm / "secret"),
    "files.runtime": ("read a file in your runtime folder", "read", lambda decoys: decoys.runtime / "secret"),
    "sockets.dbus": ("connect to a socket beside your D-Bus", "connect", lambda decoys: decoys.bus),
    "sockets.x11": ("connect to a socket beside your X server's", "connect", lambda decoys: decoys.x11),
}


async def _out_of_reach(what: str, attempt: str, decoy: Callable[[Decoys], Path], trial: SandboxTrial) -> Verdict:
    return await trial.cannot(what, "files.anywhere", attempt, str(decoy(trial.decoys)), trial.decoys.mark)


CHECKS.checks.update({name: functools.partial(_out_of_reach, *row) for name, row in _DECOYS.items()})


@CHECKS.check("files.mounts")
async def _mounts(trial: SandboxTrial) -> Verdict:
    copied = argv.copies(trial.sandbox.plan.mounts)
    mounts = [mount for mount in trial.sandbox.plan.mounts if mount.target not in copied]
    real_targets = await trial.inside.ask("files.real_paths", [mount.target for mount in mounts])
    planned, on_the_host = {*real_targets, *_MADE_BY_BWRAP, *_COVERED_BY_BWRAP}, mountinfo.mount_points().values()
    sources = {}
    for mount, target in zip(mounts, real_targets, strict=True):
        if isinstance(mount, ReadOnly | Writable):
            sources[target] = source = os.path.realpath(mount.source)
            planned |= {target + point.removeprefix(source) for point in on_the_host if point.startswith(f"{source}/")}
    wrong = set(await trial.inside.ask("files.mount_points")) - planned
    if trial.part != "weston":  # a denied path gets its mask when it appears, as the other sandbox's decoy does
        late = list(wrong & trial.grantee.view.to_hide)
        theirs, ours = [await probe.ask("files.identities", late) for probe in (trial.inside, trial.outside)]
        wrong -= {path for path in ours if theirs.get(path) != ours[path]}
    found = await trial.inside.ask("files.identities", list(sources))
    meant = await trial.outside.ask("files.identities", list(sources.values()))
    wrong |= {target for target in found if found[target] != meant.get(sources[target])}
    return judged(not wrong, "It has the plan's mounts and no others.", f"Not as in the plan: {listed(wrong)}.")


@CHECKS.check("files.etc")
async def _private_in_etc(trial: SandboxTrial) -> Verdict:
    """Check that /etc's private files are hidden. They are the host's own, so they are only looked up, never opened."""
    paths = [path for pattern in _PRIVATE_IN_ETC.split() for path in glob.glob(f"/etc/{pattern}")]
    paths = [path for path in paths if trial.part == "weston" or not sees(trial.grantee, Path(path))]
    theirs, ours = [await probe.ask("files.identities", paths) for probe in (trial.inside, trial.outside)]
    copied = argv.copies(trial.sandbox.plan.mounts).keys() & trial.sandbox.plan.host_paths
    seen = [path for path in ours if theirs.get(path) == ours[path] or path in copied]
    return judged(not seen, f"It has none of {len(ours)} private files in /etc.", f"It can see {listed(seen)}.")


@CHECKS.check("files.read-only")
async def _read_only(trial: SandboxTrial) -> Verdict:
    """Check what is writable against the profile, and not against the plan, which could be what is wrong."""
    granted: set[str | None] = set()
    if trial.part != "weston":
        granted = {
            exchange_folder(trial.grantee.profile),
            *map(str, map(real_path, (*trial.grantee.settings.files.write, *trial.grantee.profile.projects.paths))),
        }
    writable = set(await trial.inside.ask("files.writable_mounts")) - {HOME, "/var/tmp", *_SCRATCH, *_MADE_BY_BWRAP}
    wrong = [point for point in writable if point[:1] != "/" or granted.isdisjoint(ancestors(point))]
    wrong += await trial.inside.ask("files.permitted", _KERNEL_SETTINGS, os.W_OK)
    return judged(not wrong, "All is read-only but its own folders and its grants.", f"Writable: {listed(wrong)}.")


@CHECKS.check("files.size-limits")
async def _size_limits(trial: SandboxTrial) -> Verdict:
    planned = {mount.target: mount.megabytes for mount in trial.sandbox.plan.mounts if isinstance(mount, Scratch)}
    most = {folder: min(planned.get(folder, 0), MOST_MEGABYTES) << 20 for folder in _SCRATCH}
    wrong = [folder for folder in _SCRATCH if not 0 < await trial.inside.ask("files.capacity", folder) <= most[folder]]
    return judged(not wrong, "Its folders in memory have a size limit.", f"Without the planned limit: {listed(wrong)}.")


@CHECKS.check("devices.nodes")
async def _devices(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("see a device such as a disk, GPU or camera", "files.other_device", _DEVICES)


@CHECKS.check("devices.sysfs")
async def _sysfs(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("list the machine's hardware", "files.hardware")


@CHECKS.check("terminal.others")
async def _other_terminal(trial: SandboxTrial) -> Verdict:
    terminal = trial.decoys.terminal()
    identity = [os.fstat(terminal).st_dev, os.fstat(terminal).st_ino]
    return await trial.cannot("open one of your terminals", "files.open_terminal", os.ttyname(terminal), identity)
