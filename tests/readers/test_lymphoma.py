import numpy as np
import pytest
import rdata

from heldout.errors import HeldoutError
from heldout.readers.lymphoma import read_lymphoma
from sources.source_fixtures import SHARED, needs_shared, put


def read(folder, x, y):
    rdata.write_rda(folder / "made.RData", {"lymphoma": {"x": x, "y": np.array(y)}})
    return read_lymphoma([folder / "made.RData"]).frame


@needs_shared
def test_the_real_file():
    frame = read_lymphoma([SHARED / "mirror/lymphoma/lymphoma.RData"]).frame
    assert frame.shape == (62, 4027)
    assert frame["diagnosis"].tolist() == ["DLBCL"] * 42 + ["FL"] * 9 + ["CLL"] * 11


def test_rows_are_patients_and_genes_count_from_one(tmp_path):
    frame = read(tmp_path, np.arange(2 * 4026.0).reshape(2, 4026), [2, 0])
    rows = frame[["diagnosis", "gene1", "gene4026"]].to_numpy().tolist()
    assert rows == [["CLL", 0, 4025], ["DLBCL", 4026, 8051]]


@pytest.mark.parametrize(("genes", "y", "message"), [(3, [0, 1], "4,026 genes"), (4026, [0, 3], "only 0, 1")])
def test_other_data_is_refused(tmp_path, genes, y, message):
    with pytest.raises(HeldoutError, match=f"made.RData.*{message}"):
        read(tmp_path, np.zeros((2, genes)), y)


@pytest.mark.parametrize("content", [b"", b"<html>", b"\x1f\x8b\x08", b"RDX2\nX\n\0\0"])
def test_a_corrupt_file_is_named(tmp_path, content):
    with pytest.raises(HeldoutError, match=r"bad\.RData: "):
        read_lymphoma([put(tmp_path / "bad.RData", content)])
