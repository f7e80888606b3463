"""The shipped dataset files, on real data where it is at hand."""

import io
import re
import shutil

import pandas as pd
import pytest

from heldout.config.load import Catalogue
from heldout.errors import HeldoutError
from heldout.sources.checks import check
from http_server import Reply, serve
from studies import ROOT, SHARED, needs_shared

pytestmark = pytest.mark.slow

PUBLISHER = "https://data.geo.admin.ch"
MIRROR = {"mirror": SHARED / "mirror"}
STAMP = "%d.%m.%Y %H:%M"
STATIONS = ["luz", "ber", "bas", "gve", "gut", "lug", "puy", "chu"]


@pytest.fixture
def shipped(study):
    shutil.copytree(ROOT / "config/datasets", study.folder / "config/datasets")
    return study


def edit(study, name, old, new):
    file = study.folder / "config/datasets" / f"{name}.yaml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_no_dataset_file_is_invalid():
    assert Catalogue(ROOT / "config/datasets").invalid() == []


def test_no_description_on_a_page_restates_what_an_edit_could_change():
    for dataset in Catalogue(ROOT / "config/datasets").valid():
        spec = dataset.spec
        assert not any(model.description for model in spec.models.values()), dataset.name
        settings = r"\b(models?|regressions?|polynomials?|training|test rows|later)\b"
        assert not re.search(settings, spec.description), dataset.name


def test_every_dataset_with_a_measured_column_checks_its_units():
    catalogue = Catalogue(ROOT / "config/datasets")
    assert {one.name for one in catalogue.valid() if not one.spec.assume} == {"enron", "enron_simulated"}


def test_the_read_mes_wrong_temperatures_are_caught(shipped):
    assert shipped.run("bikes_sample").findings("assumption") == []
    edit(shipped, "bikes", "47 * temp - 8", "41 * temp")
    assert "effect of a degree is wrong" in shipped.run("bikes_sample").findings("assumption")[0]


@needs_shared
def test_the_enron_pin_that_matches_the_mirror_is_that_of_its_members():
    file = Catalogue(ROOT / "config/datasets")["enron"].spec.source.remote_files[0]
    pin = check(SHARED / "mirror/enron" / file.name, file).pin
    assert (pin.key, pin.value) == ("members_sha256", file.members_sha256)


@needs_shared
def test_official_weather_from_a_mirror_names_its_address_and_pin(shipped):
    results = shipped.run("weather_official", **MIRROR)
    assert results.score("rmse", "all").value == pytest.approx(7.7, abs=0.05)
    assert results.findings("assumption") == []
    for source in results.audit["provenance"]["sources"]:
        assert source["url"].startswith("https://") and source["url"].endswith(source["name"])
        assert (source["origin"], source["pin"]) == ("mirror", {"key": "sha256", "value": source["sha256"]})


def serve_weather(server, last_hour, hours):
    """Real hours under other names and dates, cut into the publisher's two parts at the New Year."""
    clock = pd.date_range(end=last_hour, periods=hours, freq="h")
    this_year = (pd.Timestamp(last_hour) + pd.Timedelta(hours=1)).year
    files = sorted(
        SHARED.glob("reference/meteoswiss*/*_recent.csv"), key=lambda file: "_int_" not in file.name
    )
    for place, station in enumerate(STATIONS):
        real = pd.read_csv(files[place % len(files)], sep=";", dtype=str, encoding="cp1252")
        rows = real.iloc[500 * place :][:hours]
        rows = rows.assign(station_abbr=station.upper(), reference_timestamp=clock.strftime(STAMP))
        for part, chosen in (
            ("historical_2020-2029", clock.year < this_year),
            ("recent", clock.year == this_year),
        ):
            content = io.BytesIO()
            rows[chosen].to_csv(content, sep=";", index=False, lineterminator="\r\n", encoding="cp1252")
            path = f"/ch.meteoschweiz.ogd-smn/{station}/ogd-smn_{station}_h_{part}.csv"
            server.add(path, Reply(content.getvalue()))


@needs_shared
@pytest.mark.parametrize(
    "last_hour", ["2027-01-09 23:00", "2028-12-31 23:00"], ids=["10 January", "1 January"]
)
def test_live_weather_across_a_new_year(shipped, last_hour):
    with serve() as server:
        serve_weather(server, last_hour, 2000)
        edit(shipped, "weather_live", PUBLISHER, server.url(""))
        results = shipped.run("weather_live", until="report", offline=False)
    assert list(server.hits.values()) == [1] * 16
    clean = results.clean
    training, test = (clean.clock[clean.split == split] for split in ("train", "test"))
    assert len(test) == pytest.approx(0.2 * len(clean), abs=2)
    assert training.max() + pd.Timedelta(hours=5) < test.min()
    assert test.max() == pd.Timestamp(last_hour) - pd.Timedelta(hours=5)
    assert {"12-31 12", "12-30 12"} <= set(test.dt.strftime("%m-%d %H"))
    forecast = results.table("predictions/forecast.csv", ["time"]).query("model == 'all_gamma'")
    assert pd.to_datetime(forecast.time).tolist() == list(pd.date_range(end=last_hour, periods=5, freq="h"))
    assert (forecast.predicted > 0).all()
    assert "latest 20% of the times" in results.page


# As the first release had it, less the felt temperature, and with a column of the variant's own.
OWN_DERIVE = {"year": "2011 + yr", "temp": "47 * temp - 8", "sky": "weather", "hot": "temp > 30"}


def test_a_variant_of_the_first_releases_bikes_still_runs(shipped):
    keys = {"extends": "bikes_sample", "derive": OWN_DERIVE, "columns": {"season": {"type": "category"}}}
    results = shipped.write(**keys, models={"m": {"formula": "count ~ hour + hot + day"}}).run()
    assert list(results.coefficients().index[1:4]) == ["hour", "hot", "day[Friday]"]
    assert "sky_before" not in results.clean
    assert 'no column "feeltemp"' in results.findings("assumption", ["note"])[0]


def test_a_variant_gets_what_the_models_that_it_inherits_need(shipped):
    shipped.write(extends="bikes", derive=OWN_DERIVE | {"day": "weekday"}, columns={})
    spec = Catalogue()["case"].spec
    assert list(spec.derive) == ["clock", "hour", "sky_before", *OWN_DERIVE, "day"]
    assert list(spec.columns) == ["sky_before"]


def test_an_inherited_claim_on_a_column_that_a_variant_lacks_is_not_checked(study):
    claim = {"what": "Most", "of": {"column": "z", "quantity": "max", "split": "train"}, "published": 8}
    keys = {"claims": [claim | {"tolerance": 0, "citation": "-"}], "models": {"m": {"formula": "y ~ x"}}}
    study.write(
        {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}, "parent", derive={"z": "2 * x"}, split={"by": "none"}, **keys
    )
    assert study.write(extends="parent", derive={}).run().audit["claims"][0]["status"] == "not checked"


def test_only_what_a_file_has_can_be_always_inherited(shipped):
    edit(shipped, "bikes", "[clock, hour,", "[clock, hours,")
    with pytest.raises(HeldoutError, match='always_inherited: there is no "hours" under derive'):
        Catalogue()["bikes"]
