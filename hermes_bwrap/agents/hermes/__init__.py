"""Everything that is particular to Hermes. `adapter` and `inspector` are what the rest of the package calls."""

import os
from pathlib import Path

from hermes_bwrap.agents.base import AgentFacts
from hermes_bwrap.agents.hermes import providers


def hermes_homes() -> list[Path]:
    """Return the folders in which an unconfined Hermes would keep its data, the one in force first."""
    chosen = os.environ.get("HERMES_HOME", "")
    return [*([Path(chosen)] if os.path.isabs(chosen) else []), Path.home() / ".hermes"]


FACTS = AgentFacts(
    name="Hermes",
    desktop_name="Hermes Desktop",
    desktop_url="https://github.com/NousResearch/hermes-agent/tree/main/apps/desktop",
    link_scheme="hermes",
    port=9119,
    token_variable="HERMES_DASHBOARD_SESSION_TOKEN",
    app_token_variable="HERMES_DESKTOP_REMOTE_TOKEN",
    token_header="X-Hermes-Session-Token",
    guarded_path="/api/sessions",
    login_paths="/api/mcp/oauth/callback/",
    hint_variable="HERMES_ENVIRONMENT_HINT",
    dashboard_build_command="hermes dashboard",
    provider_hosts=providers.PROVIDER_HOSTS,
    background_hosts=providers.BACKGROUND_HOSTS,
    extras_preset=providers.EXTRAS_PRESET,
    home_name=".hermes",
    settings_name="config.yaml",
    chats_name="state.db",
    secret_names=(".hermes", ".config/Hermes"),
    host_homes=hermes_homes,
    general_hosts=providers.GENERAL_HOSTS,
    tool_variable_prefix="_HERMES_FORCE_",
)
