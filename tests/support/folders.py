"""Fill a folder, and say all that is in one."""

import os


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def contents(folder):
    """Each path's mode, and its content or its target."""
    found = {}
    for above, folders, files in os.walk(folder):
        for path in (type(folder)(above, name) for name in (*folders, *files)):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[str(path.relative_to(folder))] = (path.lstat().st_mode, content)
    return found
