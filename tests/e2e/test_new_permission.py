"""The example in docs/architecture.md: one file and one list make a permission."""

import json
import re
import shutil

from tests.support.parts import ROOT


def test_the_example_in_the_docs(user, probe, tmp_path):
    package = shutil.copytree(ROOT / "hermes_bwrap", tmp_path / "changed/hermes_bwrap")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)
    (file := package / "permissions/editor.py").write_text(example)
    listed = "from hermes_bwrap.permissions import editor\nPERMISSIONS = (editor.PERMISSION,"
    registry = package / "permissions/registry.py"
    registry.write_text(registry.read_text().replace("PERMISSIONS = (", listed, 1))
    profile = user.profile("probe", f'[app]\npath = "{probe}"\n')

    def command(*words):
        return user.run("hermes-bwrap", *words, env={"PYTHONPATH": str(package.parent), "EDITOR": "sed"}).output

    def verdict():
        (check,) = json.loads(command("verify", "probe", "--json", "--only", "app.environment.editor"))["checks"]
        return check["status"]

    assert command("exec", "--", "printenv", "EDITOR") == ""
    assert command("exec", "--editor", "--", "printenv", "EDITOR") == "sed\n"
    assert "$EDITOR" not in command("explain", "probe")
    command("grant", "probe", "editor")
    assert "editor = true" in profile.read_text()
    assert re.search(r"see your \$EDITOR  \[.*probe.toml:3 app.editor\]", command("explain", "probe"))
    assert re.search(r"pass +editor +/usr/bin/sed", command("doctor", "probe"))
    assert verdict() == "pass"

    command("revoke", "probe", "editor")
    assert verdict() == "pass"
    file.write_text(example.replace("if not KEY.value(grantee.profile, grantee.role):", "if False:"))
    assert verdict() == "fail"
