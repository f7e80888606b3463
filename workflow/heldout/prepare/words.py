"""Word counts of a text column. Counting learns nothing, so it is done once for all models and folds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from heldout.files import atomic

# A word is a run of two or more letters, digits or underscores, in lower case.
WORD_PATTERN = r"\w\w+"
_SEPARATORS = r"[^\p{L}\p{N}_]+"


@dataclass(frozen=True)
class WordCounts:
    counts: sparse.csr_array
    vocabulary: pd.Index
    """Sorted, so that a tie between words never depends on the order of the rows."""

    def take(self, rows: NDArray[np.intp]) -> "WordCounts":
        return WordCounts(self.counts[rows], self.vocabulary)


def _split(texts: pa.Array) -> tuple[pa.DictionaryArray, NDArray[np.int64]]:
    """Every word of the texts, and the text that it is from."""
    # Splitting at spaces is ten times faster than the pattern, which then sees each distinct piece once.
    pieces = pc.ascii_split_whitespace(texts)
    distinct = pc.dictionary_encode(pc.list_flatten(pieces))
    words_of_piece = pc.split_pattern_regex(pc.utf8_lower(distinct.dictionary), _SEPARATORS)
    words = words_of_piece.take(distinct.indices)
    owners = pc.list_parent_indices(pieces).take(pc.list_parent_indices(words))
    flat = pc.list_flatten(words)
    is_word = pc.greater(pc.utf8_length(flat), 1)
    return pc.dictionary_encode(flat.filter(is_word)), owners.filter(is_word).to_numpy()


def count_words(column: pd.Series) -> WordCounts:
    texts = pa.chunked_array(pa.array(column.astype("str").fillna(""), pa.large_string())).combine_chunks()
    words, owners = _split(texts)
    order = pc.sort_indices(words.dictionary).to_numpy().astype(np.intp)
    rank = np.argsort(order).astype(np.int32)
    entries = (np.ones(len(owners), np.int32), (owners.astype(np.int32), rank[words.indices.to_numpy()]))
    counts = sparse.coo_array(entries, shape=(len(texts), len(order))).tocsr()
    return WordCounts(counts, pd.Index(words.dictionary.take(order), dtype="str"))


def save_words(path: Path, words: dict[str, WordCounts]) -> None:
    arrays = {}
    for column, one in words.items():
        arrays |= {f"{part} {column}": getattr(one.counts, part) for part in ("data", "indices", "indptr")}
        arrays[f"vocabulary {column}"] = np.frombuffer(" ".join(one.vocabulary).encode(), np.uint8)
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load_words(path: Path, column: str) -> WordCounts:
    with np.load(path) as stored:
        vocabulary = pd.Index(stored[f"vocabulary {column}"].tobytes().decode().split(), dtype="str")
        data, indices, indptr = (stored[f"{part} {column}"] for part in ("data", "indices", "indptr"))
    return WordCounts(
        sparse.csr_array((data, indices, indptr), (len(indptr) - 1, len(vocabulary))), vocabulary
    )
