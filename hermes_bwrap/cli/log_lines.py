"""Choose and fold the lines that `logs` prints."""

import datetime
import re
from collections.abc import Iterable, Iterator

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.logs import TIME_FORMAT

_TIMED = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (.*)")
_AGO = re.compile(r"(\d{1,6}) ?(?:(s)(?:ec|econd)?|(m)(?:in|inute)?|(h)(?:r|our)?|(d)(?:ay)?|(w)(?:eek)?)s?(?: ago)?")
_SECONDS = (1, 60, 3600, 86400, 7 * 86400)  # in the order of the units above
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_since(text: str, now: datetime.datetime) -> str:
    """Return the time that --since names, as a log writes it, in local time."""
    when, midnight = text.strip().lower(), now.replace(hour=0, minute=0, second=0)
    try:
        if ago := _AGO.fullmatch(when):
            moment = now - datetime.timedelta(seconds=int(ago[1]) * _SECONDS[(ago.lastindex or 0) - 2])
        elif when in _DAYS_BACK:
            moment = midnight - datetime.timedelta(days=_DAYS_BACK[when])
        elif re.fullmatch(r"\d\d?(:\d\d){1,2}", when):
            clock = datetime.time(*map(int, when.split(":")))  # type: ignore[arg-type]
            moment = datetime.datetime.combine(now, clock) - datetime.timedelta(days=clock > now.time())
        else:
            moment = datetime.datetime.fromisoformat(when.upper()).astimezone()
    except (ValueError, OverflowError):
        fix = "Give an age such as 10m, 2h or 3d, a time such as 14:30, a date such as 2026-03-02, or today."
        raise LaunchError(f"--since {text!r:.80} is not a time.", fix) from None
    return moment.strftime(TIME_FORMAT).rjust(len("2000-01-01 00:00:00"), "0")


def since(lines: Iterable[str], moment: str) -> Iterator[str]:
    """Yield the lines from `moment` on. A line with no time of its own goes with the line before it."""
    is_wanted = True
    for line in lines:
        if timed := _TIMED.fullmatch(line):
            is_wanted = timed[1] >= moment
        if is_wanted:
            yield line


def folded(lines: Iterable[str]) -> list[str]:
    """Return one line for each decision, where it was last made, with how often it was made."""
    seen: dict[str, tuple[str, int, str]] = {}
    for line in lines:
        time, decision = timed.groups() if (timed := _TIMED.fullmatch(line)) else ("", line)
        first, count, _ = seen.pop(decision, (time, 0, ""))
        seen[decision] = (first, count + 1, line)
    return [f"{line} ({count} times since {first})" if count > 1 else line for first, count, line in seen.values()]
