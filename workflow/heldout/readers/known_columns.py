"""Delimited files whose columns are known in advance."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from heldout.errors import HeldoutError
from heldout.readers.raw import places_in

# MeteoSwiss's code for each measurement, and the name that both weather readers give it.
VARIABLES = {
    "fu3010h1": "wind_peak",
    "prestah0": "pressure",
    "tre200h0": "temperature",
    "rre150h0": "precipitation",
    "sre000h0": "sunshine_duration",
    "fu3010h0": "wind_mean",
    "dkl010h0": "wind_direction",
}


def read_columns(
    path: Path, delimiter: str, encoding: str, texts: list[str], numbers: list[str]
) -> pd.DataFrame:
    """Columns by name, and each row's `file` and `line`.

    Unlike pandas, pyarrow refuses a short row, such as the last of a truncated file.
    """
    types = dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64())
    try:
        with pa.input_stream(path) as stream:
            content = stream.read()
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(encoding=encoding, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=types),
        )
        names = table.column_names
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = "".join(filter(str.isprintable, str(error)[:200]))
        raise HeldoutError(f"it cannot be read ({reason}). Replace it with a good copy.") from None
    if wrong := [name for name in types if names.count(name) != 1]:
        more = f" (and {len(wrong) - 1} more)" if len(wrong) > 1 else ""
        raise HeldoutError(f'it needs exactly one column "{wrong[0]}"{more}. Is it the right file?')
    frame = table.select(list(types)).to_pandas()
    for row, column in np.argwhere(np.isinf(frame[numbers].to_numpy()))[:1]:
        raise HeldoutError(f'column "{numbers[column]}" is infinite in data row {row + 1:,}.')
    # The header is no row, and pyarrow skips empty lines.
    lines = [number for number, line in enumerate(content.splitlines(), start=1) if line][1:]
    if len(lines) != len(frame):
        raise HeldoutError("a cell in it holds a line break. Is it the right file?")
    return frame.join(places_in(path, lines))


def parse_clock(texts: pd.Series, pattern: str, as_written: pd.Series, described: str) -> pd.Series:
    clock = pd.to_datetime(texts, format=pattern, errors="coerce")
    if (bad := clock.isna()).any():
        row = bad.argmax()
        raise HeldoutError(f'data row {row + 1:,} has the time "{as_written.iloc[row]}", not {described}.')
    return clock
