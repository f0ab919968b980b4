"""Dropping and pasting files, with a real drag from a GTK window."""

import json
import os
import signal

from tests.support import questions
from tests.support.files import DragSource, uri_list
from tests.support.notices import Bus
from tests.support.waiting import becomes, until

CONTENTS = (
    "(async () => {{ const read = []; for (const f of {}) read.push([f.name, await f.text()]); return read; }})()"
)


def drops(app):
    return app.page("drags.filter(e => e.type == 'drop')")


def handovers(user):
    (launch,) = json.loads(user.run("hermes-bwrap", "status", "--json").output)["launches"]
    return [(each["path"], each["access"], each["gesture"]) for each in launch["handovers"]]


def paste(app, desktop, content):
    """Return the names and contents of the files that the page gets."""
    desktop.copy(content, "text/uri-list")
    app.page("pastes.length = 0")
    desktop.do("key", "ctrl+v")
    return lambda: until(lambda: app.page("pastes.length")) and app.page(CONTENTS.format("pastes[0].files"))


def test_a_file_and_text_are_dropped_where_the_pointer_is(either, desktop, user):
    app, file = either(), user.write("Documents/a é #1.txt", "content")
    app.page("takeDrops()")
    DragSource(desktop).drop(uri_list(file), app.window, 400, 300)
    assert [(each["x"], each["y"]) for each in until(lambda: drops(app))] == [(400, 300)]
    assert app.page(CONTENTS.format("dropped")) == [[file.name, "content"]]
    DragSource(desktop, "text/plain;charset=utf-8").drop("größer".encode(), app.window)
    becomes(lambda: [each["text"] for each in drops(app)[1:]], ["größer"])


def test_a_drop_gives_what_was_dropped_and_a_hover_nothing(start, desktop, user):
    file, neighbour = user.write("Documents/report", "content"), user.write("Documents/neighbour", "private")
    folder = user.write("notes/inner", "note").parent
    app, source = start(), DragSource(desktop)
    app.page("takeDrops()")
    source.hover(uri_list(file, folder), app.window, 400, 300)
    assert "Files" in until(lambda: app.page("drags"))[0]["types"]
    assert app.shell("ls -A /sandbox/files") == (0, "") and handovers(user) == []
    assert source.release() == "ended"  # after a move, a file manager would delete them
    assert until(lambda: drops(app))[0]["files"] == ["report", "notes"]
    assert app.shell(f"cat /sandbox/files/*/* {folder}/inner") == (0, "contentnote")
    assert app.shell(f"cat {neighbour} || cat /sandbox/files/*/neighbour")[0]
    assert app.shell(f"echo x > /sandbox/files/1/report || touch {folder}/new || touch /sandbox/files/new")[0]
    assert handovers(user) == [(str(folder), "read", "drop"), (str(file), "read", "drop")]
    assert f"has {file} to read, from a drop" in user.run("hermes-bwrap", "status").output
    assert f"gave {file}: read, by drop" in user.run("hermes-bwrap", "logs", "probe").output

    assert user.run("hermes-bwrap", "revoke", "--ro", file, "--ro", folder, "probe").status == 0
    assert app.shell(f"cat /sandbox/files/*/* || cat {folder}/inner")[0] and handovers(user) == []


def test_a_source_that_never_answers_costs_only_its_drop(start, desktop, user):
    app, source = start(), DragSource(desktop)
    app.page("takeDrops()")
    source.hover(uri_list(user.write("file", "")), app.window, 400, 300)
    until(lambda: app.page("drags"))
    source.process.send_signal(signal.SIGSTOP)
    desktop.send_message(app.window, "XdndDrop", desktop.x.get_selection_owner(desktop.x.get_atom("XdndSelection")).id)
    assert app.page("1 + 1") == 2
    until(lambda: "Nothing was dropped" in app.output, "the notice")
    assert drops(app) == []


def test_pasted_files_of_any_name_arrive_and_none_without_the_keys(start, desktop, user):
    app = start()
    names = {"a b.txt": "a b.txt", "çé%41": "çé%41", "line\nend": "line\nend", os.fsdecode(b"bad\xff"): "bad?"}
    files = [user.write(f"Documents/{name}", shown) for name, shown in names.items()]
    desktop.copy(uri_list(*files), "text/uri-list")
    desktop.do("key", "a")
    assert app.ask("clipboard.read('text/uri-list')") == "" and handovers(user) == []
    assert paste(app, desktop, uri_list(*files))() == [[shown, shown] for shown in names.values()]
    assert user.run("hermes-bwrap", "status").status == 0

    many = [user.write(f"many/{number}", str(number)) for number in range(1000)]
    assert paste(app, desktop, uri_list(*many))() == [[file.name] * 2 for file in many]
    assert "and 984 more" in user.run("hermes-bwrap", "status").output
    assert user.run("hermes-bwrap", "grant", "--deny", user.home / "many", "probe").status == 0
    assert app.shell("ls /sandbox/files | wc -l") == (0, "4\n")


def test_what_grant_refuses_is_refused_and_a_secret_needs_an_answer(start, desktop, user):
    denied, key, plain = user.write("denied", "x"), user.write(".ssh/id", "key"), user.write("plain", "plain")
    os.mkfifo(fifo := user.home / "fifo")
    questions.keep_open(Bus(desktop, user))
    app = start(profile=f'[app.files]\ndeny = ["{denied}"]')
    refused = {
        uri_list(denied): "you have denied it",
        uri_list(user.home): "your whole home",
        uri_list(fifo): "a socket, a pipe or a device",
        uri_list(user.state("probe") / "app.log"): "the sandboxes' logs",
        uri_list(user.home / "gone"): "it does not exist",
        f"file://elsewhere.invalid{key}\r\n".encode(): "is not on this computer",
    }
    for content, reason in refused.items():
        assert paste(app, desktop, content + uri_list(plain))() == [["plain", "plain"]]
        assert reason in until(lambda: reason in app.output and app.output)

    def answered(content, words, choice, meanwhile=lambda: None):
        pasted = paste(app, desktop, content)
        until(lambda: questions.waiting(user), "the question")
        meanwhile()
        questions.answer(user, words, choice)
        return pasted()

    def swap():
        (key.parent / "other").unlink()
        (key.parent / "other").symlink_to(denied)

    (link := user.write("Documents/x", "").with_name("report")).symlink_to(user.write("private", "private"))
    assert answered(uri_list(link), "by a link that a sandbox could have made", "deny") == []
    assert answered(uri_list(key), "known to hold secrets", "deny") == []
    assert answered(uri_list(user.write(".ssh/other", "")), "known to hold secrets", "allow", swap) == []
    assert handovers(user) == [(str(plain), "read", "paste")] and app.shell("ls /sandbox/files") == (0, "1\n")
    assert answered(uri_list(key), "known to hold secrets", "allow") == [["id", "key"]]
