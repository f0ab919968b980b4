"""Whether the agent has been given a model, from a file that it can write. Only ever used to give advice."""

import re
from pathlib import Path

from hermes_bwrap.agent.terminal_settings import read_text

# Every repeat is bounded or possessive, so that no file can make a search slow.
_NAME = r"""[ \t]{0,80}+["']?(?!null\b)\w"""
_SCALAR = re.compile(rf"""(?:^model|"model"):{_NAME}""", re.MULTILINE)
_SECTION = re.compile(r"""^model:[ \t]*+(?:#.*+)?\n(?:[ \t#].*+\n|\n)*+|(?:^model|"model"):\s{0,80}+\{[^{}]*+""", re.M)
_DEFAULT = re.compile(rf"""(?:^[ \t]++|[{{,]\s{{0,80}}+)["']?(?:default|model|name)["']?:{_NAME}""", re.MULTILINE)


def has_model(agent_home: Path) -> bool:
    untrusted_text = read_text(agent_home, "config.yaml")
    section = _SECTION.search(untrusted_text)
    return bool(_DEFAULT.search(section[0]) if section else _SCALAR.search(untrusted_text))
