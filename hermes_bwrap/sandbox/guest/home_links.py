"""Link each granted path of the user's home into the sandbox's home, and remove the links of earlier grants."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .main import SandboxGuest

RECORD = ".local/state/hermes-bwrap-links"
_MOST_BYTES = 1 << 20


def prepare(guest: SandboxGuest, host_home: str = "", *names: str) -> None:
    """Link these names, and remove the links of earlier grants.

    `names` are relative to both homes. What the sandbox itself has under such a name stays.
    """
    home = guest.environment["HOME"]
    if os.path.isfile(record := f"{home}/{RECORD}"):
        with open(record, "rb") as file:
            earlier_home, *earlier = os.fsdecode(file.read(_MOST_BYTES)).split("\0")
        for name in set(earlier).difference(names if earlier_home == host_home else ()):
            if os.path.islink(link := f"{home}/{name}") and os.readlink(link) == f"{earlier_home}/{name}":
                os.unlink(link)
                while (link := os.path.dirname(link)) != home and not os.path.islink(link) and not os.listdir(link):
                    os.rmdir(link)  # it would keep a wider grant from getting its link
        os.unlink(record)
    if names:
        guest.set_aside(record, "not-a-file")
        with open(record, "xb") as file:
            file.write(os.fsencode("\0".join((host_home, *names))))
    for name in names:
        # Through a link on the way, folders would be made in a grant.
        if not os.path.lexists(link := f"{home}/{name}") and os.path.realpath(link) == link:
            os.makedirs(os.path.dirname(link), 0o700, exist_ok=True)
            os.symlink(f"{host_home}/{name}", link)
