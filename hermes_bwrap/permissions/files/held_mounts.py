"""Apply a launch's `write_holds` to one sandbox."""

import os

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.permission import LaunchServices, RunningSandbox
from hermes_bwrap.sandbox import live_mounts
from hermes_bwrap.sandbox.plan import Writable
from hermes_bwrap.text import escaped


def hold(services: LaunchServices, sandbox: RunningSandbox) -> None:
    """Make each writable mount in a held folder read-only until its release. Nothing untrusted may have run yet."""

    def opened(path: str, flags: int) -> int:
        services.stack.callback(os.close, descriptor := os.open(f"/proc/{sandbox.pid}/{path}", flags))
        return descriptor

    def is_held(target: str) -> bool:
        return any(inside(target, folder) for folder in services.write_holds.held)

    def release() -> None:
        due = [target for target in mounts if not is_held(target)]
        try:
            if due:
                live_mounts.set_read_only(namespace, [mounts.pop(target) for target in due], False)
        except OSError as error:
            services.say(f"{escaped(due[0])} could not be made writable: {error.strerror}. Start again.")

    targets = [mount.target for mount in sandbox.plan.mounts if isinstance(mount, Writable) and is_held(mount.target)]
    if not targets:
        return
    try:
        namespace = opened("ns/mnt", os.O_RDONLY)
        every = {target: opened(f"root{target}", os.O_PATH | os.O_NOFOLLOW) for target in targets}
        mounts = {target: mount for target, mount in every.items() if not os.fstatvfs(mount).f_flag & os.ST_RDONLY}
        live_mounts.set_read_only(namespace, mounts.values(), True)
    except OSError as error:
        raise LaunchError(
            f"{escaped(targets[0])} cannot be kept read-only until its first checkpoint: {error.strerror}.",
            "To work without checkpoints, set checkpoints = false under [projects] in the profile.",
        ) from None
    services.write_holds.on_release(release)
