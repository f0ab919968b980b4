"""Share work between processes, one for each core. Threads would mostly wait for Python's lock."""

import marshal
import os
from collections.abc import Callable

from .protocol import MARSHAL_VERSION, Failure, finish

TYPE_CHECKING = False  # importing `typing` would add 4 ms to each checkpoint
if TYPE_CHECKING:
    from typing import TypeVar

    Result = TypeVar("Result")

PROCESSES = min(len(os.sched_getaffinity(0)), 4)


def results(work: "Callable[[int], Result]", count: int) -> "list[Result]":
    """Return `work` of each number below `count`. All but the first run in a fork, so what they change is lost."""
    forks = [_fork(work, number) for number in range(1, count)]
    found = [work(0)]
    for pid, descriptor in forks:
        has_failed = os.waitpid(pid, 0)[1]
        with open(descriptor, "rb") as file:
            file.seek(0)
            if has_failed or not (result := file.read()):  # if it told of a failure, that one comes first
                raise Failure("other", "a process ended early")
        found.append(marshal.loads(result))
    return found


def _fork(work: Callable[[int], object], number: int) -> tuple[int, int]:
    def answer() -> None:
        with open(descriptor, "wb") as file:
            file.write(marshal.dumps(work(number), MARSHAL_VERSION))  # type: ignore[arg-type]

    descriptor = os.memfd_create("result")
    if not (pid := os.fork()):
        finish(answer)
    return pid, descriptor
