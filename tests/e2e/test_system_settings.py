"""Programs in /usr find their files in /etc, and nothing private comes along."""

import pytest

from hermes_bwrap.sandbox import system_settings

JAVA = """
public class A {
    public static void main(String[] words) throws Exception {
        var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
        trust.init((java.security.KeyStore) null);
        var authorities = ((javax.net.ssl.X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers();
        System.out.println(authorities.length > 0 && javax.crypto.Cipher.getMaxAllowedKeyLength("AES") > 128);
    }
}
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"cd; echo '{JAVA}' > A.java && javac A.java && java A", "true"),
        ("mvn --version", "Apache Maven"),
        ("chromium --version", "Chromium"),
        ("fc-match --format '%{fontformat}' monospace 2>&1 | sed 's/^Fontconfig error.*/no/;s/^[TC].*/yes/;q'", "yes"),
        ("python3 -c 'import sitecustomize; print(sitecustomize.__name__)'", "sitecustomize"),
    ],
    ids=["java", "maven", "chromium", "fontconfig", "python"],
)
def test_a_program_in_usr_runs(user, script, expected):
    done = user.run("hermes-bwrap", "exec", "--", "sh", "-c", script)
    assert done.status == 0 and expected in done.output, done.output


def test_private_files_beside_the_needed_ones_stay_out(user):
    private = "/etc/maven/settings.xml /etc/java*/management /etc/java*/net.properties /etc/chromium/master_preferences"
    script = f"ls -d {private} /etc/chromium.d/apikeys 2>/dev/null | wc -l"
    assert int(user.run("/bin/sh", "-c", script).output) >= 5
    assert user.run("hermes-bwrap", "exec", "--", "sh", "-c", script).output == "0\n"


def test_a_folder_is_given_whole_only_while_all_in_it_is_listed_and_public(tmp_path):
    def found():
        paths = system_settings._matching(str(tmp_path), ["tool-*/a.conf", "tool-*/b*.conf", "absent/a.conf"])
        return [path.removeprefix(f"{tmp_path}/") for path in paths]

    (tmp_path / "other").touch()
    (tool := tmp_path / "tool-1").mkdir()
    tool.chmod(0o755)
    for name in ("a.conf", "b2.conf"):
        (tool / name).touch()
        (tool / name).chmod(0o644)
    assert found() == ["tool-1"]
    (tool / "keystore").touch()
    assert found() == ["tool-1/a.conf", "tool-1/b2.conf"]
    (tool / "a.conf").chmod(0o640)
    assert found() == ["tool-1/b2.conf"]


@pytest.mark.parametrize("denied", ["/etc/maven", "/etc/maven/m2.conf"])
def test_a_deny_hides_them(user, denied):
    statuses = [
        user.run("hermes-bwrap", "exec", *options, "--", "cat", "/etc/maven/m2.conf").status
        for options in ([], ["--deny", denied])
    ]
    assert statuses == [0, 1]
