import os
from pathlib import Path

import pytest

from hermes_bwrap.agents.hermes.config_files import MAX_BYTES
from hermes_bwrap.agents.hermes.terminal_backend import backend_warning
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.reader import parse_profile

DOCKER = "terminal:\n  backend: docker\n"
SSH = "terminal: {backend: ssh, ssh_host: planted.test, ssh_port: 2222}"
LOOPBACK = SSH.replace("planted.test", "localhost")


@pytest.fixture
def warning(tmp_path):
    (tmp_path / ".hermes").mkdir()

    def warning(config=None, agent="", env=None):
        for name, text in (("config.yaml", config), (".env", env)):
            if text is not None:
                (tmp_path / ".hermes" / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return backend_warning(parse_profile(f"[agent]\n{agent}", Path("/p.toml"), HERMES, KEYS), tmp_path)

    return warning


@pytest.mark.parametrize(
    ("config", "env", "warned"),
    [
        (DOCKER, None, True),
        ("a: 1\r\nterminal: # it\r\n\r\n# note\r\n    cwd: .\r\n    backend: 'docker' # so\r\nb: 2", None, True),
        ('{"terminal": {"docker_env": {"A": "b"}, "backend": "docker"}}', None, True),
        ("terminal:\n  docker_env:\n    backend: docker\n", None, False),
        ("terminal:\n  cwd: .\nweb:\n  backend: docker\n", None, False),
        ("terminal:\n  # backend: docker\n  backend: local\n", None, False),
        ("terminal:\n  backend: docker-planted\n", None, False),
        (None, "TERMINAL_ENV=local\nexport TERMINAL_ENV='docker'", True),
        ("model: x", "TERMINAL_ENV=docker".encode("utf-16"), True),
        ("terminal:\n  cwd: .\n", "TERMINAL_ENV=docker", False),
        (b"\xff\x00{", None, False),
        (None, None, False),
    ],
)
def test_the_backend_is_read_as_hermes_reads_it(warning, config, env, warned):
    assert bool(warning(config, env=env)) == warned


@pytest.mark.parametrize(
    ("config", "agent", "words", "mended"),
    [
        (DOCKER, "", "terminal.backend", "mode = 'attach'"),
        ("terminal: {backend: singularity}", "mode = 'container'", "agent.mode", "mode = 'attach'"),
        ("terminal: {backend: modal}", "", "grant hermes --allow @modal", "network.allow = ['@modal']"),
        ("terminal: {backend: daytona}", "", "--allow @daytona", "network.allow = ['*.daytona.io']"),
        ("terminal: {backend: vercel_sandbox}", "", "--allow @vercel", "network.allow = ['*']"),
        (SSH, "network.allow = ['planted.test']", "--allow HOST:PORT", "network.allow = ['planted.test:2222']"),
        (SSH, "network = {allow = ['*:*'], deny = ['*.test']}", "agent.network.deny", "network.allow = ['*:*']"),
        (LOOPBACK, "network.allow = ['localhost:2222']", "--forward PORT", "network.forward = [2222]"),
        ("terminal: {backend: ssh}", "", "terminal.ssh_host", "mode = 'attach'"),
    ],
)
def test_the_fix_is_named_and_ends_the_warning(warning, config, agent, words, mended):
    sentence = warning(config, agent)
    assert words in sentence and "planted" not in sentence and "2222" not in sentence
    assert warning(config, mended) is None


def test_no_link_fifo_or_huge_file_is_read(warning, tmp_path):
    config = tmp_path / ".hermes/config.yaml"
    assert warning("#" * MAX_BYTES + "\n" + DOCKER) is None
    assert warning(DOCKER)
    config.rename(tmp_path / "config.yaml")
    config.symlink_to(tmp_path / "config.yaml")
    assert warning() is None
    config.unlink()
    os.mkfifo(config)
    assert warning() is None
    config.parent.rename(tmp_path / "aside")
    config.parent.symlink_to(tmp_path)
    assert warning() is None
