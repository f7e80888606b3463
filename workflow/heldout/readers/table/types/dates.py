"""The spellings of a day."""

import datetime
import re
from contextlib import suppress

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTHS = {name[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, len(name))}
ORDERS = ("dmy", "mdy", "ymd")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = rf"(?P<m>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_FLAGS = re.ASCII | re.IGNORECASE
CLEAR = [
    re.compile(_WEEKDAY + pattern, _FLAGS)
    for pattern in (
        r"(?P<y>[12]\d{3}|9999)([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)",
        r"(?P<y>\d{4})[年년] ?(?P<m>\d\d?)[月월] ?(?P<d>\d\d?)[日일]",
        rf"{_DAY}[-/ ]?{_MONTH}[-/, ]{{0,2}}(?P<y>\d{{4}}|\d\d)",
        rf"{_MONTH}[-/ ]{_DAY}[-/, ]{{1,2}}(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    )
]
# These are times only in a column that is declared to hold times.
IF_DECLARED = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>[12]\d{3})(?:(?:[-/]|-?M)(?P<m>\d\d?))?",
        rf"{_MONTH}[- ](?P<y>\d{{4}})",
        r"(?P<y>[12]\d{3})[-/: ]?Q(?P<q>[1-4])",
        r"(?P<q>[1-4])Q[-/ ]?(?P<y>[12]\d{3})",
        r"Q(?P<q>[1-4])[-/ ]?(?P<y>[12]\d{3})",
    )
]
# The look-ahead keeps out version numbers, such as 1.2.10.
UNORDERED = re.compile(
    _WEEKDAY + r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)", _FLAGS
)
DAY_AND_CLOCK = r"(?s)^(?P<day>.*?)(?:(?:T|,? +)(?P<clock>[0-9][0-9]?:[0-9][0-9].*))?$"


def is_date(text: str) -> bool:
    """Tell whether a cell has the shape of a date, with or without a time of day."""
    parts = re.match(DAY_AND_CLOCK, text) if len(text) < 80 else None
    return bool(parts and any(pattern.fullmatch(parts["day"]) for pattern in (*CLEAR, UNORDERED)))


def read_day(text: str, order: str, declared: bool) -> datetime.date | None:
    """Return the day that `text` names. `order` matters only where the spelling does not show it."""
    if unordered := UNORDERED.fullmatch(text):
        fields = dict(zip(order, unordered.group(1, 3, 4), strict=True))
    else:
        found = (pattern.fullmatch(text) for pattern in (CLEAR + IF_DECLARED if declared else CLEAR))
        fields = next((match.groupdict("1") for match in found if match), {})
    if len(fields.get("y", "")) < 2:
        return None
    year = int(fields["y"])
    month = str(3 * int(fields["q"]) - 2) if "q" in fields else fields["m"].lower()
    if len(fields["y"]) == 2:
        year += 1900 if year >= 69 else 2000
    with suppress(ValueError):
        return datetime.date(year, MONTHS.get(month) or int(month), int(fields.get("d", 1)))
    return None


def strptime_format(text: str, order: str) -> str:
    """Return the format of a cell such as 01/02/2024 10:30, if it is written in this order."""
    day = UNORDERED.search(text)
    assert day is not None
    codes = {"d": "%d", "m": "%m", "y": "%Y" if len(day[4]) == 4 else "%y"}
    clock = text[day.end() :]
    hour = "%I" if re.search("(?i)[ap]m", clock) else "%H"
    for pattern, code in (
        (r"\d+:\d+", f"{hour}:%M"),
        (r"(?<=%M):\d+", ":%S"),
        (r"(?<=%S[.,])\d+", "%f"),
        (r"(?<!%)[AaPp][Mm]", "%p"),
        (r"Z$|[-+][\d:]+$", "%z"),
    ):
        clock = re.sub(pattern, code, clock, count=1)
    weekday = re.sub("^[A-Za-z]+", lambda name: "%a" if len(name[0]) == 3 else "%A", day[0])
    return re.sub(r"\d.*", "", weekday) + day[2].join(codes[field] for field in order) + clock
