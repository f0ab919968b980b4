import pytest

from hermes_bwrap.display.host.settings import read_settings


@pytest.mark.parametrize("text", ["[Settings]\n;old\n{}\n", "[Settings]\r\n{}\r\n[Settings]\r\nother=1\r\n"])
def test_gtks_file_with_a_comment_or_a_repeated_group(home, text):
    (folder := home / ".config/gtk-3.0").mkdir(parents=True)
    (folder / "settings.ini").write_text(text.format("gtk-application-prefer-dark-theme=1"))
    assert read_settings(None).dark
