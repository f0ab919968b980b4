"""Find the keys and logins in the agent's home, and take keys out of it. The agent has written all of these files."""

import codecs
import contextlib
import json
import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from hermes_bwrap.agents.hermes import FACTS
from hermes_bwrap.agents.hermes.config_files import MAX_BYTES, read_text
from hermes_bwrap.agents.hermes.provider_keys import BY_VARIABLE, PROVIDERS
from hermes_bwrap.agents.secrets import HomeSecrets, Provider

_MOST_VARIABLES = 200
_ASSIGNMENT = re.compile(
    r"^\ufeff?[ \t]*+(?:export[ \t]++)?([A-Z][A-Z0-9_]{0,79}+)[ \t]*+=[ \t]*+(.*+)\n?", re.MULTILINE
)
_SECRET_ENDINGS = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
_URL_HOST = re.compile(r"""(?:url|api)["']?:[ \t]{0,80}+["']?https?://([^\s/"']{1,300}+)""")
_INLINE_KEY = re.compile(r"""^[^#\n]*?api_key["']?:[ \t]{0,80}+["']?([\w.-]{12,8192}+)""", re.MULTILINE)
_CHOSEN_PROVIDER = re.compile(r"""provider["']?: {0,80}+["']?([\w-]{1,80}+)""")
_MCP_SERVERS = re.compile(r"^mcp_servers:.*+(?:\n(?:[ \t].*+)?+$)*+", re.MULTILINE)
_WITH_COPIES = (".env", "config.yaml", "auth.json")  # and their backups, whose names start alike


def find(agent_home: Path, placeholders: Collection[str]) -> HomeSecrets:
    variables = {name: _value(rest) for name, rest in _ASSIGNMENT.findall(read_text(agent_home, ".env"))}
    names = [name for name, value in variables.items() if value and value not in placeholders]
    names = [name for name in names if name.endswith(_SECRET_ENDINGS) and name != FACTS.token_variable]
    values = {name: variables[name] for name in names[:_MOST_VARIABLES]}
    settings, logins = read_text(agent_home, "config.yaml"), set(_logins(agent_home, placeholders))
    used = [provider for provider in PROVIDERS if logins.intersection(provider.names)]
    known = logins.intersection(name for provider in used for name in provider.names)
    others = [f"the login to {name}" for name in sorted(known)] + ["other logins"] * (logins != known)
    if set(_INLINE_KEY.findall(settings)).difference(placeholders, values.values()):
        others.append("an api_key in config.yaml")
    keyed = {name: BY_VARIABLE[name] for name in values if name in BY_VARIABLE}
    active = re.sub(r"(?m)^[ \t]*+#.*+", "", settings)
    redirected = frozenset(
        name for name in values if _is_redirected(name, keyed.get(name, Provider((), (), ())), variables, active)
    )
    hosts = [host for provider in used for host in (*provider.hosts, *provider.login_hosts)]
    hosts += [host for name in keyed if name not in redirected for host in keyed[name].hosts]
    return HomeSecrets(values, redirected, tuple(others), tuple(dict.fromkeys(hosts)))


def _value(written: str) -> str:
    quoted = re.match(r"""(["'])(.*?)\1""", written)
    return (quoted[2] if quoted else re.split(r"(?:^|\s)#", written)[0]).strip()


def _logins(agent_home: Path, placeholders: Collection[str]) -> Iterator[str]:
    """Yield the providers that have a login, or a key of their own in the credential pool."""
    if read_text(agent_home, ".anthropic_oauth.json").strip():
        yield "anthropic"
    with contextlib.suppress(ValueError, RecursionError, AttributeError, TypeError):
        untrusted = json.loads(read_text(agent_home, "auth.json"))
        for name, state in untrusted.get("providers", {}).items():
            if any(map(state.get, ("tokens", "access_token", "refresh_token", "agent_key"))):
                yield name
        for name, entries in untrusted.get("credential_pool", {}).items():
            own = (entry for entry in entries if not str(entry.get("source")).startswith("env:"))
            if any(entry.get("access_token") and entry["access_token"] not in placeholders for entry in own):
                yield name


def _is_redirected(name: str, provider: Provider, variables: Mapping[str, str], settings: str) -> bool:
    """Return whether the key may be meant for another server. In doubt it is, as the YAML is not parsed."""
    stems = {variable.removesuffix("_API_KEY").removesuffix("_TOKEN") for variable in provider.variables}
    urls = (variables.get(f"{stem}_BASE_URL") for stem in (*stems, name.partition("_")[0]))
    if any(url and url.partition("://")[2].partition("/")[0] not in provider.hosts for url in urls):
        return True
    if variables[name].startswith("sk-or-"):
        return name != "OPENROUTER_API_KEY"
    is_chosen = set(_CHOSEN_PROVIDER.findall(settings)).intersection(provider.names)
    if name not in settings and variables[name] not in settings:
        if not is_chosen and name != "OPENAI_API_KEY":  # on which a custom endpoint falls back
            return False
        settings = _MCP_SERVERS.sub("", settings)  # they get only a key that is named
    # The default settings name OpenRouter whatever the provider is.
    return bool(set(_URL_HOST.findall(settings)).difference(provider.hosts, ["openrouter.ai"]))


def erase(agent_home: Path, names: Collection[str], placeholders: Mapping[str, str]) -> None:
    """Drop these variables from .env, and put placeholders where their values are copied. The home must be locked."""
    values = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, sorted(placeholders, reverse=True)))})(?![\w-])")
    moved = {"", *placeholders}  # an earlier line with another value stays, since that has not been stored
    with contextlib.ExitStack() as stack:
        folder = os.open(agent_home / FACTS.home_name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, folder)
        for file in sorted((name for name in os.listdir(folder) if name.startswith(_WITH_COPIES)), reverse=True):
            status = os.lstat(file, dir_fd=folder)
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                continue
            with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as stream:
                raw = stream.read(MAX_BYTES)
            is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = before = raw.decode("utf-16", "replace") if is_wide else raw.decode(errors="surrogateescape")
            if file == ".env":
                text = _ASSIGNMENT.sub(
                    lambda line: "" if line[1] in names and _value(line[2]) in moved else line[0], text
                )
            if (text := values.sub(lambda value: placeholders[value[0]], text)) != before:
                _replace(folder, file, text.encode(errors="surrogateescape"))


def _replace(folder: int, file: str, content: bytes) -> None:
    draft = f".draft-{os.urandom(8).hex()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    os.replace(draft, file, src_dir_fd=folder, dst_dir_fd=folder)
