import pytest
from Xlib import XK, X

from hermes_bwrap.display.key_forwarder import is_paste

CONTROL, SHIFT, ALT, SUPER = X.ControlMask, X.ShiftMask, X.Mod1Mask, X.Mod4Mask
KEY_V, KEY_PERIOD, KEY_INSERT = 55, 60, 118
CYRILLIC_EM, XF86_PASTE = 0x6CD, 0x1008FF6D


@pytest.mark.parametrize("beside", [0, X.LockMask, X.Mod2Mask, 1 << 13])  # Caps Lock, Num Lock, a second layout
@pytest.mark.parametrize(
    ("symbol", "keycode", "state", "pastes"),
    [
        (XK.XK_v, KEY_V, CONTROL, True),
        (XK.XK_v, KEY_V, CONTROL | SHIFT, True),
        (XK.XK_v, KEY_PERIOD, CONTROL, True),  # Dvorak
        (CYRILLIC_EM, KEY_V, CONTROL, True),
        (XK.XK_Insert, KEY_INSERT, SHIFT, True),
        (XK.XK_KP_Insert, 90, SHIFT, True),
        (XF86_PASTE, 143, 0, True),
        (XK.XK_v, KEY_V, 0, False),
        (XK.XK_v, KEY_V, SHIFT, False),
        (XK.XK_v, KEY_V, CONTROL | ALT, False),
        (XK.XK_v, KEY_V, CONTROL | SUPER, False),
        (XK.XK_k, KEY_V, CONTROL, False),  # Dvorak
        (CYRILLIC_EM, KEY_PERIOD, CONTROL, False),
        (XK.XK_Insert, KEY_INSERT, 0, False),
        (XK.XK_Insert, KEY_INSERT, CONTROL, False),
        (XK.XK_Insert, KEY_INSERT, CONTROL | SHIFT, False),
    ],
)
def test_only_the_paste_keys_are_a_paste(symbol, keycode, state, pastes, beside):
    assert is_paste(symbol, keycode, state | beside) is pastes
