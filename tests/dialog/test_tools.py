from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.dialog.calculator import calculate
from tercet.dialog.grounding import groundedness, mended
from tercet.dialog.tools import Standing
from tercet.dialog.translator import Translator


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("135+7721", "7856"),
        ("What is 1,200 divided by 8?", "150"),
        ("0.1 + 0.2", "0.3"),
        ("calculate -(2 + 3) x 04", "-20"),
        ("2^64", "18446744073709551616"),
        ("1/3", "0.333333333333"),
        ("100.05 - 100.05", "0"),
    ],
)
def test_arithmetic(query, value):
    assert calculate(query).statement.endswith(f" = {value}")


@given(st.integers(-999, 999), st.integers(1, 999), st.integers(1, 999))
def test_arithmetic_equals_exact_fractions(a, b, c):
    value = calculate(f"{a} * {b} - {b} / {c}").statement.rpartition("= ")[2]
    assert float(value) == pytest.approx(float(a * b - Fraction(b, c)), rel=1e-10)


@pytest.mark.parametrize(
    "query",
    [
        "__import__('os').getcwd()",
        "1+1; x",
        "(1)(2)+3",
        "2001",
        "films of 2001-2005",
        "1+" * 900,
        "1+...+2",
    ],
)
def test_anything_else_is_not_for_the_calculator(query):
    assert calculate(query) is None


@pytest.mark.parametrize(
    "query", ["9**9**9", "1/0", "0/0", "(-8)^0.5", "9" * 40 + "+1", "0^-1", "1^9999"]
)
def test_operands_are_bounded(query):
    assert calculate(query).standing is Standing.UNKNOWN


def test_the_real_translator():
    translate = Translator()
    assert "Bonjour" in translate("hello in French").statement
    assert "Haus" in translate("Translate 'the house is small' into German").statement
    assert translate("Which films are in French?") is None
    assert translate("How do you say cat in Klingon?").standing is Standing.UNKNOWN


@pytest.mark.parametrize(
    ("draft", "wanted"),
    [
        ("Jaws was directed by Steven Spielberg.", "Jaws was directed by Steven Spielberg."),
        ("It was directed by Peter Jackson.", "It was directed by Steven Spielberg."),
        ("Jaws was not directed by Steven Spielberg.", None),
        ("Jaws was written by Steven Spielberg.", None),
        ("Steven Spielberg directed Jaws in 1985.", None),
        ("Jaws, a comedy, was directed by Steven Spielberg.", None),
        ("Jaws was directed by him.", None),
    ],
)
def test_a_draft_is_kept_only_as_far_as_the_facts_bear_it_out(draft, wanted):
    assert mended(draft, ["Steven Spielberg"], ["Jaws is directed by Steven Spielberg."]) == wanted


def test_groundedness_is_the_share_of_supported_words():
    assert groundedness("I think the cats sleep", ["A cat sleeps."]) == 0.5
    assert groundedness("the", ["the"]) == 0
