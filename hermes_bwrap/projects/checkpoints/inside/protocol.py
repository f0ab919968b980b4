"""How a program here gets its request and answers: in lines of fields, the first of which says what the line is."""

import _thread
import errno
import gc
import marshal
import os
import time
from collections.abc import Callable, Iterable

FOLDER, STORE, REQUEST = "/sandbox/folder", "/sandbox/store", "/sandbox/request"
MARSHAL_VERSION = 4
_TICK_SECONDS = 0.2
_writing = _thread.allocate_lock()


class Failure(Exception):
    """A reason to stop. The arguments are a word that `helper.py` turns into a message, and a detail."""


def quoted(text: str) -> str:
    """Return the text with no line break, NUL or separator of paths in it."""
    return text.replace("%", "%p").replace("/", "%s").replace("\\", "%b").replace("\n", "%n").replace("\0", "%0")


def unquoted(text: str) -> str:
    return text.replace("%0", "\0").replace("%n", "\n").replace("%b", "\\").replace("%s", "/").replace("%p", "%")


def tell(*fields: object) -> None:
    tell_all([fields])


def tell_all(lines: Iterable[Iterable[object]]) -> None:
    text = "".join("/".join([quoted(str(field)) for field in fields]) + "\n" for fields in lines)
    unwritten = memoryview(os.fsencode(text))
    with _writing:
        while unwritten:
            unwritten = unwritten[os.write(1, unwritten) :]


def serve(work: Callable[..., None]) -> None:
    """Call `work` with the request's arguments, and exit. Regular lines let the launcher cancel it at any point."""

    def tick() -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            tell("tick")

    gc.disable()  # it would go over every path again and again, and find nothing
    _thread.start_new_thread(tick, ())
    os.register_at_fork(before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_writing.release)
    with open(REQUEST) as request:
        arguments = marshal.loads(bytes.fromhex(request.read()))
    finish(lambda: work(**arguments))


def finish(work: Callable[[], None]) -> None:
    """Call `work`, tell of its failure if there is one, and end the process."""
    try:
        work()
    except Failure as failure:
        tell("failure", *failure.args)
    except OSError as error:
        tell("failure", "full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "other", error.strerror)
    with _writing:
        os._exit(0)
