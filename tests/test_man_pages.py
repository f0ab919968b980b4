"""The man pages have every command and option, and no others."""

import re

import click

from hermes_bwrap.cli import main
from hermes_bwrap.permissions.registry import FLAGS
from tests.support.parts import ROOT


def text_of(program):
    return re.sub(r"\\f[BIR]", "", (ROOT / f"man/{program}.1").read_text()).replace("\\-", "-")


def options_of(command):
    words = (word for each in command.params for word in (*each.opts, *each.secondary_opts))
    return {word for word in words if word.startswith("--")}


def options_in(text):
    return set(re.findall(r"--\w[\w-]*", text))


def commands(group, before=""):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [(before + name, command)]


def test_each_command_has_an_entry_with_its_options():
    page = text_of("hermes-bwrap")
    grants = options_in(page.partition(".SH GRANTS")[2])
    assert grants == {flag.flag for flag in FLAGS}
    entries = re.findall(r"^\.TP\n([a-z]+(?: [a-z]+)?) (.*)", page, re.M)
    listed = {name: options_in(rest) | (grants if "GRANT" in rest else set()) for name, rest in entries}
    assert listed == {name: options_of(command) for name, command in commands(main.hermes_bwrap)}


def test_the_desktops_page_has_its_options():
    assert options_in(text_of("hermes-desktop-sandboxed")) == options_of(main.hermes_desktop_sandboxed)
