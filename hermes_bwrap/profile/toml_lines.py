"""Find the line of each key and each list entry in a TOML file. Neither tomllib nor tomlkit keeps positions."""

import re
import tomllib
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

Place = tuple[str | int, ...]  # the keys and indexes that lead to a value

_TOKEN = re.compile(
    r'''
    (?P<blank> \s+ | \#[^\n]* )
    | """ (?: \\. | [^\\] )*? "{3,5}
    | '{3} .*? '{3,5}
    | " (?: \\. | [^"\\] )* "
    | ' [^']* '
    | [][{}=,]
    | [^][{}=,"'\#\n]+
    ''',
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    text: str
    line: int


def key_lines(valid_toml: str) -> dict[Place, int]:
    """Return the line of each table, key and list entry. Like every profile, the text must have no arrays of tables."""
    tokens = deque(_tokens(valid_toml))
    found: dict[Place, int] = {}
    table: Place = ()
    while tokens:
        if tokens[0].text == "[":
            line = tokens.popleft().line
            table = _key(tokens, "]")
            found[table] = line
        else:
            found.update(_pair(tokens, table))
    return found


def _tokens(text: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        if not match["blank"]:
            yield _Token(match[0], line)
        line += match[0].count("\n")


def _key(tokens: deque[_Token], end: str) -> Place:
    """Consume the tokens through `end`, and return the key's parts. tomllib undoes its quotes, escapes and dots."""
    written = "".join(iter(lambda: tokens.popleft().text, end))
    level: Any = tomllib.loads(f"{written} = 0")
    names = []
    while level:
        ((name, level),) = level.items()
        names.append(name)
    return tuple(names)


def _pair(tokens: deque[_Token], table: Place) -> Iterator[tuple[Place, int]]:
    yield from _value(tokens, table + _key(tokens, "="))


def _value(tokens: deque[_Token], place: Place) -> Iterator[tuple[Place, int]]:
    first = tokens.popleft()
    yield place, first.line
    if end := {"[": "]", "{": "}"}.get(first.text):
        index = 0
        while tokens[0].text != end:
            yield from _value(tokens, (*place, index)) if end == "]" else _pair(tokens, place)
            index += 1
            if tokens[0].text == ",":
                tokens.popleft()
        tokens.popleft()
