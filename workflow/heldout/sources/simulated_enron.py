"""A stand-in for the Enron-Spam archives. docs/data-sources.md describes the process."""

import gzip
import io
import itertools
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.store.files import atomic

MESSAGES = 4_000
VOCABULARY = 3_000
# As in the real corpus, three archives are mostly ham and three mostly spam.
SPAM_SHARES = (0.27, 0.27, 0.27, 0.75, 0.75, 0.75)
COPY_SHARE = 0.08
NOT_UTF8_SHARE = 0.03
MEDIAN_WORDS = 60
# A word's log rate in spam less its log rate in ham: for the listed words, and the spread for made-up ones.
TELLING_LOG_RATIO = 1.3
MADE_UP_LOG_RATIO = 0.5

NEUTRAL_WORDS = "the to and of a in you for is this on that with be your we it are have from"
HAM_WORDS = "meeting attached thanks schedule report contract review gas project draft monday agenda"
SPAM_WORDS = "free money click offer online price winner cheap remove discount software bonus"


def write_messages(folder: Path, seed: int, size: int | None) -> list[Path]:
    rng = np.random.default_rng(seed)
    words, rates = _word_rates(rng)
    batches = np.array_split(np.arange(size or MESSAGES), len(SPAM_SHARES))
    paths = []
    for number, (batch, spam_share) in enumerate(zip(batches, SPAM_SHARES, strict=True), start=1):
        spam = round(len(batch) * spam_share)
        members = {}
        for label, count in (("ham", len(batch) - spam), ("spam", spam)):
            for index, message in enumerate(_messages(rng, words, rates[label], count), start=1):
                members[f"enron{number}/{label}/{index:06}.simulated.{label}.txt"] = message
        paths.append(folder / f"enron{number}_simulated.tar.gz")
        _write_archive(paths[-1], members)
    return paths


def _word_rates(rng: np.random.Generator) -> tuple[NDArray[np.str_], dict[str, NDArray[np.float64]]]:
    words, log_ratio = _vocabulary(rng)
    zipf = 1 / (np.arange(VOCABULARY) + 2.7)
    return words, {"ham": zipf * np.exp(-log_ratio / 2), "spam": zipf * np.exp(log_ratio / 2)}


def least_error_rate(seed: int, counts: Any, vocabulary: Iterable[str]) -> float:
    """Expected of Bayes' rule with the true rates, on messages with these counts of these words."""
    words, rates = _word_rates(np.random.default_rng(seed))
    ham, spam = (np.log(rates[label] / rates[label].sum()) for label in ("ham", "spam"))
    evidence = dict(zip(words.tolist(), spam - ham, strict=True))
    share = np.mean(SPAM_SHARES)
    log_odds = np.log(share / (1 - share)) + counts @ np.array(
        [evidence.get(word, 0.0) for word in vocabulary]
    )
    return float(np.exp(-np.logaddexp(0, np.abs(log_odds))).mean())


def _vocabulary(rng: np.random.Generator) -> tuple[NDArray[np.str_], NDArray[np.float64]]:
    """The words from most to least frequent, and each one's log ratio."""
    syllables = [consonant + vowel for consonant in "bdgklmnprstvz" for vowel in "aeiou"]
    # The closing q keeps a made-up word from spelling a real one.
    made_up = rng.permutation([f"{a}{b}q" for a, b in itertools.product(syllables, repeat=2)]).tolist()
    entries = [(word, rng.normal(0, MADE_UP_LOG_RATIO)) for word in made_up[:VOCABULARY]]
    first = len(NEUTRAL_WORDS.split())
    entries[:first] = [(word, 0.0) for word in NEUTRAL_WORDS.split()]
    for pair, (ham, spam) in enumerate(zip(HAM_WORDS.split(), SPAM_WORDS.split(), strict=True)):
        entries[first + 4 * pair] = (ham, -TELLING_LOG_RATIO)
        entries[first + 4 * pair + 1] = (spam, TELLING_LOG_RATIO)
    return np.array([word for word, _ in entries]), np.array([ratio for _, ratio in entries])


def _messages(
    rng: np.random.Generator, words: NDArray[np.str_], rates: NDArray[np.float64], count: int
) -> list[bytes]:
    lengths = 5 + rng.lognormal(np.log(MEDIAN_WORDS), 0.7, count).astype(int)
    drawn = rng.choice(len(words), lengths.sum(), p=rates / rates.sum())
    messages: list[bytes] = []
    for indices in np.split(drawn, np.cumsum(lengths)[:-1]):
        if messages and rng.random() < COPY_SHARE:
            messages.append(messages[rng.integers(len(messages))])
            continue
        chosen = words[indices].tolist()
        ending = " £" if rng.random() < NOT_UTF8_SHARE else ""
        text = f"Subject: {' '.join(chosen[:4])}\r\n{' '.join(chosen[4:])}{ending} ."
        messages.append(text.encode("latin-1"))
    return messages


def _write_archive(path: Path, members: dict[str, bytes]) -> None:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, body in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(body)
            archive.addfile(info, io.BytesIO(body))
    # Stored, not deflated: builds of zlib compress differently, and the file's hash is reported.
    with (
        atomic(path) as partial,
        partial.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=0, fileobj=file, mtime=0) as packed,
    ):
        packed.write(content.getvalue())
