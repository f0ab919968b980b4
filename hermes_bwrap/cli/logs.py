"""The `logs` command."""

import contextlib
import datetime
import os
import time
from pathlib import Path

import click

from hermes_bwrap.cli import log_lines
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.launch.logs import TIME_FORMAT
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import name_for
from hermes_bwrap.text import printable

LOOK_SECONDS = 0.25


@click.command()
@click.option("--network", is_flag=True, help="Only the decisions on hosts. Those of exec are under the name exec.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing new lines, also those of later launches.")
@click.option("--since", metavar="WHEN", help="Nothing older: 10m, 2h, 3d, 14:30, today or 2026-03-02.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def logs(target: str, network: bool, follow: bool, since: str | None = None) -> None:
    """Print a profile's logs."""
    with errors_reported(print_error), contextlib.suppress(KeyboardInterrupt):
        moment = "" if since is None else log_lines.parse_since(since, datetime.datetime.now())
        folder, reader, last = directories.state() / name_for(target), _Reader(moment), ""
        while True:
            files = sorted(folder.glob("network.log*" if network else "*.log"), reverse=network)
            news = {file.name: reader.news(file) for file in files}
            if network:
                news = {"network.log": log_lines.folded(line for lines in news.values() for line in lines)}
            for name in filter(news.get, news):
                heading = [] if network or name == last else [f"==> {name} <=="]
                click.echo("\n".join([*heading, *news[name]]))
                last = name
            if not follow:
                break
            time.sleep(LOOK_SECONDS)
        if not last:
            say(f"Nothing has been logged for {folder.name} {f'since {moment}' if moment else 'yet'}.")


class _Reader:
    def __init__(self, moment: str) -> None:
        self._moment = moment
        self._seen: dict[int, bytes] = {}  # by inode, since a full log is renamed

    def news(self, file: Path) -> list[str]:
        """Return the whole lines that this has not yet returned."""
        with contextlib.suppress(FileNotFoundError), file.open("rb") as stream:
            status, content = os.fstat(stream.fileno()), stream.read()
            whole_lines = content[: content.rfind(b"\n") + 1]
            news = whole_lines.removeprefix(self._seen.get(status.st_ino, b""))  # a new log may get an old one's inode
            self._seen[status.st_ino] = whole_lines
            if time.strftime(TIME_FORMAT, time.localtime(status.st_mtime)) >= self._moment:
                return list(log_lines.since(printable(news.decode(errors="replace")).split("\n")[:-1], self._moment))
        return []
