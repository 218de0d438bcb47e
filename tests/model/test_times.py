import pytest

from auditor.model.times import parse_moment, stamp


@pytest.mark.parametrize(
    "text",
    [
        "2025-07-20",
        "20250720",
        "2025/7/20",
        "20 July 2025",
        "Jul 20th, 2025",
        "20.07.2025",
        "7/20/2025",
        "2025-07-20T02:00+02:00",
        "2025-07-20 00:00:00 UTC",
    ],
)
def test_the_usual_spellings_are_one_instant(text):
    assert stamp(parse_moment(text)) == "2025-07-20T00:00:00Z"


@pytest.mark.parametrize(
    ("text", "reason"), [("01/02/2025", "day-first or month-first"), ("soon", "not a date")]
)
def test_what_is_ambiguous_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_moment(text)
