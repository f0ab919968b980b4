"""Links: an xdg-open that asks the user, and then opens a web or mail link on the host."""

from hermes_bwrap.permissions import service
from hermes_bwrap.permissions.base import Holder, Host, Permission
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import Piece, variables

_NAME = "links"
_REASON = "links, each opened only after a question"
_OPENERS = ("xdg-open", "xdg-email")  # Electron gives mailto links to the second


def piece(holder: Holder) -> Piece:
    if holder.profile.permissions.links == "off":
        return Piece()
    targets = [f"{base.STAND_INS}/{name}" for name in _OPENERS]
    openers = tuple(service.program(target, _REASON, "xdg_open", service.inside(_NAME)) for target in targets)
    # Without a display, Python's webbrowser looks nowhere but in this variable.
    return service.piece(holder, _NAME, _REASON) + Piece(openers, variables(_REASON, BROWSER=targets[0]))


def provide(holder: Holder, host: Host) -> None:
    def server() -> service.Serve:
        from hermes_bwrap.desktop.links import Links
        from hermes_bwrap.permissions.callbacks import Callbacks

        asker = f"the {holder.role} of {holder.profile.name}"
        return Links(asker, host.prompts, host.say, Callbacks(holder, host).open).serve

    if holder.profile.permissions.links != "off":
        service.provide(holder, host, _NAME, server)


PERMISSION = Permission(piece, provide)
