import pytest

from hermes_bwrap.display import theme
from hermes_bwrap.display.host.settings import Settings


@pytest.mark.parametrize("start", ["[Icon Theme]\n", "\ufeff[Icon Theme]\n", "[Icon Theme]\n;mine\n", ""])
def test_an_inherited_theme_is_mounted(home, start):
    for name in ("own", "base"):
        (home / ".icons" / name).mkdir(parents=True)
    (home / ".icons/own/index.theme").write_text(f"{start}Inherits = base\n")
    sources = [getattr(mount, "source", None) for mount in theme.fragment(Settings(cursor_theme="own")).mounts]
    assert home / ".icons/base" in sources
