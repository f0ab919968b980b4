"""An input method that takes no key, and records those that it is offered."""


class DecoyInputMethod:
    """Implements `text_entry.InputMethod`."""

    def __init__(self) -> None:
        self.offered: list[int] = []  # key symbols

    def takes(self, symbol: int, code: int, state: int, is_press: bool) -> None:
        self.offered.append(symbol)

    def is_absent(self) -> bool:
        return False

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    focus = reset = close = _ignore
