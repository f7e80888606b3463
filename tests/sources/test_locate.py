import gzip
from pathlib import Path

import numpy as np
import pytest

from heldout.config.source import Source
from heldout.errors import HeldoutError
from heldout.paths import SAMPLES
from heldout.readers import read_source
from heldout.sources.locate import local_paths, source_files
from heldout.sources.store import SourceFile
from heldout.store.clean import Pin
from http_server import Reply
from sources.source_fixtures import BODY, BODY_SHA256, OTHER_SHA256, SHARED, needs_shared, put


def files_of(**keys):
    return source_files("demo", Source(**keys), None, offline=False)


@pytest.mark.parametrize("sha256", [BODY_SHA256, None])
def test_a_local_file(sha256):
    path = put("data/a.csv", BODY)
    expected = SourceFile(
        "a.csv", path, BODY_SHA256, "local file", sha256 and Pin(key="sha256", value=sha256)
    )
    assert files_of(path="data/a.csv", sha256=sha256) == [expected]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "data"}, "data is a folder"),
        ({"path": "data/claim.csv"}, 'no file data/claim.csv.*mean "claims.csv"'),
        ({"path": "nowhere/a.csv"}, "no file nowhere/a.csv"),
        ({"path": "data/claims.csv", "sha256": OTHER_SHA256}, f"{OTHER_SHA256}, found {BODY_SHA256}"),
        ({"sample": "mnst"}, 'mean "mnist"'),
    ],
)
def test_errors(keys, message):
    put("data/claims.csv", BODY)
    with pytest.raises(HeldoutError, match=message):
        files_of(**keys)


def test_a_url(server):
    assert files_of(url=server.add("/x/a.csv", Reply(BODY)))[0].path == Path("data/raw/demo/a.csv")


def test_local_paths(server):
    assert local_paths(Source(path="absent.csv")) == [Path("absent.csv")]
    assert local_paths(Source(sample="bikes_2011.csv.gz")) == [SAMPLES / "bikes_2011.csv.gz"]
    assert local_paths(Source(url=server.url("/a.csv"))) == []


def test_the_table_reader_stacks_the_files_of_a_download(tmp_path, server):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for value, file in enumerate(files):
        file.write_text(f"x,y\n{value},5\n")
    assert read_source(files, Source(url=server.url("/a.csv")), {}).frame.x.tolist() == [0, 1]


def test_other_readers_refuse_format_keys_that_they_would_ignore():
    with pytest.raises(HeldoutError, match="does not take missing"):
        read_source([Path("a.csv")], Source(path="a.csv", reader="meteoswiss", missing=("-999",)), {})


def test_the_samples_are_small():
    assert 0 < sum(path.stat().st_size for path in SAMPLES.rglob("*")) < 2_000_000


@needs_shared
def test_the_bike_sample_is_the_real_file_up_to_the_end_of_2011():
    real = (SHARED / "mirror/bikes/hour.csv").read_bytes().splitlines(keepends=True)
    (sample,) = files_of(sample="bikes_2011.csv.gz")
    assert gzip.decompress(sample.path.read_bytes()) == b"".join(
        line for line in real if b",2012-" not in line
    )


def test_the_digit_sample_is_stratified_shuffled_and_disjoint():
    files = files_of(sample="mnist")
    assert {file.origin for file in files} == {"bundled sample"}
    frame = read_source([file.path for file in files], Source(sample="mnist", reader="mnist"), {}).frame
    assert frame.groupby(["split", "digit"]).size().tolist() == [400] * 10 + [100] * 10
    assert frame["digit"].head(100).nunique() == 10
    pixels = np.ascontiguousarray(frame.filter(like="pixel"))
    assert len({image.tobytes() for image in pixels}) == 5000
    # Labels still go with their images: a 1 takes the least ink, and a 0 the most.
    ink = frame[["digit"]].assign(ink=pixels.sum(axis=1)).groupby("digit")["ink"].mean()
    assert (ink.idxmin(), ink.idxmax()) == ("1", "0")
