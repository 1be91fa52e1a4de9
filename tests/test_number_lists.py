from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.number_lists import format_numbers, parse_numbers


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("", ()),
        ("15; 25.5;35;", (15, 25.5, 35)),
        ("15, 25.5, 35,", (15, 25.5, 35)),
        ("100 200 300", (100, 200, 300)),
        ("1,2,3", (1, 2, 3)),
        ("0.1,0.2", (0.1, 0.2)),
        ("0,5; 0,7", (0.5, 0.7)),
        ("0,5 0,7", (0.5, 0.7)),
        ("0.5; 0,7", (0.5, 0.7)),
        ("0,05", (0.05,)),
        ("0,500; 1,000", (0.5, 1)),
        ("10,000", (10_000,)),
        ("500, 1,000, 20,000", (500, 1000, 20_000)),
        ("1,234.5; 2,500", (1234.5, 2500)),
        ("1.234,5; 2", (1234.5, 2)),
        ("1.000.000", (1_000_000,)),
        ("1.500; 2.500", (1.5, 2.5)),
        ("10 000", (10_000,)),
        ("10 000; 25 500", (10_000, 25_500)),
        ("1'500 1\u202f600", (1500, 1600)),
        ("\u22125\t.5\n1e-4", (-5, 0.5, 0.0001)),
    ],
)
def test_text_with_one_meaning_gives_its_numbers(text, numbers):
    assert parse_numbers(text) == numbers


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,500", "could mean '1500' or '1.5' or '1; 500'"),
        ("2,4", "could mean '2.4' or '2; 4'"),
        ("1,2, 3", "could mean '1.2; 3' or '1; 2; 3'"),
        ("1 500; 2", "could mean '1; 500; 2' or '1500; 2'"),
        ("1.000; 2,5", "could mean '1000; 2.5' or '1; 2.5'"),
        ("1,2,3; 0,5", "uses commas in more than one way"),
        ("50%", "percent sign"),
        ("15; steep", "'steep' is not a number"),
        ("nan", "'nan' is not a number"),
        ("1e999", "'1e999' is not a number"),
        ("10-20", "'10-20' is not a number"),
    ],
)
def test_other_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_numbers(text)


def test_shares_may_be_percentages():
    assert parse_numbers("50%; 7 %; 0,2; 12,5%", allow_percent=True) == (0.5, 0.07, 0.2, 0.125)


def test_what_fits_chooses_between_readings_and_refuses_nothing():
    assert parse_numbers("0,5", is_valid=lambda number: number <= 1) == (0.5,)
    assert parse_numbers("0,5", is_valid=float.is_integer) == (0, 5)
    assert parse_numbers("7", is_valid=lambda number: number <= 1) == (7,)


@given(st.lists(st.floats(-1e15, 1e15)))
def test_a_written_list_is_read_back(numbers):
    assert parse_numbers(format_numbers(numbers)) == pytest.approx(numbers, rel=1e-11)


@settings(max_examples=500)
@given(st.text("0015,,.; %e-'\u00a0", max_size=12))
def test_any_text_gives_numbers_or_a_refusal(text):
    with suppress(InputError):
        assert all(isinstance(number, float) for number in parse_numbers(text, allow_percent=True))
