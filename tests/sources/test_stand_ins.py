from collections import Counter

import numpy as np
import pandas as pd
import pytest

from heldout.config.source import Source
from heldout.readers import read_source
from heldout.sources.locate import source_files
from sources.source_fixtures import SHARED, needs_shared


def generate(reader, name="demo", **settings):
    return source_files(name, Source(stand_in=settings, reader=reader), None, offline=True)


def table(reader, **settings):
    paths = [file.path for file in generate(reader, **settings)]
    return read_source(paths, Source(stand_in=settings, reader=reader), {}).frame


@pytest.mark.parametrize("reader", ["lecture_weather", "enron"])
def test_the_seed_alone_decides_the_bytes(reader, monkeypatch):
    first = generate(reader, size=100)
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert [file.sha256 for file in generate(reader, "again", size=100)] == [file.sha256 for file in first]
    assert generate(reader, size=100, seed=1)[0].sha256 != first[0].sha256
    assert all("simulated" in file.name and file.origin == "simulated" for file in first)


@needs_shared
def test_weather_has_the_real_header():
    real = (SHARED / "reference/lecture/weather_header.csv").read_text().strip()
    assert [file.path.read_text().split()[0] for file in generate("lecture_weather", size=100)] == [real] * 2


def test_fewer_hours_still_split_at_the_start_of_2018():
    frame = table("lecture_weather", size=1000)
    assert ((frame["clock"] >= "2018-01-01") == (frame["file"] == "test")).all()
    assert frame["file"].value_counts()[["train", "test"]].tolist() == pytest.approx([580, 385], abs=25)


def test_weather_follows_its_documented_process():
    frame = table("lecture_weather").set_index("clock")
    years = frame.groupby("file")["time"].agg(["min", "max"]) // 10**6
    assert years.to_numpy().tolist() == [[2015, 2017], [2018, 2019]]
    assert 0.95 < len(frame) / 43_824 < 0.98
    assert frame.filter(like="pressure").corr().min().min() > 0.9

    past = frame.shift(5, freq=pd.Timedelta(hours=1)).reindex(frame.index)
    luzern = past["LUZ_pressure"]
    log_mean = (
        np.log(12)
        - 0.025 * (luzern - 964)
        + 0.25 * (past["GVE_pressure"] - luzern - 5)
        + 0.06 * (past["LUG_pressure"] - past["BAS_pressure"] - 3)
        + 0.3 * np.cos(2 * np.pi * (frame.index.hour.to_numpy() - 14) / 24)
    )
    # A gamma of shape 4, over its mean, has mean 1 and variance 1/4.
    ratio = frame["LUZ_wind_peak"] / np.exp(log_mean)
    assert (ratio.mean(), ratio.var()) == pytest.approx((1, 0.25), abs=0.01)


def test_messages_have_the_real_quirks_and_a_few_per_cent_of_errors():
    frame = table("enron")
    assert (len(frame), frame["corpus"].nunique()) == (4000, 6)
    assert 250 < frame["text"].duplicated().sum() < 400
    assert 60 < frame["text"].str.contains("\xa3").sum() < 200

    messages = [(text.split(), label) for text, label, _ in frame.drop_duplicates("text").to_numpy()]
    counts = {"ham": Counter(), "spam": Counter()}
    for words, label in messages[::2]:
        counts[label].update(words)
    evidence = {
        word: np.log((counts["spam"][word] + 1) / (counts["ham"][word] + 1))
        for word in counts["ham"] + counts["spam"]
    }
    offset = np.log(counts["spam"].total() / counts["ham"].total())
    wrong = [
        (sum(evidence.get(word, offset) - offset for word in words) > 0) != (label == "spam")
        for words, label in messages[1::2]
    ]
    assert 0.01 < np.mean(wrong) < 0.08
