import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.backends.attach import token_file


@pytest.mark.parametrize("change", [token_file.remove, lambda file: token_file.write(file, "new")])
def test_a_file_with_more_than_a_token_is_left_alone(tmp_path, change):
    (file := tmp_path / ".env").write_text("OPENAI_API_KEY=kept\n")
    with pytest.raises(LaunchError, match="more than a token"):
        change(file)
    assert file.read_text() == "OPENAI_API_KEY=kept\n"
    file.write_text("b2xkIQ==\n")
    change(file)
    assert token_file.read(file) in (None, "new\n")
