"""The files of Stata, SPSS and SAS, with their value labels, column labels and missing codes."""

import codecs
import io
import re
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.language.values import Floats
from heldout.readers.raw import Coding
from heldout.readers.table import limits
from heldout.readers.table.formats.unpack import damage_reported
from heldout.readers.table.grid import Grid
from heldout.sources.patterns import at_home

READERS = {"Stata": "read_dta", "SPSS": "read_sav", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}
# The formats that come with SAS and only say how a number or a text is printed.
SAS_PRINTING = re.compile(r"\$?(|F|BEST|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|Z|E|D|CHAR)")
# pyreadstat's own conversion wraps a duration at 24 hours, and takes the seconds of DTDATE for days.
DATES = re.compile(
    r"%-?t?d.*|[AEJS]?DATE|MOYR|QYR|WKYR|MONYY|YYMON|(WORD|WEEK)DAT[EX]|JULIAN|NLDATE|EURDFD[DE]"
    r"|(YYQ|YYMM|MMYY|DDMMYY|MMDDYY|YYMMDD)[BCDNPRS]?|(B|E|IS)8601DA"
)
DATETIMES = re.compile(
    r"%-?t[cC](?![hH]).*|DATETIME|YMDHMS|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|NLDATM|(B|E|IS)8601D[TN]"
)
DURATIONS = re.compile(r"%tcHH:MM(:SS)?|[DM]?TIME|HHMM|HOUR|MMSS|TOD|TIMEAMPM|(B|E|IS)8601TM")
# Stata counts these periods from 1960.
MONTHS_IN = {"tm": 1, "tq": 3, "th": 6}
DAY = 86_400
FIRST_DAY = np.datetime64("0001-01-01")
LAST_DAY = np.datetime64("9999-12-31")


def read_program_file(content: bytes, name: str, kind: str, saved_as: TableFormat) -> Grid:
    """Read the file. pyreadstat leaves out the value of each code that the file declares missing."""
    import pyreadstat

    read = getattr(pyreadstat, READERS[kind])
    encoding = _iconv_name(saved_as.encoding)
    with damage_reported(name, f"a {kind} file", ", or name its encoding under source"):
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        limits.check_shape(name, about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=encoding, disable_datetime_conversion=True)
        grid = Grid.of_typed(name, list(frame.columns), [_array(values) for _, values in frame.items()])
    catalog = _read_catalog(saved_as.catalog, encoding) if saved_as.catalog else {}
    for place, column in enumerate(grid.names):
        if label := about.column_names_to_labels.get(column):
            grid.labels[place] = label
        format = _bare(about.original_variable_types.get(column) or "")
        is_text = grid.columns[place].type == pa.string()
        labels = about.variable_value_labels.get(column) or catalog.get(format) or {}
        # Stata and SAS name their missing codes by letters.
        labels = {code: label for code, label in labels.items() if isinstance(code, str) == is_text}
        times = None if is_text else _as_times(frame[column].to_numpy(float), format, kind)
        if times is not None:
            if fault := _fault_of_times(times, frame[column], labels):
                grid.faults[place] = f"has the format {format}, but {fault}, and save the file again."
            else:
                grid.columns[place] = pa.array(times)
        elif labels:
            grid.codings[place] = Coding.of_codes(labels.items())
        elif kind.startswith("SAS") and not SAS_PRINTING.fullmatch(format):
            where = f"is not in {saved_as.catalog}" if catalog else "may be in a .sas7bcat file"
            note = f"Its format, {format}, {where}. For its labels, name their file under source as catalog."
            grid.notes.append((column, note))
    return grid


def _iconv_name(encoding: str | None) -> str | None:
    """Turn Python's name of an encoding, such as latin-1, into iconv's, which pyreadstat takes."""
    try:
        return encoding and codecs.lookup(encoding).name.replace("iso8859", "iso-8859").replace("_", "-")
    except LookupError:
        return encoding


def _bare(format: str) -> str:
    """Return a format without its width. Only in Stata's, which start with %, does case matter."""
    return format if format.startswith("%") else re.sub(r"[\d.]+$", "", format).upper()


def _as_times(counts: Floats, format: str, kind: str) -> Any:
    """Return the dates, times or durations that the counts stand for, or None for any other format."""
    epoch = np.datetime64("1582-10-14" if kind == "SPSS" else "1960-01-01")
    if period := re.match("%-?(t[mqh])", format):
        months = (counts * MONTHS_IN[period[1]]).astype("timedelta64[M]")
        return (np.datetime64("1960-01") + months).astype("datetime64[D]")
    if DATES.fullmatch(format):
        days = np.floor(counts / DAY if kind == "SPSS" else counts)
        return epoch + days.astype("timedelta64[D]")
    if not (DATETIMES.fullmatch(format) or DURATIONS.fullmatch(format)):
        return None
    # Apart, since a float does not hold the microseconds of four centuries.
    fractions, wholes = np.modf(counts)
    elapsed = wholes.astype("timedelta64[ms]" if kind == "Stata" else "timedelta64[s]")
    elapsed = elapsed + np.round(fractions * (1e3 if kind == "Stata" else 1e6)).astype("timedelta64[us]")
    return elapsed if DURATIONS.fullmatch(format) else epoch + elapsed


def _fault_of_times(times: Any, counts: Any, labels: dict[Any, str]) -> str | None:
    if len(coded := counts[counts.isin(labels)].dropna()):
        return f'holds a code for "{labels[coded.iloc[0]]}". Declare that code missing'
    if times.dtype.kind == "M" and ((times < FIRST_DAY) | (times >= LAST_DAY + np.timedelta64(1, "D"))).any():
        return "holds a count outside the years 1 to 9999. Correct the count or the format"
    return None


def _array(values: Any) -> Any:
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_large_string(array.type) else array


def _read_catalog(path: str, encoding: str | None) -> dict[str, Any]:
    import pyreadstat

    if not at_home(path).is_file():
        raise HeldoutError(f"there is no catalog {path}. Paths count from the working directory.")
    with damage_reported(path, "a SAS catalog"):
        _, about = pyreadstat.read_sas7bcat(io.BytesIO(at_home(path).read_bytes()), encoding=encoding)
    return {_bare(format): coding for format, coding in about.value_labels.items()}
