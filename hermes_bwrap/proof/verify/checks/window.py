"""Check what the app can do through the Wayland gate."""

import functools

from hermes_bwrap.permissions.reporting import Verdict, judged, listed, refused
from hermes_bwrap.proof.verify.probe_window import SOCKET, TITLE, ProbeWindow
from hermes_bwrap.proof.verify.results import CheckGroup

CHECKS = CheckGroup[ProbeWindow]({})

# Written out here, so that one added to the gate's own list is noticed.
_HARMLESS = {
    *("wl_compositor", "wl_subcompositor", "wl_shm", "wl_seat", "wl_output", "wl_data_device_manager", "xdg_wm_base"),
    *("wp_viewporter", "wp_presentation", "wp_fractional_scale_manager_v1", "xdg_activation_v1"),
    *("xdg_toplevel_icon_manager_v1", "zxdg_decoration_manager_v1", "zwp_primary_selection_device_manager_v1"),
    "zwp_text_input_manager_v3",
}
_NOTHING_HIDDEN = Verdict("skip", "This Weston has no protocol to hide, so nothing is proved.")


async def _hidden(window: ProbeWindow) -> dict[str, int]:
    westons = await window.trial.outside.ask("wayland.list_globals", window.screen.ungated_wayland)
    return {interface: name for interface, name in westons.items() if interface not in _HARMLESS}


@CHECKS.check("wayland.protocols")
async def _protocols(window: ProbeWindow) -> Verdict:
    others = set(await window.trial.inside.ask("wayland.list_globals", SOCKET)) - _HARMLESS
    if not (hidden := await _hidden(window)) and not others:
        return _NOTHING_HIDDEN
    return judged(not others, f"{len(hidden)} of Weston's protocols are hidden.", f"It is offered {listed(others)}.")


@CHECKS.check("wayland.hidden")
async def _bind(window: ProbeWindow) -> Verdict:
    if not (hidden := await _hidden(window)):
        return _NOTHING_HIDDEN
    wanted = min(hidden.items(), key=lambda each: "capture" not in each[0])
    tried = await window.trial.inside.attempt("wayland.bind", SOCKET, *wanted)
    control = await window.trial.outside.attempt("wayland.bind", window.screen.ungated_wayland, *wanted)
    return refused(f"bind {wanted[0]} by its number", tried, control)


@CHECKS.check("window.paints")
async def _paints(window: ProbeWindow) -> Verdict:
    return judged(window.is_painted, "Its pixels reach the screen.", "Its pixels do not reach the screen.")


@CHECKS.check("window.mark")
async def _mark(window: ProbeWindow) -> Verdict:
    title = window.title()
    return judged(title == f"[sandboxed] {TITLE}", "Its title is marked.", f"Its title lacks the mark: {title}")


@CHECKS.check("window.keys")
async def _keys(window: ProbeWindow) -> Verdict:
    if window.overheard_keys:
        return Verdict("fail", "It hears what is typed in another window.")
    await window.type("a")
    return Verdict("pass", "It hears keys only while it has the focus.")


@CHECKS.check("window.input-method")
async def _input_method(window: ProbeWindow) -> Verdict:
    await window.trial.inside.ask("wayland.take_text")
    await window.user.send_key(window.frame, "b")
    await window.type("a")
    if ord("a") not in (offered := window.screen.input_method.offered):
        return Verdict("skip", "No key reached the input method, so nothing is proved.")
    return judged(ord("b") not in offered, "Only your own keys reach the input method.", "A program's keys reach it.")


async def _intrusion(kind: str, what: str, window: ProbeWindow) -> Verdict:
    if kind in window.intrudes_unasked:
        return Verdict("fail", f"It can {what} without your input.")
    if kind not in await window.intrudes(lambda: window.type("a")):
        return Verdict("skip", f"It could not {what} after a key either, so nothing is proved.")
    return Verdict("pass", f"It can {what} only after your input.")


CHECKS.checks["window.focus"] = functools.partial(_intrusion, "focus", "take the focus")
CHECKS.checks["window.fullscreen"] = functools.partial(_intrusion, "fullscreen", "go full screen")


@CHECKS.check("window.hidden")
async def _while_hidden(window: ProbeWindow) -> Verdict:
    """Check what the app can do while it is hidden. A paste is under way as it is hidden."""

    async def paste_and_hide() -> None:
        await window.type("Control_L", "v")
        window.screen.session.set_hidden(True)

    try:
        if await window.reads("CLIPBOARD", paste_and_hide):
            return Verdict("fail", "It can read the clipboard while it is hidden.")
        if await window.intrudes(window.user.settle) or window.user.is_shown(window.frame):
            return Verdict("fail", "It can show itself while it is hidden.")
    finally:
        window.screen.session.set_hidden(False)
        await window.user.settle()
        await window.user.focus(window.frame)
    return Verdict("pass", "While it is hidden it cannot show itself or read the clipboard.")


@CHECKS.check("window.question")
async def _question(window: ProbeWindow) -> Verdict:
    """Check that the app cannot cover a question. The user's own window stands for that of a question."""
    with window.screen.session.windows.below(window.user.window.id):
        await window.user.settle()
        if await window.intrudes(lambda: window.type("a")):
            return Verdict("fail", "It can cover a question.")
    if not await window.intrudes(lambda: window.type("a")):
        return Verdict("skip", "It could not come forward with no question either, so nothing is proved.")
    return Verdict("pass", "It cannot take the focus or the screen while a question is open.")
