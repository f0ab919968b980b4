"""What each of the panel's buttons does. Every action gets `say`, for the lines that its command would print."""

import json
import subprocess
from collections.abc import Callable
from typing import Any

from hermes_bwrap import api
from hermes_bwrap.sandbox.programs import own_command
from hermes_bwrap.text import escaped, printable

MOST_DIFF_LINES = 2000
_MOST_CHARACTERS = 500  # of a line
_MOST_UNSEEN = 5
_STYLES = {"added": "success", "deleted": "error", "pass": "success", "fail": "error", "granted": "warning"}

Say = Callable[[str], None]


class Actions:
    """The actions on one profile."""

    def __init__(self, target: str) -> None:
        self.target = target
        self._left_out: set[str] = set()  # the paths of the latest `changes` that cannot be undone

    def grant(self, say: Say, name: str, value: Any, app: bool = False) -> None:
        api.grant(api.load_profile(self.target), app=app, say=say, **{name: value})

    def revoke(self, say: Say, name: str, value: Any, app: bool = False) -> None:
        api.revoke(api.load_profile(self.target), app=app, say=say, **{name: value})

    def set_key(self, say: Say, name: str, value: str, hosts: str) -> None:
        api.set_key(name.strip(), value, self.target, hosts=hosts.replace(",", " ").split(), say=say)

    def remove_key(self, say: Say, name: str) -> None:
        api.remove_key(name, self.target, say=say)

    def import_keys(self, say: Say) -> None:
        api.import_keys(self.target, say=say)

    def answer(self, say: Say, number: int, choice: str) -> None:
        api.answer(number, choice, self.target)

    def pause(self, say: Say, paused: bool) -> None:
        api.pause(self.target, paused=paused)

    def stop(self, say: Say) -> None:
        api.stop(self.target)

    def start(self, say: Say) -> None:
        """Start a launch that outlives the panel. With no terminal, it shows an error as a notification."""
        null, command = subprocess.DEVNULL, own_command("run", "--", self.target)
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, cwd="/", start_new_session=True)

    def checkpoint(self, say: Say) -> None:
        say(f"Took checkpoint {api.checkpoint(self.target)}.")

    def changes(self, say: Say, since: int | None) -> dict[str, object]:
        """Return the checkpoints, the latest first, a row for each changed path, and what checkpoints leave out."""
        known, rows, left_out = api.list_checkpoints(self.target)[::-1], {}, set()
        try:
            folders = api.changes(self.target, since=since, say=say) if known else []
        except api.LaunchError as error:  # another checkpoint can still be chosen
            folders = []
            say(printable(error.cause))
        for folder in folders:
            for change in folder["changes"]:
                path = f"{folder['path']}/{change['path']}"
                notes = [change["left_out"] and f"Left out of undo: {change['left_out']}", change["mark"]]
                if change["left_out"]:
                    left_out.add(path)
                rows[path] = {
                    "title": escaped(change["path"]) + "/" * (change["type"] == "folder"),
                    "detail": escaped(". ".join(filter(None, notes)) or folder["path"]),
                    "status": change["change"].capitalize() + (", may be run" if change["mark"] else ""),
                    "style": "warning" if change["mark"] else _STYLES.get(change["change"]),
                }
        self._left_out = left_out
        unseen = [f"{escaped(one['path'])} ({one['reason']})" for folder in folders for one in folder["left_out"]]
        unseen = list(dict.fromkeys(unseen))  # every project has its .git
        more = f" and {len(unseen) - _MOST_UNSEEN:,} more" * (len(unseen) > _MOST_UNSEEN)
        return {
            "checkpoints": [(one["id"], f"{one['time']} ({one['reason']})") for one in known],
            "rows": rows,
            "unseen": f"Changes are not seen in {', '.join(unseen[:_MOST_UNSEEN])}{more}." if unseen else "",
        }

    def diff(self, say: Say, since: int | None, path: str) -> list[str]:
        folders = api.changes(self.target, since=since, diff=True, only=path)
        lines = [line for folder in folders for change in folder["changes"] for line in change["diff"].split("\n")[:-1]]
        shown = ["\t".join(map(escaped, line[:_MOST_CHARACTERS].split("\t"))) for line in lines[:MOST_DIFF_LINES]]
        is_cut = len(lines) > MOST_DIFF_LINES or any(len(line) > _MOST_CHARACTERS for line in lines)
        return ["This diff is cut short. `hermes-bwrap changes --diff` has all of it."] * is_cut + shown

    def undo(self, say: Say, since: int | None, paths: list[str]) -> None:
        staying = self._left_out.intersection(paths)
        if len(staying) < len(paths):
            api.undo(self.target, to=since, paths=paths, say=say)
            say("Done. To take that back, undo to the latest checkpoint that is marked (undo).")
        if staying:
            say(f"{len(staying):,} of {len(paths):,} cannot be undone, since checkpoints leave them out.")

    def verify(self, say: Say) -> dict[str, object]:
        """Run `verify`, which needs a process of its own. Return a summary and a row for each check, failures first."""
        command = own_command("verify", "--json", "--", self.target)
        done = subprocess.run(command, input="", capture_output=True, text=True, errors="replace", cwd="/")
        if not done.stdout:
            raise api.LaunchError("Nothing could be checked.", done.stderr.strip())
        order = ["fail", "granted", "skip", "pass"]
        checks = [api.Check(**check) for check in json.loads(done.stdout)["checks"]]
        count = {status: sum(check.status == status for check in checks) for status in order}
        return {
            "summary": "{pass} passed, {fail} failed, {granted} granted, {skip} skipped".format_map(count),
            "holds": not count["fail"],
            "rows": {
                name: {"title": detail, "detail": name, "status": status.capitalize(), "style": _STYLES.get(status)}
                for name, status, detail in sorted(checks, key=lambda check: order.index(check.status))
            },
        }
