import gzip

import pytest

from heldout.errors import HeldoutError
from heldout.readers.mnist import read_mnist
from sources.source_fixtures import SHARED, needs_shared, put

ONE_IMAGE = bytes.fromhex("00000803 00000001 0000001c 0000001c")
ONE_LABEL = bytes.fromhex("00000801 00000001")
FILES = {
    "t10k-labels": ONE_LABEL + b"\x03",
    "train-images": gzip.compress(ONE_IMAGE + bytes(29) + b"\xff" + bytes(754)),
    "t10k-images": ONE_IMAGE + bytes(783) + b"\x09",
    "train-labels": ONE_LABEL + b"\x07",
}


def read(folder, files):
    return read_mnist([put(folder / name, content) for name, content in files.items()]).frame


@needs_shared
def test_the_real_files():
    frame = read_mnist(sorted((SHARED / "mirror/mnist").iterdir())).frame
    assert frame["split"].value_counts().to_dict() == {"train": 60_000, "test": 10_000}
    assert "".join(frame["digit"][:5]) + "".join(frame["digit"][60_000:60_005]) == "50419" + "72104"
    assert (frame.iloc[:60_000, 1:-1].max() == 0).sum() == 67


def test_files_are_told_apart_by_name(tmp_path):
    frame = read(tmp_path, FILES)
    assert list(frame) == ["digit", *(f"pixel{index}" for index in range(784)), "split"]
    rows = frame[["digit", "pixel29", "pixel783", "split"]].to_numpy().tolist()
    assert rows == [["7", 255, 0, "train"], ["3", 0, 9, "test"]]
    assert (frame["pixel0"].dtype, list(frame["digit"].cat.categories)) == ("uint8", list("0123456789"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train-images", FILES["train-images"][:-5], "damaged"),
        ("t10k-images", FILES["t10k-images"][:-1], "promises 784 bytes"),
        ("t10k-images", FILES["t10k-labels"], "not an IDX file of images"),
        ("t10k-images", bytes.fromhex("00000803 00000001 00000001 00000001 00"), "1 × 1 pixels"),
        ("t10k-labels", ONE_LABEL + b"\x0a", "label 10"),
        ("t10k-labels", bytes.fromhex("00000801 00000002 0101"), "2 labels"),
    ],
)
def test_a_corrupt_file_is_named(tmp_path, name, content, message):
    with pytest.raises(HeldoutError, match=f"{name}.*{message}"):
        read(tmp_path, FILES | {name: content})


def test_a_misnamed_file(tmp_path):
    with pytest.raises(HeldoutError, match="exactly one file named t10k-images"):
        read(tmp_path, {name.replace("t10k", "test"): content for name, content in FILES.items()})
