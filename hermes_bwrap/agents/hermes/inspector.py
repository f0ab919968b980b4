"""`agents.base.Inspector` for Hermes."""

from collections.abc import Callable, Iterable
from pathlib import Path

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.hermes import (
    FACTS,
    config_files,
    container_image,
    default_install,
    home_secrets,
    provider_keys,
    server,
    terminal_backend,
    token_check,
    user_data,
    versions,
)
from hermes_bwrap.agents.hermes.preflight import Preflight
from hermes_bwrap.agents.version import Version
from hermes_bwrap.sandbox.plan import PlanFragment

IMAGE = container_image.IMAGE
NOT_IN_IMAGE = "has no Python script named hermes on its PATH."
SCHEMA_QUERY = "SELECT max(version) FROM schema_version"
PROVIDER_KEYS = provider_keys.BY_VARIABLE

backend_warning = terminal_backend.backend_warning
check_enforced = token_check.check_enforced
erase_keys = home_secrets.erase
find_secrets = home_secrets.find
find_home = user_data.find_home
has_model = config_files.has_model
is_used = user_data.is_used
list_user_data = user_data.list_user_data


def preflight(ask: Callable[[bytes], bytes], name: str, prefix: str, token: str) -> Preflight:
    return Preflight(ask, name, prefix, token)


def container_fragment() -> PlanFragment:
    return container_image.FRAGMENT


def container_start(dashboard: bool, pinned: Iterable[str]) -> dict[str, object]:
    """Return the arguments of the container guest's `start_agent` that are particular to Hermes."""
    before, after = server.before_script(pinned), server.after_script(dashboard)
    return {"finder": "hermes_helpers.find_in_image", "before": before, "after": after}


def local_model_advice(port: int) -> str:
    return f"In Hermes's settings, choose a custom endpoint with the address http://127.0.0.1:{port}/v1"


def is_downgrade(source: Path, schema: int, agent: Installation | None) -> bool:
    """Return whether the home `source`, whose databases have that schema, is a newer Hermes's than `agent`."""
    known = versions.database_schema(agent.code_folder()) if agent else default_install.DATABASE_SCHEMA
    return versions.of_code(source / "hermes-agent").is_newer_than(agent_version(agent)) or schema > (known or schema)


def agent_version(agent: Installation | None) -> Version:
    """Return the agent's version. None stands for the default agent."""
    return versions.of_code(agent.code_folder()) if agent else Version(default_install.VERSION)


def app_version(folder: Path, read_package_version: Callable[[], str]) -> Version:
    """Return the release of Hermes that the build's stamp names, or else the version in the app's package.json."""
    stamped = versions.of_stamp(folder / "resources")
    if stamped.number:
        return stamped
    own = Version.checked(read_package_version())
    return stamped if own.number == versions.DESKTOP_PLACEHOLDER else stamped._replace(number=own.number)


def plant_token(agent_home: Path, token: str) -> None:
    """Leave a token in a new home, as a hostile launch would for the next."""
    (folder := agent_home / FACTS.home_name).mkdir(0o700)
    (folder / ".env").write_text(f"{FACTS.token_variable}={token}\n")


def connection_lists(app_home: Path) -> list[Path]:
    """Return the files in which Desktop keeps its connections and their tokens."""
    return list(app_home.glob(".config/*/connections.json"))
