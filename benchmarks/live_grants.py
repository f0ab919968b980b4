"""How long `grant` and `revoke` take to change a running launch, from the command's start to its end."""

from functools import partial

from benchmarks.figures import report, rounds
from benchmarks.processes import milliseconds_of
from tests.support.git import repository
from tests.support.parts import BIN

FILES = 1000


def test_live_grants(start, user):
    site, app = repository(user.home), start()
    for number in range(FILES):
        user.write(f"site/{number % 100}/{number}", str(number))
    site("git add .; git commit -qm files")

    def change(command, option):
        taken = milliseconds_of(user, BIN / "hermes-bwrap", command, "probe", option, site.folder)
        assert (app.shell(f"cat {site.folder}/first")[0] == 0) == (command == "grant")
        return taken

    for option in ("--rw", "--project"):
        arms = {command: partial(change, command, option) for command in ("grant", "revoke")}
        turns = [{name: arm() for name, arm in arms.items()} for _ in range(rounds(10))]
        report(f"{option} in a running launch", "ms", {name: [each[name] for each in turns] for name in arms}, False)
