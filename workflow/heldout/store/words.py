"""Word counts of a text column. Counting learns nothing, so it is done once for all models and folds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from heldout.blocks import map_blocks, row_blocks
from heldout.store.files import created, opened

# A word is a run of two or more letters, digits or underscores, in lower case.
_SEPARATORS = r"[^\p{L}\p{N}_]+"
WORDS_A_TEXT = 256


@dataclass(frozen=True)
class WordCounts:
    counts: sparse.csr_array
    vocabulary: pd.Index
    """Sorted, so that a tie between words never depends on the order of the rows."""

    def take(self, rows: NDArray[np.intp]) -> "WordCounts":
        return WordCounts(self.counts[rows], self.vocabulary)


def _occurrences(lists: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """Returns how often each distinct string (in columns) is in each list, and those strings."""
    encoded = pc.dictionary_encode(lists.flatten())
    columns, starts = (one.to_numpy().astype(np.int32) for one in (encoded.indices, lists.offsets))
    shape = (len(lists), len(encoded.dictionary))
    return sparse.csr_array((np.ones(len(columns), np.int32), columns, starts), shape), encoded.dictionary


def count_words(column: pd.Series) -> WordCounts:
    """Splitting at spaces is ten times faster than the pattern, which then sees each distinct piece once."""
    texts = pa.chunked_array(pa.array(column.astype("str").fillna(""), pa.large_string()))
    blocks = row_blocks(len(texts), WORDS_A_TEXT) or [slice(0, 0)]
    by_block = map_blocks(
        lambda rows: _occurrences(pc.ascii_split_whitespace(texts[rows].combine_chunks())), blocks
    )
    pieces_in_texts, pieces_of_blocks = zip(*by_block, strict=True)
    pieces = pc.dictionary_encode(pa.concat_arrays(pieces_of_blocks))
    places = np.split(pieces.indices.to_numpy(), np.cumsum(list(map(len, pieces_of_blocks)))[:-1])
    distinct = pc.utf8_lower(pieces.dictionary)
    words_in_piece, words = _occurrences(pc.split_pattern_regex(distinct, _SEPARATORS))
    order = pc.sort_indices(words).to_numpy().astype(np.intp)
    order = order[pc.utf8_length(words).to_numpy()[order] > 1]
    words_in_piece = words_in_piece[:, order]

    def of_block(index: int) -> sparse.csr_array:
        counts = pieces_in_texts[index] @ words_in_piece[places[index]]
        counts.sort_indices()
        return counts

    counts = sparse.vstack(list(map_blocks(of_block, range(len(blocks)))), format="csr")
    pa.default_memory_pool().release_unused()
    return WordCounts(counts, pd.Index(words.take(order), dtype="str"))


def save_words(path: Path, words: dict[str, WordCounts]) -> None:
    arrays: dict[str, Any] = {}
    for column, one in words.items():
        arrays |= {f"{part} {column}": getattr(one.counts, part) for part in ("data", "indices", "indptr")}
        arrays[f"vocabulary {column}"] = np.frombuffer(" ".join(one.vocabulary).encode(), np.uint8)
    with created(path) as file:
        np.savez(file, **arrays)


def load_words(path: Path, column: str) -> WordCounts:
    with opened(path) as file, np.load(file) as stored:
        vocabulary = pd.Index(stored[f"vocabulary {column}"].tobytes().decode().split(), dtype="str")
        data, indices, indptr = (stored[f"{part} {column}"] for part in ("data", "indices", "indptr"))
    return WordCounts(
        sparse.csr_array((data, indices, indptr), (len(indptr) - 1, len(vocabulary))), vocabulary
    )
