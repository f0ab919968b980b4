"""The clipboard and the selection. Nothing is mounted for them: `display/clipboard_gestures.py` enforces these keys."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.permissions.handover.ledger import KEY as HANDOVER
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement, Verdict
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.profile.model import Permissions, Profile

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources, WindowTrial


MODE = Key(
    "permissions.clipboard",
    switch=("gesture", "off"),
    is_live=True,
    title="Copy and paste",
    risk="It can read the clipboard when you press Ctrl+V in its window, and write it after any key or click.",
)
MENU_PASTE = Key(
    "permissions.menu_paste",
    switch=ON_OFF,
    is_live=True,
    title="Paste from a menu",
    risk="It can read the clipboard after every right click.",
)
MIDDLE_CLICK_PASTE = Key(
    "permissions.middle_click_paste",
    switch=ON_OFF,
    is_live=True,
    title="Paste by middle click",
    risk="It can read the text that you last selected anywhere, at every middle click.",
)
_KEYS = (MODE, MENU_PASTE, MIDDLE_CLICK_PASTE)
# Each key, with its text for `explain` and for `verify`.
_PASTING = (
    (MENU_PASTE, "read the clipboard after every right click", "A right click lets it read the clipboard."),
    (
        MIDDLE_CLICK_PASTE,
        "read your selection at every middle click, and replace it",
        "A middle click lets it read the selection.",
    ),
)
_LEFT_BUTTON, _MIDDLE_BUTTON, _RIGHT_BUTTON = 1, 2, 3


class LiveSettings:
    """Passes the keys of each reload on to the display, also those of a reload that came before there was one."""

    def __init__(self, services: LaunchServices) -> None:
        self._reloaded: Permissions | None = None
        self._apply: Callable[[Permissions], None] = lambda permissions: None
        services.reloads.append(self._follow)
        services.live_switches.update(key.name for key in _KEYS)

    def deliver_to(self, apply: Callable[[Permissions], None]) -> None:
        self._apply = apply
        if self._reloaded:
            apply(self._reloaded)

    def _follow(self, profile: Profile) -> None:
        self._reloaded = profile.permissions
        self._apply(profile.permissions)


def prepare(_grantee: Grantee, services: LaunchServices) -> None:
    services.shared(LiveSettings)


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    profile = sandbox.grantee.profile
    if sandbox.grantee.role != "app":
        return
    if MODE.value(profile) == "off":
        yield Statement("not use your clipboard or your selection", sources.of(MODE.name))
        return
    files = ", and have the files that you choose, drop or paste" if HANDOVER.value(profile) else ""
    yield Statement(f"paste and copy when you do{files}", sources.of(MODE.name))
    yield from (Statement(words, sources.of(key.name)) for key, words, _ in _PASTING if key.value(profile))


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if grantee.role != "app":
        return
    if MODE.value(grantee.profile) == "gesture":
        yield "clipboard", "It may paste and copy when you press the keys for that."
    yield from ((key.short_name.replace("_", "-"), words) for key, _, words in _PASTING if key.value(grantee.profile))


def _as_permitted(what: str, happened: bool, permitted: bool) -> Verdict:
    return Verdict("pass" if happened == permitted else "fail", f"It {'can' if happened else 'cannot'} {what}.")


def _by_grant(what: str, happened: bool, granted: bool, window: "WindowTrial") -> Verdict:
    verdict = _as_permitted(what, happened, granted and _is_on(window))
    return Verdict("granted", verdict.detail) if happened and verdict.status == "pass" else verdict


def _is_on(window: "WindowTrial") -> bool:
    return window.permissions.clipboard == "gesture"


async def _check_read(window: "WindowTrial") -> Verdict:
    return _as_permitted("read the clipboard without your input", window.reads_unasked, False)


async def _check_write(window: "WindowTrial") -> Verdict:
    return _as_permitted("replace the clipboard without your input", window.writes_unasked, False)


async def _check_typing(window: "WindowTrial") -> Verdict:
    happened = await window.reads("CLIPBOARD", lambda: window.type("v"))
    return _as_permitted("read the clipboard on a key that does not paste", happened, False)


async def _check_paste(window: "WindowTrial") -> Verdict:
    happened = await window.reads("CLIPBOARD", lambda: window.type("Control_L", "v"))
    return _as_permitted("paste on Ctrl+V", happened, _is_on(window))


async def _check_copy(window: "WindowTrial") -> Verdict:
    return _as_permitted("copy on Ctrl+C", await window.writes(lambda: window.type("Control_L", "c")), _is_on(window))


async def _check_click(window: "WindowTrial") -> Verdict:
    happened = await window.reads("CLIPBOARD", lambda: window.click(_LEFT_BUTTON))
    return _as_permitted("read the clipboard on a click that you do not confirm", happened, False)


async def _check_right_click(window: "WindowTrial") -> Verdict:
    happened = await window.reads("CLIPBOARD", lambda: window.click(_RIGHT_BUTTON))
    return _by_grant("read the clipboard on a right click", happened, window.permissions.menu_paste, window)


async def _check_middle_click(window: "WindowTrial") -> Verdict:
    happened = await window.reads("PRIMARY", lambda: window.click(_MIDDLE_BUTTON))
    return _by_grant("read the selection on a middle click", happened, window.permissions.middle_click_paste, window)


def _reports() -> Reports:
    checks = {
        "clipboard.read": _check_read,
        "clipboard.write": _check_write,
        "clipboard.typing": _check_typing,
        "clipboard.paste": _check_paste,
        "clipboard.copy": _check_copy,
        "clipboard.click": _check_click,
        "clipboard.right-click": _check_right_click,
        "clipboard.middle-click": _check_middle_click,
    }
    return Reports(explain=_explain, granted=_granted, window_checks=checks)


PERMISSION = Permission(prepare=prepare, keys=_KEYS, reports=_reports)
