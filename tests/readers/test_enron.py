import pytest

from heldout.errors import HeldoutError
from heldout.readers.enron import read_enron
from sources.source_fixtures import SHARED, needs_shared, put, tarred

ARCHIVE = tarred({"enron1/ham/1.txt": b"hello"})


@needs_shared
def test_the_real_archives():
    frame = read_enron(sorted((SHARED / "mirror/enron").glob("*.tar.gz"))).frame
    assert frame["label"].value_counts().to_dict() == {"ham": 16_545, "spam": 17_171}
    assert frame["text"].duplicated().sum() == 3_222
    assert frame["text"].str.contains("\0", regex=False).sum() == 44
    assert list(frame["corpus"].cat.categories) == [f"enron{number}" for number in range(1, 7)]


def test_only_messages_are_read_in_order_of_name(tmp_path):
    members = {
        "./enron1/spam/1.txt": b"buy",
        "enron1/Summary.txt": b"not a message",
        "enron1/ham/._2.txt": b"not a message",
        "enron1/ham/2.txt": b"hello",
    }
    frame = read_enron([put(tmp_path / "a.tar.gz", tarred(members))]).frame
    assert frame.to_dict("list") == {
        "text": ["hello", "buy"],
        "label": ["ham", "spam"],
        "corpus": ["enron1"] * 2,
    }
    assert frame.dtypes.astype(str).tolist() == ["str", "category", "category"]


def test_texts_are_equal_only_when_the_bytes_are(tmp_path):
    bodies = [b"\xe9", b"\xc3\xa9", b"\x81", b"\x8d", b"a\0b", b"a\0c", b"a\r\n", b"a\n", b"", b"\xe9"]
    archive = tarred({f"enron1/ham/{index}.txt": body for index, body in enumerate(bodies)})
    frame = read_enron([put(tmp_path / "a.tar.gz", archive)]).frame
    assert frame["text"].duplicated().tolist() == [False] * 9 + [True]


@pytest.mark.parametrize("content", [b"", b"<html>", ARCHIVE[:-10], ARCHIVE, tarred({"readme.txt": b"x"})])
def test_a_corrupt_or_repeated_archive_is_named(tmp_path, content):
    with pytest.raises(HeldoutError, match=r"bad\.tar\.gz: "):
        read_enron([put(tmp_path / "good.tar.gz", ARCHIVE), put(tmp_path / "bad.tar.gz", content)])
