"""A data frame that R saved with saveRDS()."""

import dataclasses
import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.errors import HeldoutError
from heldout.readers.raw import Coding
from heldout.readers.table import limits
from heldout.readers.table.formats.unpack import damage_reported
from heldout.readers.table.grid import Grid

CLASSES = {"factor", "Date", "POSIXct", "difftime", "haven_labelled", "labelled", "AsIs", "ts"}


def read_rds(content: bytes, name: str) -> Grid:
    """Read column by column, since rdata's own data frames lose labels and turn dates into numbers."""
    import rdata

    with damage_reported(name, "an rds file"), warnings.catch_warnings(action="ignore"):
        expanders = {**rdata.parser.DEFAULT_ALTREP_MAP, b"compact_intseq": _sequence}
        frame = rdata.parser.parse_data(content, extension=".rds", altrep_constructor_dict=expanders).object
        about = _attributes(frame)
        if "data.frame" not in _texts(about.get("class")):
            raise HeldoutError(f"{name} holds no data frame. In R: saveRDS(as.data.frame(x), file).")
        columns = [_column(vector) for vector in frame.value]
        rows = max((len(column) for column in columns if column is not None), default=0)
        limits.check_shape(name, rows, len(columns))
        arrays = [pa.nulls(rows) if column is None else column for column in columns]
        grid = Grid.of_typed(name, _texts(about.get("names")), arrays)
        for place, own in enumerate(map(_attributes, frame.value)):
            if columns[place] is None:
                grid.faults[place] = "is a list, a matrix or of a class that is not known. Convert it in R."
            elif "levels" in own:
                levels = {level: level for level in _texts(own["levels"]) if level is not None}
                is_ordered = "ordered" in _texts(own.get("class"))
                grid.codings[place] = Coding(levels, "ordered factor" if is_ordered else "factor")
            elif "labels" in own:
                labels = _texts(_attributes(own["labels"]).get("names"))
                codes = _values(own["labels"]).tolist()
                grid.codings[place] = Coding.of_codes(zip(codes, labels, strict=False))
            if "difftime" in _texts(own.get("class")):
                grid.units[place] = _texts(own["units"])[0]
                grid.notes.append(
                    (grid.names[place], f"Durations were read as numbers of {grid.units[place]}.")
                )
            if len(label := _texts(own.get("label"))) == 1 and label[0]:
                grid.labels[place] = str(label[0])
    return grid


def _sequence(state: Any) -> tuple[Any, Any]:
    """Expand R's compact form of a sequence. rdata's own expansion cuts a descending one short."""
    from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType

    info, values = DEFAULT_ALTREP_MAP[b"compact_realseq"](state)
    return dataclasses.replace(info, type=RObjectType.INT), np.rint(values).astype(np.int32)


def _attributes(of: Any) -> dict[str, Any]:
    """Return the attributes as R's objects, since converting them loses the names of strings."""
    found = {}
    link = of.attributes
    while link is not None and link.tag is not None:
        symbol = link.tag.referenced_object or link.tag
        found[symbol.value.value.decode()], link = link.value
    return found


def _values(of: Any) -> Any:
    from rdata.conversion import SimpleConverter

    bare = dataclasses.replace(of, attributes=None, info=dataclasses.replace(of.info, object=False))
    return SimpleConverter(constructor_dict={}, default_encoding="utf-8").convert(bare)


def _texts(of: Any) -> list[Any]:
    """Return the items of an attribute, which are mostly texts, or none if it is absent."""
    return [] if of is None else list(np.asarray(_values(of)).tolist())


def _column(of: Any) -> Any:
    """Return a vector of numbers, labels or times as an Arrow array, and None for anything else."""
    own = _attributes(of)
    classes = set(_texts(own.get("class")))
    shape = _texts(own.get("dim"))
    if of.info.type.name not in ("LGL", "INT", "REAL", "STR") or math.prod(shape[1:]) > 1:
        return None
    if classes and not classes & CLASSES:
        return None
    values = _values(of)
    plain = np.ma.getdata(values)
    gaps = np.ma.getmaskarray(values) | pd.isna(plain) | np.isin(plain, _texts(own.get("na_values")))
    if limit := _texts(own.get("na_range")):
        gaps |= (plain >= limit[0]) & (plain <= limit[1])
    if "factor" in classes:
        return pa.array(_texts(own["levels"]), pa.string()).take(pa.array(plain - 1, mask=gaps))
    if classes & {"Date", "POSIXct"}:
        gaps |= np.isinf(plain)  # What min() and max() give where there is no date.
        seconds = np.where(gaps, 0, plain) * (86_400.0 if "Date" in classes else 1.0)
        zone = None if "Date" in classes else "UTC"
        return pa.array(np.round(seconds * 1e6).astype(np.int64), mask=gaps).cast(pa.timestamp("us", zone))
    return pa.array(plain.astype(object) if plain.dtype.kind == "U" else plain, mask=gaps)
