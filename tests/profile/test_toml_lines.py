import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_bwrap.profile.toml_lines import key_lines

AWKWARD = """\
# [app] path = "no"
"version" = 1
[ agent . 'files' ]  # = [
read = [  # "no",
  "/a#b", '/c"]',

  \"\"\"/d
[e]\\\"\"\"\"\"\",
  '''/f
'g''''',
]
"wri\\u0074e" = []
[agent]
network = { allow = [
  "x" ], ask.deep = false, when = 1979-05-27 07:32:00 }
commands . deny = [[1, 2],
  3]
"""


@pytest.mark.parametrize(
    ("place", "line"),
    [
        (("version",), 2),
        (("agent", "files"), 3),
        (("agent", "files", "read"), 4),
        *((("agent", "files", "read", index), line) for index, line in enumerate((5, 5, 7, 9))),
        (("agent", "files", "write"), 12),
        (("agent", "network", "allow", 0), 15),
        (("agent", "network", "ask", "deep"), 15),
        (("agent", "commands", "deny", 1), 17),
    ],
)
def test_every_way_to_write_a_key(place, line):
    assert len(tomllib.loads(AWKWARD)["agent"]["files"]["read"]) == 4
    assert key_lines(AWKWARD)[place] == line


def test_a_comment_holds_no_key():
    assert not [place for place in key_lines(AWKWARD) if place[0] == "app"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("ab\"'#[]{}=,.\\\n \u2028é"), st.integers(0, 2))))
def test_no_text_in_a_key_or_an_entry_moves_a_line(entries):
    document, expected = "", {}
    for index, (text, gap) in enumerate(entries):
        key, value = f"{index}{text}", json.dumps(text, ensure_ascii=False)
        document += f"{json.dumps(key)} = [" + " # ']\n" * gap
        expected[key, 0] = document.count("\n") + 1
        document += f"{value}]\n"
    assert len(tomllib.loads(document)) == len(entries)
    assert {place: line for place, line in key_lines(document).items() if len(place) == 2} == expected
