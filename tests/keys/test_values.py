import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import values

KEY = "sk-or-v1-0a1b2c3d4e5f"


@pytest.mark.parametrize(
    "form", ["{}\n", "{}\r\n", "  {} \t\n\n", "\ufeff{}", "\xa0{}\u200b", '"{}"\n', "'{}'", "export A='{}'"]
)
def test_a_pasted_key_reads_like_a_clean_one(form):
    assert values.cleaned(form.format(KEY), "A") == KEY


@pytest.mark.parametrize(
    "typed", ["", " \n", '"', "none", f"{KEY}\nX-Other: 1", f"Bearer {KEY}", f"{KEY}\u2026", KEY * 999]
)
def test_a_wrong_key_is_refused_and_not_quoted(typed):
    with pytest.raises(LaunchError) as error:
        values.cleaned(typed, "A")
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    ("value", "usual", "prefix"),
    [
        ("secret", "sk-or-v1-", "sk-or-v1-"),
        ("sk-secret", "sk-or-v1-", "sk-or-v1-"),
        ("sk-ant-oat01-secret", "sk-ant-api03-", "sk-ant-oat01-"),
        ("sk-kimi-secret", "", "sk-kimi-"),
        ("github_pat_secret", "", "github_pat_"),
        ("secret", "", ""),
    ],
)
def test_a_placeholder_has_the_kind_of_its_key_and_nothing_more(value, usual, prefix):
    made = values.placeholder(value, usual, "one")
    assert made[:-48] == prefix and "secret" not in made
    assert values.placeholder(value, usual, "two") != made == values.placeholder(f"{value}2", usual, "one")
    assert values.placeholder("hf_other", usual, "one").startswith("hf_")
