import pytest

from hermes_bwrap.agents.hermes.config_files import has_model
from tests.support.layouts import write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", False),
        ("model: ''\nstt:\n  model: base\n", False),
        ("model: null\n", False),
        ("model:\n  provider: auto\n  default: ''\nauxiliary:\n  default: other\n", False),
        ("# model: some/model\n", False),
        ("model: some/model\n", True),
        ('\ufeffmodel:  # mine\r\n\r\n  provider: custom\r\n  default: "llama3:8b"\r\n', True),
        ("model: {provider: custom, default: NAME}", True),
        ('{"model": {"provider": "custom", "default": "stand-in"}}', True),
    ],
)
def test_whether_a_model_is_named(tmp_path, text, expected):
    write(tmp_path / ".hermes/config.yaml", text)
    assert has_model(tmp_path) == expected
