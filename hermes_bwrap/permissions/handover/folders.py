"""Grant the folders that the user hands over, for this launch or for good."""

import asyncio
from collections.abc import Callable, Sequence

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.files import PATH
from hermes_bwrap.permissions.handover.ledger import Access, Given, Ledger
from hermes_bwrap.permissions.handover.review import Chosen, Review
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.profile.editor import Add, edit_profile
from hermes_bwrap.text import escaped

ANSWER_SECONDS = 120
MOST_AT_ONCE = 20
_CHOICES = {
    "project": "Work in it, until it quits",
    "project always": "Always work in it",
    "read": "Read it, until it quits",
    "read always": "Always read it",
    "cancel": "Cancel",
}
_PROJECT = "To work in it is to read, change and commit, as in any project. You can undo its changes."


class Folders:
    """Grants handed-over folders. Its methods return the folders that the launch has afterwards."""

    def __init__(self, services: LaunchServices, refuse: Callable[[Sequence[Exception]], None]) -> None:
        self._services, self._ledger, self._refuse = services, services.shared(Ledger), refuse

    async def ask_and_give(self, folders: Sequence[Chosen]) -> list[str]:
        """Ask one question about those for which the user has not decided yet."""
        decided = [each.path for each in folders if self._is_decided(each.path)]
        new = [each for each in folders if each.path not in decided]
        if not new or self._are_too_many(new):
            return decided
        paths, choices, note = [each.path for each in new], _CHOICES, _PROJECT
        try:
            review = await asyncio.to_thread(Review, self._ledger.profile)
            for path in paths:
                await asyncio.to_thread(review.refuse_writing, path)
        except LaunchError as error:
            choices, note = {key: label for key, label in choices.items() if "project" not in key}, error.cause
        if not self._ledger.profile.file or not all(map(str.isprintable, paths)):
            choices = {key: label for key, label in choices.items() if "always" not in key}
        lines = [line for each in new for line in (escaped(each.path), each.warning) if line]
        prompts = self._services.prompts
        summary = f"Give {prompts.app_name} {'these folders' if new[1:] else 'this folder'}?"
        choice = await prompts.ask(summary, "\n".join([*lines, "", note]), choices, seconds=ANSWER_SECONDS)
        if choice is None:
            fix = "Choose it again, or use `hermes-bwrap grant`."
            self._refuse([LaunchError(f"{escaped(paths[0])} was not given, since the question got no answer.", fix)])
        if choice in (None, "cancel"):
            return decided
        access: Access = "project" if "project" in choice else "read"
        given = await self.give(paths, access, "dialog")
        if given and "always" in choice:
            await self._save(given, access)
        return decided + given

    async def give(self, paths: Sequence[str], access: Access, gesture: str) -> list[str]:
        new = [Given(path, access, gesture) for path in paths if gesture == "dialog" or not self._has(path, access)]
        if new and not self._are_too_many(new):
            self._ledger.add(new)
            causes = await self._services.apply_grants()
            failed = [each for each in new if not self._has(each.path, access)]
            self._refuse([LaunchError(f"{escaped(each.path)} was not given.", causes(each.path)) for each in failed])
            if failed:
                self._ledger.remove(failed, "could not give")
                await self._services.apply_grants()
        return [path for path in paths if self._has(path, access)]

    def _are_too_many(self, folders: Sequence[object]) -> bool:
        if len(folders) > MOST_AT_ONCE:
            self._refuse([LaunchError(f"{len(folders):,} folders are too many.", "Give the folder that holds them.")])
        return len(folders) > MOST_AT_ONCE

    def _has(self, path: str, access: Access) -> bool:
        views = [self._ledger.survey[role] for role in self._services.mounted]
        return all(view.writer_of(path) if access == "project" else view.shows(path) for view in views)

    def _is_decided(self, path: str) -> bool:
        """Return whether the user need not be asked about this folder.

        That a folder can be read, through a drop or a grant above it, says nothing against working in it.
        """
        ledger = self._ledger
        gestures = {each.gesture for each in ledger.given if each.path == path}
        is_granted = all(path in ledger.survey[role].rules for role in self._services.mounted) and not gestures
        return self._has(path, "read" if is_granted or "dialog" in gestures else "project")

    async def _save(self, paths: Sequence[str], access: Access) -> None:
        """Write grants that are in force to the profile."""
        keys = ["projects.paths"] if access == "project" else [f"{role}.files.read" for role in self._services.mounted]
        try:
            edits = [Add(key, PATH.as_granted(path), PATH.meaning) for key in keys for path in paths]
            await asyncio.to_thread(edit_profile, self._ledger.profile, edits, lambda profile: None, registry.KEYS)
        except (LaunchError, OSError) as error:
            self._services.announce(f"It is given for this launch only, as the profile was not changed. {error}")
        else:
            self._ledger.remove([each for each in self._ledger.given if each.path in paths], "saved in the profile:")
