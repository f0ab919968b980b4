"""Read which commands a shell script would run, without running it.

This is a guess that covers the idioms of launcher scripts. Whatever it yields is only what the script claims.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.profile import app_formats
from hermes_bwrap.records import Record

MAX_SCRIPT_BYTES = 1 << 16
MAX_LINE_CHARACTERS = 4096
MAX_NESTING = 8

# Private-use characters. One stands for what cannot be known, one marks what was substituted, and the rest
# replace the characters of a substituted value that the shell would otherwise parse again.
_UNKNOWN, _SUBSTITUTED = "\U000f0100", "\U000f0101"
_HIDE = {ord(character): 0xF0000 + ord(character) for character in " \t\n\"'`$\\()&;|<>#{}"}
_SHOW: dict[int, int | None] = {**{hidden: plain for plain, hidden in _HIDE.items()}, ord(_SUBSTITUTED): None}

_SHELL = r"#![^\n]*\b(?:ba|da|z|k|a)?sh\b"
_VARIABLE = r"\$(?:\{(\w+)(?:\[0\])?(?:(%/\*)|:?-([^{}]*))?\}|([A-Za-z_]\w*|\d))"
_COMMAND = r"\$\(([^()`]*)\)|`([^()`]*)`"
_ASSIGNMENT = r"[A-Za-z_]\w*="
_PREFIXES = frozenset({"exec", "env", "nohup", "setsid", "export", "readonly", "local", "then", "else", "do", "{"})


class Command(Record):
    """One command that a script appears to run."""

    program: str
    operands: tuple[Path, ...]
    flags: tuple[str, ...]  # only those written out in the command itself
    passes_arguments: bool
    as_node: bool  # Electron as a plain Node, for a command-line tool that starts the app and exits


def commands(script: Path) -> list[Command]:
    """Return the script's commands, the likeliest to start the app first: it passes "$@" on, and is near the end."""
    text = os.fsdecode(app_formats.head(script, MAX_SCRIPT_BYTES))
    if not re.match(_SHELL, text) or "\0" in text:
        return []
    reader = _Reader(script)
    lines = [line for line in text.replace("\\\n", " ").split("\n") if len(line) <= MAX_LINE_CHARACTERS]
    found = [command for line in lines for command in reader.read(line)]
    found.reverse()
    return sorted(found, key=lambda command: not command.passes_arguments)


class _Reader:
    def __init__(self, script: Path) -> None:
        self._values = {"0": str(script), "BASH_SOURCE": str(script), "HOME": str(Path.home())}
        self._directory: Path | None = None

    def read(self, line: str) -> Iterator[Command]:
        for words in _split(self._expand(line)):
            as_node = False
            while words and (words[0] in _PREFIXES or words[0].startswith("-") or re.match(_ASSIGNMENT, words[0])):
                word = words.pop(0)
                if word == "-a":  # exec's name for the process
                    del words[:1]
                elif re.match(_ASSIGNMENT, word):
                    as_node |= word == "ELECTRON_RUN_AS_NODE=1"
                    self._assign(*word.translate(_SHOW).split("=", 1))
            if words[:1] == ["cd"]:
                self._directory = self._path(words[-1])
            elif words and _UNKNOWN not in words[0]:
                yield self._command(words, as_node)

    def _command(self, words: list[str], as_node: bool) -> Command:
        program, *rest = words
        operands = [self._path(word) for word in rest if not word.startswith("-") and "$" not in word]
        return Command(
            str(self._path(program) or "") if "/" in program else program.translate(_SHOW),
            tuple(filter(None, operands)),
            tuple(word for word in rest if re.fullmatch(r"--\w[^$\U000f0000-\U000f0101]*", word)),
            any(word in ("$@", "${@}", "$*") for word in rest),
            as_node,
        )

    def _path(self, word: str) -> Path | None:
        word = re.sub("^~(?=/)", lambda _: self._values["HOME"], word).translate(_SHOW)
        if _UNKNOWN in word or not (self._directory or word.startswith("/")):
            return None
        return (self._directory or Path()) / word

    def _assign(self, name: str, value: str) -> None:
        """Record an assignment. Conditions are not evaluated: of several branches, the first with a real path wins."""
        earlier = self._values.get(name, "")
        refines = earlier and value != earlier and (value.startswith(earlier) or earlier.startswith(value))
        if refines or not (earlier.startswith("/") and os.path.exists(earlier)):
            self._values[name] = value

    def _expand(self, line: str) -> str:
        line = re.sub(_VARIABLE, self._variable, line)
        for _ in range(MAX_NESTING):
            if len(line) > 4 * MAX_LINE_CHARACTERS:
                return ""
            line = re.sub(_COMMAND, lambda found: _hidden(_output(found[1] or found[2] or "")), line)
        return line

    def _variable(self, found: re.Match[str]) -> str:
        default = _UNKNOWN if found[3] is None else re.sub(_VARIABLE, self._variable, found[3])
        value = self._values.get(found[1] or found[4], default)
        return _hidden(os.path.dirname(value) if found[2] else value)


def _hidden(value: str) -> str:
    return _SUBSTITUTED + value.translate(_HIDE) if len(value) <= MAX_LINE_CHARACTERS else _UNKNOWN


def _output(command: str) -> str:
    """Return what the command would print, if it is one of those with which a script finds its own folder."""
    words = [word.translate(_SHOW) for part in _split(command) for word in part if not word.startswith("-")]
    match words:
        case ["dirname", path]:
            return os.path.dirname(path)
        case ["basename", path]:
            return os.path.basename(path)
        case ["readlink" | "realpath", path] | ["cd", path, "pwd"] if path.startswith("/"):
            return os.path.realpath(path)
    return _UNKNOWN


def _split(line: str) -> list[list[str]]:
    """Split a line into simple commands, without their redirections."""
    lexer = shlex.shlex(re.sub(r"(?<=\s)[\d&](?=>)", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found: list[list[str]] = [[]]
    with contextlib.suppress(ValueError):  # a quotation that goes on in the next line
        for word in lexer:
            if not word or word.strip("();<>|&"):
                found[-1].append(word)
            elif "<" in word or ">" in word:
                lexer.get_token()
            else:
                found.append([])
    return found
