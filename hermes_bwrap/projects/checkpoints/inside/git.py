"""Run git on the store. It never sees the folder, so no setting, attribute or hook of a project reaches it."""

import contextlib
import marshal
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from io import BufferedWriter

from .protocol import MARSHAL_VERSION, STORE, Failure

PACKS = f"{STORE}/objects/pack"
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"  # every checkpoint writes it
_SOUND = f"{STORE}/sound"  # the size and time of each of git's files, when the store was last known to be whole
_SETTINGS = ("core.compression=0", "fastimport.unpackLimit=0", "pack.window=0")
# Or glibc gives zlib's buffers back to the kernel after each file, and asks for them again.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(16 << 20), "MALLOC_MMAP_THRESHOLD_": str(8 << 20)}


def _spawn(arguments: Sequence[str], *streams: int) -> int:
    """Start git. The module `subprocess` would add 9 ms to each checkpoint."""
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    variables = {"PATH": os.environ["PATH"], "GIT_DIR": STORE, "GIT_CONFIG_NOSYSTEM": "1"}
    variables |= _ALLOCATOR
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    return os.posix_spawnp("git", command, variables, file_actions=actions)


def run(*arguments: str, feed: Callable[[BufferedWriter], object] = lambda _: None) -> bytes:
    """Return git's output. `feed` writes its input."""
    theirs, ours = os.pipe()
    with open(os.memfd_create("output"), "rb") as output, open(os.memfd_create("errors"), "rb") as errors:
        pid = _spawn(arguments, theirs, output.fileno(), errors.fileno())
        os.close(theirs)
        with contextlib.suppress(BrokenPipeError), open(ours, "wb") as stream:
            feed(stream)
        if os.waitpid(pid, 0)[1]:
            said = os.fsdecode(os.pread(errors.fileno(), 500, 0))
            if any(words in said for words in ("No space left", "quota exceeded", "Out of diskspace")):
                raise Failure("full", "")
            raise damaged(said)
        output.seek(0)
        return output.read()


def write_back() -> None:
    """Write unfinished packs to the disk while git computes their checksums, so that its own fsync has little left."""
    for name in os.listdir(PACKS):
        if name.startswith("tmp_pack_"):
            with contextlib.suppress(FileNotFoundError), open(f"{PACKS}/{name}", "rb") as pack:
                os.fdatasync(pack)


def damaged(detail: str) -> Failure:
    """Return the failure to raise, and have the next use of the store check all of it."""
    with contextlib.suppress(OSError):
        os.unlink(_SOUND)
    return Failure("damaged", detail)


@contextlib.contextmanager
def blobs() -> Iterator[Callable[[str], bytes]]:
    """Yield a function that returns a blob's content."""
    (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
    _spawn(["cat-file", "--batch"], their_input, their_output)
    os.close(their_input)
    os.close(their_output)
    with open(our_input, "wb", buffering=0) as questions, open(our_output, "rb") as answers:

        def read(blob: str) -> bytes:
            with contextlib.suppress(BrokenPipeError):
                questions.write(f"{blob}\n".encode())
            match answers.readline().split():
                case [_, b"blob", size]:
                    content = answers.read(int(size))
                    if answers.read(1) == b"\n":
                        return content
            raise damaged(f"{blob} cannot be read")

        yield read


def open_store(trees: Sequence[str]) -> None:
    """Make the store if it is new, and clear what a killed run left. If git's files have changed, check the trees."""
    for folder in filter(os.path.isdir, (STORE, PACKS)):
        remove(folder, lambda name: name.startswith(("tmp_", "fast_import_crash")) or name.endswith(".lock"))
    known = load(_SOUND)
    if not isinstance(known, set) or not known <= _files():
        remove(STORE, lambda name: name.startswith("index-"))
        run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        run("fsck", "--full", "--no-dangling", *trees)
        note_sound()


def note_sound() -> None:
    save(_SOUND, _files())


def _files() -> set[tuple[str, int, int]]:
    packs = [f"{PACKS}/{name}" for name in os.listdir(PACKS)] if os.path.isdir(PACKS) else []
    found = {path: os.stat(path) for path in (f"{STORE}/HEAD", f"{STORE}/config", *packs) if os.path.exists(path)}
    return {(path, status.st_size, status.st_mtime_ns) for path, status in found.items()}


def remove(folder: str, is_unwanted: Callable[[str], bool]) -> None:
    for name in filter(is_unwanted, os.listdir(folder)):
        os.unlink(f"{folder}/{name}")


def load(path: str) -> object:
    """Return what `save` wrote, or None. These files only save work, so a damaged one counts as missing."""
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError), open(path, "rb") as file:
        checksum, content = file.read(4), file.read()
        if checksum == zlib.crc32(content).to_bytes(4, "big"):
            return marshal.loads(content)
    return None


def save(path: str, value: object) -> None:
    content = marshal.dumps(value, MARSHAL_VERSION)  # type: ignore[arg-type]
    with open(f"{STORE}/tmp_file", "wb") as file:
        file.writelines((zlib.crc32(content).to_bytes(4, "big"), content))
    os.rename(file.name, path)
