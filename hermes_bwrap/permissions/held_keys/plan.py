"""The held keys' part of a plan: placeholders, git's credentials, and lists of authorities that have the launch's."""

import json
import os
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.keys.catalog import KeyEntry
from hermes_bwrap.permissions import browser
from hermes_bwrap.permissions.held_keys import entries
from hermes_bwrap.permissions.network import proxy_settings
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.sandbox.base import GIT_CONFIG
from hermes_bwrap.sandbox.plan import SYSTEM, Mount, PlanFragment, ReadOnly, Text, variables

_BUNDLE = "/sandbox/authorities.pem"
_REASON = "the certificate authorities, with this launch's own"
_JAVA_LISTS = ("/etc/pki/java/cacerts", "/etc/ssl/certs/java/cacerts")
_NO_LINKS_INSIDE = ("/etc/pki/java/cacerts", "/etc/ssl/ca-bundle.pem")  # each is mounted by itself
# Chromium reads no bundle, but from version 132 it takes authorities from a policy. Each build has a folder of its own.
_POLICY = "authorities.json"
_BROWSER_FOLDERS = ("chromium", "opt/chrome", "opt/chrome_for_testing", "opt/edge", "brave")


def authority_lists(grantee: Grantee) -> dict[Path, str]:
    """Return the launch's lists of authorities, each with the system's file that it is made from. The first is PEM."""
    bundle = next((each.value for each in proxy_settings.authorities().variables), os.devnull)
    java = next(filter(os.path.isfile, _JAVA_LISTS), None)
    policy = os.devnull if browser.KEY.value(grantee.profile, grantee.role) else None
    originals = {"authorities.pem": bundle, "authorities.jks": java, _POLICY: policy}
    return {grantee.socket(name): original for name, original in originals.items() if original}


def fragment(grantee: Grantee) -> PlanFragment:
    if not (keys := entries.held(grantee)):
        return PlanFragment()
    lists = authority_lists(grantee)
    mounts: list[Mount] = [ReadOnly(_BUNDLE, _REASON, next(iter(lists)), origin=SYSTEM)]
    for file, original in lists.items():
        if (target := original if original in _NO_LINKS_INSIDE else os.path.realpath(original)).startswith("/etc/"):
            mounts.append(ReadOnly(target, _REASON, file, origin=SYSTEM))
    if (policy := grantee.socket(_POLICY)) in lists:
        targets = (f"/etc/{folder}/policies/managed/{_POLICY}" for folder in _BROWSER_FOLDERS)
        mounts += (ReadOnly(target, _REASON, policy, origin=SYSTEM) for target in targets)
    placeholders = {key.name: key.placeholder for key in keys}
    if tokens := [key for key in keys if key.name in entries.GITHUB_VARIABLES]:
        mounts.append(Text("/etc/gitconfig", "gives git a placeholder", GIT_CONFIG + "".join(map(_git_helper, tokens))))
        if grantee.role == "agent":
            placeholders |= {AGENT.tool_variable_prefix + key.name: key.placeholder for key in tokens}
    if grantee.role == "agent":
        placeholders["HERMES_BWRAP_HELD_KEYS"] = json.dumps({key.name: _for_settings(key, grantee) for key in keys})
    trust = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), _BUNDLE)
    return PlanFragment(
        tuple(mounts),
        variables("a placeholder for a held key", **placeholders) + variables(_REASON, **trust),
        pinned=tuple(placeholders),
    )


def _for_settings(key: KeyEntry, grantee: Grantee) -> dict[str, str]:
    """Return what the agent's settings show in place of a key, and the commands that change it."""
    commands = {verb: command_for(f"key {verb} {key.name}", grantee.profile) for verb in ("set", "remove")}
    return {"placeholder": key.placeholder, **commands}


def _git_helper(key: KeyEntry) -> str:
    helper = f"!printf '%s\\\\n' username=x-access-token password={key.placeholder}; :"
    return "".join(f'[credential "https://{rule}"]\n\thelper = "{helper}"\n' for rule in key.hosts)
