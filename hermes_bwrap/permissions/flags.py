"""A command-line option that adds an entry to one of a profile's lists, such as --ro PATH."""

from collections.abc import Callable
from typing import Any

from hermes_bwrap.records import Record


class ValueKind(Record):
    """How an option's text becomes an entry. The functions raise ValueError for a wrong one."""

    metavar: str
    as_typed: Callable[[str], str | int]  # for `revoke`
    as_granted: Callable[[str], str | int]
    meaning: Callable[[Any], object]  # equal for two spellings of one entry


class ListFlag(Record):
    """An option, the profile's list that it adds to, and its help text."""

    flag: str
    key: str  # below [app] or [agent]
    kind: ValueKind
    help: str
    is_shared: bool = False  # its key is the whole profile's, and not below a role's table
    title: str = ""  # of its list in the panel, which leaves out one with none
    risk: str = ""  # one sentence, for the panel and for a request
    request: str = ""  # goes on from "Let the app", in the question about a request

    def dotted(self, role: str) -> str:
        return self.key if self.is_shared else f"{role}.{self.key}"

    @property
    def name(self) -> str:
        return self.flag.removeprefix("--").replace("-", "_")
