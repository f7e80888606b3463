"""rows.csv leads from each row back to its place in the source, whatever the reader."""

import gzip
from pathlib import Path

import pandas as pd

from heldout.paths import SAMPLES
from heldout.readers.lecture_weather import MEASUREMENTS
from readers.test_meteoswiss import HEADER
from sources.source_fixtures import put, tarred


def places(study, source, formula, **model):
    study.write(source=source, split={"by": "none"}, models={"m": {"formula": formula, **model}})
    rows = pd.read_csv(study.run(until="prepare").folder / "rows.csv")
    return list(zip(rows["file"], rows["line"], strict=True))


def test_a_message_is_named_and_its_text_is_not_given(study):
    put(study.folder / "b.tar.gz", tarred({"one/spam/7.txt": b"secret", "one/ham/caf\udce9.txt": b"secret"}))
    put(study.folder / "a.tar.gz", tarred({"two/ham/1.txt": b"secret"}))
    assert places(study, {"reader": "enron", "path": "*.tar.gz"}, "label ~ 1", family="binomial") == [
        ("b.tar.gz/one/ham/caf\\udce9.txt", 1),
        ("b.tar.gz/one/spam/7.txt", 1),
        ("a.tar.gz/two/ham/1.txt", 1),
    ]
    assert "secret" not in Path("results/case/rows.csv").read_text()


def test_a_digit_has_its_number_in_its_own_file_and_no_path_of_this_machine(study):
    found = places(study, {"reader": "mnist", "sample": "mnist"}, "pixel400 ~ pixel401")
    expected = []
    for name in ("train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz"):
        count = int.from_bytes(gzip.decompress((SAMPLES / "mnist" / name).read_bytes())[4:8])
        expected += [(f"mnist/{name}", number) for number in range(1, count + 1)]
    assert found == expected


def test_the_lectures_hours_keep_their_lines_past_an_empty_one(study):
    header = ",".join(["time", *MEASUREMENTS])
    Path("a.csv").write_text(f"{header}\n2015010100{',1' * 56}\n\n2015010101{',2' * 56}\n")
    Path("b.csv").write_text(f"{header}\n2018010100{',3' * 56}\n")
    source = {"reader": "lecture_weather", "path": ["a.csv", "b.csv"]}
    assert places(study, source, "LUZ_wind_peak ~ 1") == [("a.csv", 2), ("a.csv", 4), ("b.csv", 2)]


def test_an_hour_has_the_line_of_its_first_station_and_a_repeat_its_own(study):
    files = {"luz_recent.csv": [3, 2], "luz_historical.csv": [2], "bas_recent.csv": [1, 2, 3]}
    for name, hours in files.items():
        rows = [f"{name[:3].upper()};02.01.2025 {hour:02}:00;{hour};2;3;4;5;6;7" for hour in hours]
        Path(name).write_text("\n".join([HEADER, *rows]))
    assert places(study, {"reader": "meteoswiss", "path": list(files)}, "BAS_wind_peak ~ 1") == [
        ("bas_recent.csv", 2),
        ("luz_historical.csv", 2),
        ("luz_recent.csv", 2),
        ("luz_recent.csv", 3),
    ]


def test_a_format_without_lines_numbers_its_records(study):
    pd.DataFrame({"y": [5, 7, 6]}).to_parquet("t.parquet")
    study.write(source={"path": "t.parquet"}, split={"by": "none"}, models={"m": {"formula": "y ~ 1"}})
    assert pd.read_csv(study.run(until="prepare").folder / "rows.csv")["line"].tolist() == [1, 2, 3]
