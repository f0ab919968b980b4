"""Run one group's targets under atheris. Usage: engine.py GROUP FOLDER [libFuzzer's arguments]

An input's first byte chooses the target. FOLDER keeps the corpus between runs.
"""

import importlib
import sys
from pathlib import Path

import atheris

import hermes_bwrap

NETWORK_EVENTS = ("socket.connect", "socket.bind", "socket.send", "socket.get")


def forbid_network(event, _arguments):
    if event.startswith(NETWORK_EVENTS) and event != "socket.gethostname":
        raise RuntimeError(f"a fuzz target may not use {event}")


def main(group, folder, *arguments):
    # The package's own finder would come before atheris's, and no module would report its coverage.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, hermes_bwrap._Finder)]
    with atheris.instrument_imports(include=["hermes_bwrap", "h11", "dnslib"]):
        targets = importlib.import_module(f"tests.fuzz.{group}").TARGETS
    loaders = {type(module.__loader__) for name, module in sys.modules.items() if name.startswith("hermes_bwrap.")}
    assert {loader.__name__ for loader in loaders} == {"AtherisSourceFileLoader"}, "the package is not instrumented"
    corpus, dictionary = Path(folder, "corpus"), Path(folder, "words")
    corpus.mkdir(parents=True, exist_ok=True)
    for index, target in enumerate(targets):
        for number, seed in enumerate(target.seeds):
            (corpus / f"seed-{target.check.__name__}-{number}").write_bytes(bytes([index]) + seed)
    words = sorted({word for target in targets for word in target.words})
    dictionary.write_text("".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in words))

    def check(data):
        if data:
            targets[data[0] % len(targets)].check(data[1:])

    inputs = [] if any(not each.startswith("-") for each in arguments) else [str(corpus)]
    sys.addaudithook(forbid_network)
    atheris.Setup([sys.argv[0], f"-dict={dictionary}", f"-artifact_prefix={folder}/", *arguments, *inputs], check)
    atheris.Fuzz()


main(*sys.argv[1:])
