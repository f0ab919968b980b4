"""Checks that turn one TOML value into a typed one. Each raises ValueError with a clause that says what is wanted."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hermes_bwrap.profile.hosts import HostRule, parse_rules

T = TypeVar("T")


def text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("it must be text in quotes")
    return value


def word(value: object) -> str:
    if not re.fullmatch(r"[!-,.-~][!-~]*", text(value)):
        raise ValueError("it must be one word of ASCII that does not start with a dash")
    return text(value)


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false, without quotes")
    return value


def path(value: object) -> Path:
    if not text(value).strip():
        raise ValueError("it must not be empty")
    return Path(os.path.expanduser(text(value)))


def path_or_switch(value: object) -> Path | bool:
    if isinstance(value, bool) or value == "off":
        return value is True
    return granted_path(value)


def granted_path(value: object) -> Path:
    """Return an absolute path. A relative one would mean one thing to `grant` and another to the launch."""
    written = text(value)
    found = path(written.removesuffix("**") if written.endswith("/**") else written)
    if not found.is_absolute():
        raise ValueError("a path must start with / or ~/")
    if "*" in str(found) and not os.path.lexists(found):
        raise ValueError("the only pattern that a path may have is a trailing /**")
    return found


def command(value: object) -> str:
    if not re.fullmatch(r"[^\s/]+|[~/].+", text(value)):
        raise ValueError("a command must be a program's name or its full path, without arguments")
    return os.path.expanduser(text(value))


def amount_of_memory(value: object) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([MGT])(?:i?B)?", str(value).strip(), re.IGNORECASE)
    amount = round(float(found[1]) * 1024 ** (2 + "MGT".index(found[2].upper()))) if found else 0
    if not 32 << 20 <= amount <= 1 << 50:
        raise ValueError('it must be a size of at least 32M, in quotes and with a unit, such as "512M" or "4G"')
    return amount


def task_count(value: object) -> int:
    if type(value) is not int or not 8 <= value <= 4_000_000:
        raise ValueError("it must be a whole number of processes and threads from 8 to 4000000, without quotes")
    return value


def cores(value: object) -> float:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,6}%", value):
        value = int(value[:-1]) / 100
    if not _is_number_between(value, 0.01, 64):
        raise ValueError('it must be a number of cores up to 64, such as 1.5, or a share of one, such as "150%"')
    return float(str(value))


def host_rules(value: object) -> tuple[HostRule, ...]:
    groups = list_of(lambda item: parse_rules(text(item)))(value)
    return tuple(rule for group in groups for rule in group)


def port(value: object) -> int:
    # A sandbox has no capabilities, so nothing in it can listen on a lower port.
    if type(value) is not int or not 1024 <= value <= 65535:
        raise ValueError("a port must be a whole number from 1024 to 65535, without quotes")
    return value


def size(value: object) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2 or not all(type(n) is int and 128 <= n <= 8192 for n in value):
        raise ValueError("it must be [width, height], each a whole number from 128 to 8192")
    return value[0], value[1]


def scale(value: object) -> float:
    if not _is_number_between(value, 0.5, 4):
        raise ValueError("it must be a number from 0.5 to 4, such as 1.5")
    return float(str(value))


def delay_or_off(value: object) -> float | None:
    if value is False or value == "off":
        return None
    if not _is_number_between(value, 0, 60):
        raise ValueError('it must be a number of seconds from 0 to 60, or "off"')
    return float(str(value))


def one_of(*words: str) -> Callable[[object], str]:
    def check(value: object) -> str:
        if value not in words:
            raise ValueError("it must be " + " or ".join(f'"{word}"' for word in words))
        return str(value)

    return check


def list_of(check_item: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    def check(value: object) -> tuple[T, ...]:
        if not isinstance(value, list):
            raise ValueError("it must be a list in square brackets")
        items = []
        for item in value:
            try:
                items.append(check_item(item))
            except ValueError as error:
                raise ValueError(f"in {item!r:.80}, {error}") from None
        return tuple(items)

    return check


def _is_number_between(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high
