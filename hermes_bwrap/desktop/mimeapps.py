"""Edit the default handlers in the text of mimeapps.list, and leave its other lines alone."""

import re

_SECTION = "[Default Applications]"


def with_default(text: str, kind: str, entry: str) -> str:
    """Return the text with `entry` first for `kind`. The earlier default stays next, for when ours is removed."""
    lines = without_default(text, kind, entry).splitlines(keepends=True)
    if found := _find(lines, kind):
        index, start = found
        lines[index] = f"{lines[index][:start]}{entry};{lines[index][start:]}"
        return "".join(lines)
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n"
    if _SECTION not in map(str.strip, lines):
        lines.append(f"{_SECTION}\n")
    lines.insert([line.strip() for line in lines].index(_SECTION) + 1, f"{kind}={entry};\n")
    return "".join(lines)


def without_default(text: str, kind: str, entry: str) -> str:
    lines = text.splitlines(keepends=True)
    if not (found := _find(lines, kind)):
        return text
    index, start = found
    others = re.sub(rf"(?<![^;]){re.escape(entry)}(;|(?=\s*$))", "", lines[index][start:])
    if others.strip() or others == lines[index][start:]:
        lines[index] = lines[index][:start] + others
    elif index == len(lines) - 1 and lines[index - 1].strip() == _SECTION:
        del lines[index - 1 :]
    else:
        del lines[index]
    return "".join(lines)


def _find(lines: list[str], kind: str) -> tuple[int, int] | None:
    """Return the index of the line that lists the defaults for `kind`, and where in it the list starts."""
    section = ""
    for index, line in enumerate(lines):
        if line.startswith("["):
            section = line.strip()
        elif section == _SECTION and (key := re.match(rf"[ \t]*{re.escape(kind)}[ \t]*=[ \t]*", line)):
            return index, key.end()
    return None
