"""Print the few of the user's git settings that the private repository is given. None of them holds a secret."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from .git_repository import Repository, pairs

_GIVEN = re.compile(
    r"user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase|hookspath)|pull\.rebase"
    r"|filter\..+\.required"  # without its command, so that git fails instead of committing the unfiltered file
    r"|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\.(active|.+\.(url|active))"
)


def main(folder: str, common: str, identity: str) -> None:
    entries = Repository(folder, common, identity).git("config", "--list", "--show-scope", "-z")
    config, ignore = {}, f"{os.environ['XDG_CONFIG_HOME']}/git/ignore"
    for scope, entry in pairs(entries):
        key, has_value, value = entry.partition("\n")
        if key == "core.excludesfile" and scope == "global":  # a repository's own could name any file here
            ignore = os.path.expanduser(value)
        elif _GIVEN.fullmatch(key):
            config[key] = _without_credentials(value) if has_value else "true"
    if config.get("core.hookspath", "").startswith(("/", "~")):  # only hooks in the work tree, as husky's, are there
        del config["core.hookspath"]
    ignored = os.fsdecode(Path(ignore).read_bytes()).splitlines() if os.path.isfile(ignore) else []
    print(json.dumps({"config": config, "ignored": ignored}))


def _without_credentials(value: str) -> str:
    value = re.sub(r"^((?:[\w+]+::)?(?:git\+)?ssh://[^/:@]*):[^/]*@", r"\1@", value)
    return re.sub(r"^((?:[\w+]+::)?(?!(?:git\+)?ssh:)[\w+]+://)(?:[^/]*@)?([^?]*).*", r"\1\2", value)
