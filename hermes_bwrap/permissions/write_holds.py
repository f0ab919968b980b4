"""Keep a writable folder read-only for a while, as until its first checkpoint has been taken."""

from collections.abc import Callable


class WriteHolds:
    """A launch's folders that are read-only for now, by real path. Release them on the main thread.

    Hold a folder in `prepare`, or in a `FileFollower.before`, and no new mount there can be written until `release`.
    A container cannot be changed once it runs, so holds do not apply to one.
    """

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._listeners: list[Callable[[], None]] = []

    @property
    def held(self) -> frozenset[str]:
        return frozenset(self._held)

    def hold(self, folder: str) -> None:
        self._held.add(folder)

    def release(self, folder: str) -> None:
        self._held.discard(folder)
        for listener in self._listeners:
            listener()

    def on_release(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)
