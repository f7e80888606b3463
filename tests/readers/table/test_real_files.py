"""Published files read with no settings, and agree with pandas when it is told how they were saved."""

from pathlib import Path

import pandas as pd
import pytest

from heldout.config.source import TableFormat
from heldout.readers.table import read_table

SHARED = Path(__file__).resolve().parents[4] / "shared"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the reference data in ../shared")
FILES = {
    "mirror/bikes/hour.csv": {"parse_dates": ["dteday"]},
    "mirror/houses/AmesHousing.txt": {"sep": "\t", "dtype": {"PID": str, "MS SubClass": str}},
    "reference/meteoswiss/ogd-smn_int_h_recent.csv": {
        "sep": ";",
        "parse_dates": ["reference_timestamp"],
        "date_format": "%d.%m.%Y %H:%M",
    },
    **{f"reference/nist/{name}.csv": {} for name in ("filip", "longley", "norris", "pontius", "wampler1")},
}


@pytest.mark.parametrize("name", FILES)
def test_agrees_with_pandas(name):
    expected = pd.read_csv(SHARED / name, keep_default_na=False, na_values=[""], **FILES[name])
    for column in expected.select_dtypes("str"):
        expected[column] = expected[column].str.strip()
    table = read_table(SHARED / name, TableFormat(), {})
    found = table.frame.astype(dict.fromkeys(table.frame.select_dtypes("category"), "str"))
    assert table.faults == {}
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)
