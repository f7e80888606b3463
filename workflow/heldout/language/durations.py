"""Lengths of time, as `lead` and `lag` take them."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

DURATION = re.compile(r"([0-9]{1,4}) ?(s|min|h|d|w|mo|y)")
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
MONTHS = {"mo": 1, "y": 12}
LONGEST_MONTH = 31 * SECONDS["d"]


@dataclass(frozen=True)
class Duration:
    """Months are counted apart from seconds, since their lengths differ."""

    months: int = 0
    seconds: float = 0

    @classmethod
    def parse(cls, text: str, sign: int) -> "Duration":
        match = DURATION.fullmatch(text)
        assert match, "the parser has checked it"
        count = sign * int(match[1])
        return cls(count * MONTHS.get(match[2], 0), count * SECONDS.get(match[2], 0))

    def __add__(self, other: "Duration") -> "Duration":
        return Duration(self.months + other.months, self.seconds + other.seconds)

    def longest(self) -> float:
        """Returns the most seconds that it can span."""
        return self.months * LONGEST_MONTH + self.seconds

    def after(self, times: "pd.Series") -> "pd.Series":
        """Returns the times moved on by this much. A series of months' last days stays on last days."""
        # Planning a run parses expressions, and must not wait for pandas to load.
        import pandas as pd

        if self.months:
            is_at_month_ends = times.dropna().dt.is_month_end.all()
            times = times + pd.DateOffset(months=self.months)
            if is_at_month_ends:
                times = times + pd.offsets.MonthEnd(0)
        return times + pd.Timedelta(seconds=self.seconds).as_unit("s")
