"""All of this permission that is imported only when there is a project, or a report to make."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.private_git import checks
from hermes_bwrap.permissions.private_git.repositories import of_grantee
from hermes_bwrap.permissions.private_git.syncer import Syncer
from hermes_bwrap.permissions.reporting import Reports, Statement
from hermes_bwrap.sandbox.plan import PlanFragment

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources


class Parts(NamedTuple):
    """What the package's first module asks for."""

    fragment: Callable[[Grantee], PlanFragment]
    syncer: type[Syncer]
    reports: Reports


def _fragment(grantee: Grantee) -> PlanFragment:
    return PlanFragment(tuple(mount for store in of_grantee(grantee).stores for mount in store.mounts()))


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    found = of_grantee(sandbox.grantee)
    for store in found.stores:
        words = f"commit in {store.real.work_tree}, through a private .git; hooks, settings and deletions stay in it"
        yield Statement(words, sources.of("projects.paths"))
    yield from (Statement(f"Note: {notice}") for notice in found.notices)


PARTS = Parts(
    _fragment,
    Syncer,
    Reports(
        explain=_explain,
        caveats=lambda grantee, edits: (
            of_grantee(grantee).notices if any(edit.key == "projects.paths" for edit in edits) else ()
        ),
        checks=checks.CHECKS,
    ),
)
