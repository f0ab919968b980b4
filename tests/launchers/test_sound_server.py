"""The tests' own set-up, with the real apt on a package tree of the test's own that has pipewire-audio installed."""

import os
import subprocess

from tests.support.parts import ROOT

COMMON = "Version: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n"
OFFERED = {"pulseaudio": "Depends: libfirst\n", "libfirst": "Depends: libsecond\n", "libsecond": ""}
INSTALLED = f"Package: pipewire-audio\nStatus: install ok installed\nConflicts: pulseaudio\n{COMMON}"


def test_pulseaudio_is_unpacked_with_its_libraries_and_never_installed(tmp_path):
    def shell(script):
        command = ["bash", "-euc", f'checkout=$0; source "$0/tests/setup/parts.sh"; {script}', ROOT]
        env = os.environ | {"APT_CONFIG": str(tmp_path / "apt.conf"), "DPKG_ADMINDIR": str(tmp_path / "var/lib/dpkg")}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    for folder in ("etc/apt", "var/lib/apt/lists", "var/cache/apt", "var/lib/dpkg", "repository", "part"):
        (tmp_path / folder).mkdir(parents=True)
    (status := tmp_path / "var/lib/dpkg/status").write_text(INSTALLED)
    (tmp_path / "apt.conf").write_text(f'Dir "{tmp_path}"; Dir::State::status "{status}";')
    (tmp_path / "etc/apt/sources.list").write_text(f"deb [trusted=yes] copy:{tmp_path}/repository ./")
    index = ""
    for name, relations in OFFERED.items():
        (tmp_path / name / "DEBIAN").mkdir(parents=True)
        (tmp_path / name / "DEBIAN/control").write_text(control := f"Package: {name}\n{relations}{COMMON}")
        (tmp_path / name / f"of-{name}").touch()
        shell(f"dpkg-deb --build {name} repository/{name}.deb")
        size, digest, _ = shell(f"stat -c %s repository/{name}.deb; sha256sum repository/{name}.deb").split()
        index += f"{control}Filename: {name}.deb\nSize: {size}\nSHA256: {digest}\n\n"
    (tmp_path / "repository/Packages").write_text(index)

    shell("apt-get -qq update; unpack_pulseaudio $PWD/part")
    assert {file.name for file in (tmp_path / "part").iterdir()} == {"pulseaudio", *(f"of-{name}" for name in OFFERED)}
    assert status.read_text() == INSTALLED
    wanted = shell('install_missing_packages() { printf "%s\\n" "${@%%:*}"; }; install_test_packages').split()
    assert "pulseaudio-utils" in wanted and "pulseaudio" not in wanted
