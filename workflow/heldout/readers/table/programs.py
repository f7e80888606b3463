"""The files of Stata, SPSS and SAS, with their value labels, column labels and missing codes."""

import codecs
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.grid import Grid
from heldout.readers.table.unpack import damage_reported

READERS = {"Stata": "read_dta", "SPSS": "read_sav", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}
# The formats that come with SAS and only say how a number or a text is printed.
SAS_PRINTING = re.compile(r"\$?(|F|BEST|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|Z|E|D|CHAR)")
# The formats of times that pyreadstat leaves as counts unless it is told of them.
DAYS = re.compile(
    r"%-?t?d.*|(MOYR|QYR|WKYR|MONYY|YYMON|WORDDAT[EX]|WEEKDATX|JULIAN|NLDATE|(YYQ|YYMM|MMYY)[CDNPRS]?"
    r"|(E|IS)8601DA|EURDFD[DE])[\d.]*"
)
MOMENTS = re.compile(r"%-?t[cC](?![hH]).+|(DTDATE|DTMONYY|NLDATM)[\d.]*")
# Stata counts these periods from 1960.
MONTHS_IN = {"tm": 1, "tq": 3, "th": 6}


def read_program_file(content: bytes, name: str, kind: str, saved_as: TableFormat) -> Grid:
    """pyreadstat leaves a gap for each code that the file declares to be missing."""
    import pyreadstat

    read, encoding = getattr(pyreadstat, READERS[kind]), _iconv_name(saved_as.encoding)
    with damage_reported(name, f"a {kind} file", ", or name its encoding under source"):
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        limits.check_shape(name, about.number_rows or 0, about.number_columns)
        formats = [about.original_variable_types.get(column) or "" for column in about.column_names]
        frame, about = read(
            io.BytesIO(content),
            encoding=encoding,
            extra_date_formats=list(filter(DAYS.fullmatch, set(formats))),
            extra_datetime_formats=list(filter(MOMENTS.fullmatch, set(formats))),
        )
        columns = [_array(frame[column], format) for column, format in zip(frame, formats, strict=True)]
    grid = Grid.of_typed(name, list(frame.columns), columns)
    catalog = _read_catalog(saved_as.catalog, encoding) if saved_as.catalog else {}
    for place, (column, format) in enumerate(zip(grid.names, map(_bare, formats), strict=True)):
        if label := about.column_names_to_labels.get(column):
            grid.labels[place] = label
        stored_as = columns[place].type
        if coding := about.variable_value_labels.get(column) or catalog.get(format):
            # Stata and SAS name their missing codes by letters.
            pairs = (one for one in coding.items() if isinstance(one[0], str) == (stored_as == pa.string()))
            grid.codings[place] = dict(sorted(pair for pair in pairs if pair[0] == pair[0]))
        elif kind.startswith("SAS") and not (
            SAS_PRINTING.fullmatch(format) or pa.types.is_temporal(stored_as)
        ):
            where = f"is not in {saved_as.catalog}" if catalog else "may be in a .sas7bcat file"
            note = f"Its format, {format}, {where}. For its labels, name their file under source as catalog."
            grid.notes.append((column, note))
    return grid


def _iconv_name(encoding: str | None) -> str | None:
    """The setting takes Python's names, such as latin-1, and pyreadstat those of iconv."""
    try:
        return encoding and codecs.lookup(encoding).name.replace("iso8859", "iso-8859").replace("_", "-")
    except LookupError:
        return encoding


def _bare(format: str) -> str:
    """A SAS format without its width."""
    return re.sub(r"[\d.]+$", "", format).upper()


def _array(values: Any, format: str) -> Any:
    if period := re.match("%-?(t[mqh])", format):
        months = values.to_numpy(float) * MONTHS_IN[period[1]]
        values = (np.datetime64("1960-01") + months.astype("timedelta64[M]")).astype("datetime64[D]")
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_large_string(array.type) else array


def _read_catalog(path: str, encoding: str | None) -> dict[str, Any]:
    import pyreadstat

    if not Path(path).is_file():
        raise HeldoutError(f"there is no catalog {path}. Paths count from the working directory.")
    with damage_reported(path, "a SAS catalog"):
        _, about = pyreadstat.read_sas7bcat(io.BytesIO(Path(path).read_bytes()), encoding=encoding)
    return {_bare(format): coding for format, coding in about.value_labels.items()}
