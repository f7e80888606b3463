"""The files of Stata, SPSS, SAS and R, with their value labels, column labels and missing codes."""

import dataclasses
import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.source import TableFormat
from heldout.errors import HeldoutError
from heldout.readers.table import limits
from heldout.readers.table.grid import Grid
from heldout.readers.table.unpack import damage_reported

# The formats that come with SAS and only say how a value is printed.
SAS_PRINTING = re.compile(
    r"(?i)\$?(|F|BEST|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|Z|E|D|CHAR|DATE\w*|TIME\w*|[BE]8601\w+|[DMY]{5,6}\w?)[\d.]*"
)
R_CLASSES = {"factor", "Date", "POSIXct", "difftime", "haven_labelled", "labelled", "AsIs", "ts"}


def read_program_file(content: bytes, name: str, kind: str, saved_as: TableFormat) -> Grid:
    """pyreadstat leaves a gap for each code that the file declares to be missing."""
    import pyreadstat

    readers: dict[str, Callable[..., Any]] = {
        "Stata": pyreadstat.read_dta,
        "SPSS": pyreadstat.read_sav,
        "SAS": pyreadstat.read_sas7bdat,
        "SAS transport": pyreadstat.read_xport,
    }
    with damage_reported(name, f"a {kind} file"):
        _, about = readers[kind](io.BytesIO(content), metadataonly=True, encoding=saved_as.encoding)
        limits.check_shape(name, about.number_rows or 0, about.number_columns)
        frame, about = readers[kind](io.BytesIO(content), encoding=saved_as.encoding)
        grid = Grid.of_typed(name, list(frame.columns), [_plain(column) for _, column in frame.items()])
    catalogued: dict[str, Any] = {}
    if saved_as.catalog:
        with damage_reported(saved_as.catalog, "a SAS catalog"), Path(saved_as.catalog).open("rb") as file:
            catalogued = pyreadstat.read_sas7bcat(file, encoding=saved_as.encoding)[1].value_labels
    for place, column in enumerate(grid.names):
        if label := about.column_names_to_labels.get(column):
            grid.labels[place] = label
        shown_as = about.original_variable_types.get(column) or ""
        coding = about.variable_value_labels.get(column) or catalogued.get(re.sub(r"[\d.]+$", "", shown_as))
        if coding:
            # Stata and SAS name their missing codes by letters.
            is_text = pa.types.is_string(grid.columns[place].type)
            grid.codings[place] = dict(
                sorted(one for one in coding.items() if isinstance(one[0], str) == is_text)
            )
        elif kind.startswith("SAS") and not SAS_PRINTING.fullmatch(shown_as):
            note = f"Its format, {shown_as}, may label its codes. For the labels, name their file as catalog."
            grid.notes.append((column, note))
    return grid


def _plain(values: Any) -> Any:
    array = pa.array(values, from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_large_string(array.type) else array


def read_rds(content: bytes, name: str) -> Grid:
    """Column by column, since rdata's own data frames lose labels and turn dates into numbers."""
    import rdata

    with damage_reported(name, "an rds file"), warnings.catch_warnings(action="ignore"):
        frame = rdata.parser.parse_data(content, extension=".rds").object
        converter = rdata.conversion.SimpleConverter(constructor_dict={}, default_encoding="utf-8")

        def attributes(of: Any) -> dict[str, Any]:
            return dict(converter.convert(of.attributes)) if of.attributes else {}

        about = attributes(frame)
        if "data.frame" not in list(about.get("class", [])):
            raise HeldoutError(f"{name} holds no data frame. In R: saveRDS(as.data.frame(x), file).")
        columns, described = [], [attributes(column) for column in frame.value]
        for column, own in zip(frame.value, described, strict=True):
            bare = dataclasses.replace(
                column, attributes=None, info=dataclasses.replace(column.info, object=False)
            )
            columns.append(_r_column(converter.convert(bare), own))
        rows = max((len(column) for column in columns if column is not None), default=0)
        limits.check_shape(name, rows, len(columns))
        grid = Grid.of_typed(
            name, list(map(str, about["names"])), [pa.nulls(rows) if one is None else one for one in columns]
        )
        for place, own in enumerate(described):
            if columns[place] is None:
                grid.faults[place] = "is a list, a matrix or of a class that is not known. Convert it in R."
            elif "levels" in own:
                grid.codings[place] = {str(level): str(level) for level in own["levels"] if level is not None}
            elif "labels" in own:
                pairs = zip(own["labels"].values.tolist(), own["labels"].coords["dim_0"].values, strict=True)
                grid.codings[place] = dict(
                    sorted((code, str(label)) for code, label in pairs if code == code)
                )
            if len(own.get("label", [])) == 1:
                grid.labels[place] = str(np.asarray(own["label"])[0])
    return grid


def _r_column(values: Any, attributes: dict[str, Any]) -> Any:
    classes = set(map(str, attributes.get("class", [])))
    is_matrix = len(attributes.get("dim", [])) > 1 and attributes["dim"][1] > 1
    if not isinstance(values, np.ndarray) or is_matrix or (classes and not classes & R_CLASSES):
        return None
    plain, gaps = np.ma.getdata(values), np.ma.getmaskarray(values)
    if plain.dtype.kind == "f":
        gaps = gaps | np.isnan(plain)
    gaps = gaps | np.isin(plain, np.asarray(attributes.get("na_values", [])))
    if "na_range" in attributes:
        gaps = gaps | ((plain >= attributes["na_range"][0]) & (plain <= attributes["na_range"][1]))
    if "factor" in classes:
        return _plain(attributes["levels"].tolist()).take(pa.array(plain - 1, mask=gaps))
    if classes & {"Date", "POSIXct"}:
        seconds = np.where(gaps, 0, plain) * (86_400.0 if "Date" in classes else 1.0)
        zone = None if "Date" in classes else "UTC"
        return pa.array(np.round(seconds * 1e6).astype(np.int64), mask=gaps).cast(pa.timestamp("us", zone))
    return pa.array(plain.astype(object) if plain.dtype.kind == "U" else plain, mask=gaps)
