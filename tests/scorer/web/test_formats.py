import pytest

from scorer.web.formats import address_of


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("0171/1234567", "01711234567"),
        ("+49 (0) 30/123456", "+4930123456"),
        ("(555) 123-4567 ext. 89", "5551234567"),
        ("(+44) 1632 900001", "+441632900001"),
        ("+1 555 123 4567 (2nd line)", "+15551234567"),
        ("555-1234 / 555-4321", "5551234"),
        ("07700 900123\n07700 900456", "07700900123"),
        ("5551234567.0", "5551234567"),
        ("555\u2013123\u20134567", "5551234567"),
        ("07700900123 07700900456", None),
        ("unknown", None),
    ],
)
def test_a_link_rings_the_first_number_or_there_is_none(cell, number):
    assert address_of("phone", cell) == (number and f"tel:{number}")


@pytest.mark.parametrize("cell", ["mailto:jo@x.edu", "(jo@x.edu)", "jo@x.edu.", "Jo <jo@x.edu>; al@x.edu"])
def test_a_link_writes_to_the_address_alone(cell):
    assert address_of("email", cell) == "mailto:jo@x.edu"
