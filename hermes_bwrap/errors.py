"""The one kind of error that users see."""


class LaunchError(Exception):
    """An error that stops a launch: one sentence of cause, one of fix, and perhaps the end of a log."""

    def __init__(self, cause: str, fix: str, log: str = "") -> None:
        super().__init__(f"{cause} {fix}")
        self.cause = cause
        self.fix = fix
        self.log = log
