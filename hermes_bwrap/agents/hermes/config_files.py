"""Read the agent's model and `terminal` settings, from files that it can write. Only ever used to give advice.

A whole YAML parser is too much to point at such a file. This reads the plain forms, and finds nothing in others.
"""

import codecs
import contextlib
import os
import re
import stat
from pathlib import Path

MAX_BYTES = 1 << 20
_VARIABLES = {"backend": "TERMINAL_ENV", "ssh_host": "TERMINAL_SSH_HOST", "ssh_port": "TERMINAL_SSH_PORT"}
# Every repeat is bounded or possessive, so that no file can make a search slow.
_VALUE = r"""[ \t]{0,80}+["']?([\w.:-]{1,255})"""
_BLOCK = re.compile(r"^terminal:[ \t]*+(?:#.*+)?\n((?:[ \t#].*+\n|\n)*+)", re.MULTILINE)
_FLOW = re.compile(r"""(?:^terminal|"terminal"):\s{0,80}+(\{(?:[^{}]|\{[^{}]*+\})*+)""", re.MULTILINE)
_MODEL_NAME = r"""[ \t]{0,80}+["']?(?!null\b)\w"""
_MODEL_SCALAR = re.compile(rf"""(?:^model|"model"):{_MODEL_NAME}""", re.MULTILINE)
_MODEL_SECTION = re.compile(
    r"""^model:[ \t]*+(?:#.*+)?\n(?:[ \t#].*+\n|\n)*+|(?:^model|"model"):\s{0,80}+\{[^{}]*+""", re.M
)
_MODEL_DEFAULT = re.compile(
    rf"""(?:^[ \t]++|[{{,]\s{{0,80}}+)["']?(?:default|model|name)["']?:{_MODEL_NAME}""", re.MULTILINE
)


def has_model(agent_home: Path) -> bool:
    untrusted_text = read_text(agent_home, "config.yaml")
    section = _MODEL_SECTION.search(untrusted_text)
    return bool(_MODEL_DEFAULT.search(section[0]) if section else _MODEL_SCALAR.search(untrusted_text))


def terminal_settings(agent_home: Path) -> dict[str, str]:
    """Return the backend and ssh settings. As in Hermes, a `terminal` section overrides .env and defaults to local."""
    untrusted_variables, untrusted_settings = read_text(agent_home, ".env"), {}
    for key, name in _VARIABLES.items():
        pattern = rf"^[ \t]*+(?:export +)?{name}[ \t]*+={_VALUE}"
        if found := re.findall(pattern, untrusted_variables, re.MULTILINE):
            untrusted_settings[key] = found[-1]
    if (untrusted_section := _section(read_text(agent_home, "config.yaml"))) is not None:
        untrusted_settings |= {"backend": "local"} | untrusted_section
    return untrusted_settings


def _section(untrusted_text: str) -> dict[str, str] | None:
    block = _BLOCK.search(untrusted_text)
    if block and (indent := re.search(r"^( {1,16}+)[\w\"']", block[1], re.MULTILINE)):
        body, before = block[1], f"^{indent[1]}"
    elif flow := _FLOW.search(untrusted_text):
        body, before = flow[1], r"[{,]\s{0,80}+"
    else:
        return None
    return dict(re.findall(rf"""{before}["']?({"|".join(_VARIABLES)})["']?:{_VALUE}""", body, re.MULTILINE))


def read_text(agent_home: Path, name: str) -> str:
    """Return a file in the home's .hermes, or "". Nothing is opened for reading until it is known to be regular."""
    with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
        stack.callback(os.close, place := os.open(agent_home, os.O_PATH | os.O_DIRECTORY))
        for step in (".hermes", name):
            stack.callback(os.close, place := os.open(step, os.O_PATH | os.O_NOFOLLOW, dir_fd=place))
        if stat.S_ISREG(os.fstat(place).st_mode):
            stack.callback(os.close, file := os.open(f"/proc/self/fd/{place}", os.O_RDONLY | os.O_NONBLOCK))
            raw = os.read(file, MAX_BYTES)
            wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            return raw.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\r\n", "\n") + "\n"
    return ""
