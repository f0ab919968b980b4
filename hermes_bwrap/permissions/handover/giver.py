"""Give a running launch the files and folders that the user has chosen, dropped or pasted."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Sequence

from hermes_bwrap.desktop import uri_list
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.handover.folders import Folders
from hermes_bwrap.permissions.handover.ledger import FOLDER, Given, Ledger
from hermes_bwrap.permissions.handover.review import Chosen, Review
from hermes_bwrap.permissions.handover.saves import Saves
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.sandbox import live_mounts
from hermes_bwrap.sandbox.live_mounts import TreeMount
from hermes_bwrap.text import escaped

MOST_AT_ONCE = 2000
MOST_IN_ALL = 20_000  # each is a mount, of which the kernel allows a sandbox 100,000
_MOST_SHOWN = 5


class Giver:
    """Gives a launch the files and folders that the user hands over.

    Its methods return the paths under which the sandboxes find what was given. The user is told of the rest.
    """

    def __init__(self, services: LaunchServices) -> None:
        self._services, self._ledger = services, services.shared(Ledger)
        self._folders, self._saves = Folders(services, self._refuse), Saves(services)
        self._numbers = itertools.count(1)

    async def give_uri_list(self, content: bytes, gesture: str) -> bytes:
        found = uri_list.parse(content)
        self._refuse([LaunchError(f"{uri} is not on this computer.", "Copy it here first.") for uri in found.foreign])
        return uri_list.serialise(await self.give(found.paths, gesture), found.links)

    async def give(self, paths: Sequence[str], gesture: str) -> list[str]:
        """Give files for reading. For a folder from a dialog, the user says how."""
        if len(paths) > min(MOST_AT_ONCE, MOST_IN_ALL - len(self._ledger.given)):
            self._refuse([LaunchError(f"{len(paths):,} files are too many.", "Give the folder that holds them.")])
            return []
        try:
            chosen, refused = await asyncio.to_thread(lambda: Review(self._ledger.profile).to_read(paths))
        except LaunchError as error:
            chosen, refused = [], [error]
        self._refuse(refused)
        to_ask = [each for each in chosen if each.is_folder and gesture == "dialog"]
        view = self._ledger.survey["app"]
        places = {each.path: each.path for each in chosen if not each.is_folder and view.shows(each.path)}
        rest = await self._confirmed(
            [each for each in chosen if each.path not in places and each not in to_ask], "read"
        )
        places |= await self._mount_files([each for each in rest if not each.is_folder], gesture)
        folders = await self._folders.give([each.path for each in rest if each.is_folder], "read", gesture)
        places |= {path: path for path in (*folders, *await self._folders.ask_and_give(to_ask))}
        return [places[each.path] for each in chosen if each.path in places]

    async def give_place_to_save(self, path: str) -> list[str]:
        try:
            chosen = await asyncio.to_thread(lambda: Review(self._ledger.profile).to_save(path))
            if all(self._ledger.survey[role].writer_of(chosen.path) for role in self._services.mounted):
                return [chosen.path]
            if not await self._confirmed([chosen], "replace"):
                return []
            save = self._saves.begin(chosen)
        except (LaunchError, OSError) as error:
            self._refuse([error])
            return []
        mount = TreeMount(number := str(next(self._numbers)), str(save.drafts), True, False, os.stat(save.drafts))
        if not await asyncio.to_thread(self._mount, [mount]):
            self._refuse([_not_mounted(chosen.path)])
            return []
        self._ledger.add([Given(chosen.path, "save", "dialog", f"{number}/{save.name}", end=save.end)])
        return [f"{FOLDER}/{number}/{save.name}"]

    def _refuse(self, errors: Sequence[Exception]) -> None:
        for error in errors:
            self._ledger.note(f"refused: {error}")
        if errors:
            others = f" {len(errors) - 1:,} more are left out, as `hermes-bwrap logs` shows." if errors[1:] else ""
            self._services.announce(f"{errors[0]}{others}")

    async def _confirmed(self, chosen: list[Chosen], verb: str) -> list[Chosen]:
        """Return those that need no question, and the others if the user agrees."""
        if not (doubtful := [each for each in chosen if each.warning]):
            return chosen
        prompts, shown = self._services.prompts, doubtful[:_MOST_SHOWN]  # what is not shown cannot be agreed to
        summary = f"Let {prompts.app_name} {verb} {'these' if shown[1:] else 'this'}?"
        body = "\n\n".join(f"{escaped(each.path)}\n{each.warning}" for each in shown)
        choice = await prompts.ask(summary, body, {"allow": "Allow", "deny": "Deny"})
        left_out = doubtful[len(shown) :] if choice == "allow" else doubtful
        fix = "To give it, try again with few others, and answer the question."
        if choice != "deny":
            self._refuse([LaunchError(f"{escaped(each.path)} was not given. {each.warning}", fix) for each in left_out])
        return [each for each in chosen if each not in left_out]

    async def _mount_files(self, chosen: list[Chosen], gesture: str) -> dict[str, str]:
        earlier = {each.path: each for each in self._ledger.given if each.checked}
        given, new = [], {}
        for path, checked, _ in chosen:
            if (old := earlier.get(path)) and old.checked and os.path.samestat(old.checked, checked):
                given.append(old)
            else:
                name = f"{next(self._numbers)}/{uri_list.usable_name(path)}"
                new[TreeMount(name, path, False, True, checked)] = Given(path, "read", gesture, name, checked)
        if new:
            mounted = await asyncio.to_thread(self._mount, list(new))
            self._ledger.add(added := [new.pop(mount) for mount in mounted])
            self._refuse([_not_mounted(each.path) for each in new.values()])
            given += added
        return {each.path: f"{FOLDER}/{each.name}" for each in given}

    def _mount(self, mounts: list[TreeMount]) -> list[TreeMount]:
        """Mount these in FOLDER, in the app's sandbox and the agent's, and return those for which it has worked."""
        done: list[TreeMount] = []
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, source := os.open(self._ledger.mount_points, os.O_PATH))
            for mount in mounts:
                live_mounts.make_mount_point(source, mount.name, mount.is_folder)
            remaining = mounts
            for _, handles, _ in list(self._services.mounted.values()):
                with handles.lock:  # not for longer, or a lost mask would have to wait
                    if not handles.is_open:
                        return []
                    stack.callback(os.close, namespace := os.dup(handles.namespace))
                    stack.callback(os.close, folder := handles.open(FOLDER))
                remaining = live_mounts.attach_each(namespace, folder, remaining)
            done = remaining
        for mount in set(mounts).difference(done):
            self._ledger.clear(mount.name)
        return done


def _not_mounted(path: str) -> LaunchError:
    cause = f"{escaped(path)} was not given: it was replaced meanwhile, or Linux is older than 5.12."
    return LaunchError(cause, "Try again, or copy it into the exchange folder.")
