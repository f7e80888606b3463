"""What a run does when a source is reachable, unreachable or wrong. The only server is on loopback."""

import hashlib
import re

import pytest

from heldout.config.settings import load_settings
from heldout.jobs.run import run_stage
from heldout.planning.state import State
from http_server import Reply, serve

pytestmark = pytest.mark.slow

REAL = b"x,y\n" + b"".join(b"%d,%d\n" % (x, 3 * x + x % 2) for x in range(20))
SHA256 = hashlib.sha256(REAL).hexdigest()
MODELS = {"m": {"formula": "y ~ x"}}
ONLINE = {"HELDOUT_OFFLINE": "0"}


@pytest.fixture
def server():
    with serve() as running:
        yield running


@pytest.fixture
def remote(study, server):
    """`real` is to be downloaded, and falls back to the simulated `spare`. The server has nothing yet."""
    study.write(
        name="real",
        source={"url": server.url("/real.csv"), "sha256": SHA256},
        models=MODELS,
        fallback="spare",
    )
    source, models = (
        {"reader": "lecture_weather", "stand_in": {"size": 200}},
        {"m": {"formula": "LUZ_wind_peak ~ 1"}},
    )
    return study.write(name="spare", source=source, models=models, default=False)


def index(study):
    return (study.folder / "results" / "index.html").read_text()


def test_a_stand_in_serves_under_its_own_name_until_the_source_answers(remote, server):
    remote.write(name="extra", source={"url": server.url("/extra.csv")}, models=MODELS, optional=True)
    first, second = remote.snakemake(**ONLINE), remote.snakemake(**ONLINE)
    assert (first.returncode, "Nothing to be done" in second.stdout) == (0, True), (
        first.stdout + second.stdout
    )
    for text in (first.stdout, second.stdout, index(remote)):
        assert f"{server.url('/extra.csv')}: HTTP 404" in text
        assert f"{server.url('/real.csv')}: HTTP 404" in text
        assert "-R probe" in text
    for done in (first, second):
        assert re.search(r"^extra +- +unavailable", done.stdout, re.MULTILINE)
        assert re.search(
            r"^spare +simulated, stand-in for real .* results/spare/report.html$", done.stdout, re.M
        )
        assert "put real.csv in data/raw/real/" in done.stdout
    assert f"{server.url('/real.csv')}: HTTP 404" in (remote.folder / "logs/real/probe.log").read_text()
    assert not (remote.folder / "results" / "real").exists()
    assert "a stand-in for real" in index(remote)
    assert "unavailable" in index(remote)

    server.add("/real.csv", Reply(REAL))
    done = remote.snakemake("-R", "probe", **ONLINE)
    assert (done.returncode, "stand-in" in done.stdout) == (0, False), done.stdout
    assert remote.results("real").audit["provenance"]["sources"][0]["origin"] == server.url("/real.csv")
    assert "real/report.html" in index(remote)
    assert "spare" not in index(remote)
    hits = server.hits.total()
    assert "Nothing to be done" in remote.snakemake(**ONLINE).stdout
    assert server.hits.total() == hits


@pytest.mark.parametrize("place", ["data/raw/real", "mirror/real"])
def test_a_file_put_at_hand_is_used_though_the_last_probe_failed(remote, place):
    assert remote.snakemake(".heldout/probes/real.txt").returncode == 0
    for folder in (place, "mirror"):
        (remote.folder / folder).mkdir(parents=True, exist_ok=True)
    (remote.folder / place / "real.csv").write_bytes(REAL)
    planned = remote.snakemake("-n", "--config", "mirror=mirror").stdout
    assert "results/real/report.html" in planned
    assert "spare" not in planned


@pytest.mark.parametrize(
    "arguments", [["results/real/report.html"], ["--config", "datasets=real"], ["--config", "fallback=false"]]
)
def test_a_dataset_that_is_asked_for_never_falls_back(remote, server, arguments):
    done = remote.snakemake(*arguments, **ONLINE)
    assert done.returncode == 1
    assert server.url("/real.csv") in done.stdout
    assert "data/raw/real/real.csv" in done.stdout
    assert "Traceback" not in done.stdout
    assert "shell:" not in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Put the file at")
    assert not (remote.folder / "results" / "spare").exists()


def test_a_named_target_downloads_an_unpinned_file_once(study, server):
    study.write(source={"url": server.add("/real.csv", Reply(REAL))}, models=MODELS)
    first, second = (study.snakemake("results/case/scores.csv", **ONLINE) for _ in range(2))
    assert (first.returncode, "Nothing to be done" in second.stdout, server.hits.total()) == (0, True, 1), (
        first.stdout
    )
    assert study.results().coefficients().estimate["x"] == pytest.approx(3, abs=0.05)


def test_a_wrong_checksum_is_an_error_and_the_other_datasets_still_finish(remote, server):
    server.add("/real.csv", Reply(REAL + b"1,1\n"))
    remote.write(
        name="other",
        source={
            "url": server.add(
                "/other.csv",
                Reply(REAL),
            ),
            "sha256": SHA256,
        },
        models=MODELS,
        optional=True,
    )
    done = remote.snakemake(**ONLINE)
    assert done.returncode == 1
    assert SHA256 in done.stdout
    assert hashlib.sha256(REAL + b"1,1\n").hexdigest() in done.stdout
    assert not (remote.folder / "results" / "spare").exists()
    assert "other/report.html" in index(remote), done.stdout
    assert SHA256 in index(remote)


def test_a_probe_made_offline_is_made_again_online(remote, server):
    server.add("/real.csv", Reply(REAL))
    for environment, hits in (({}, 0), (ONLINE, 1)):
        assert remote.snakemake(".heldout/probes/real.txt", **environment).returncode == 0
        assert server.hits.total() == hits


def test_offline_opens_no_connection(remote, server):
    server.add("/real.csv", Reply(REAL))
    assert remote.snakemake("results/real/report.html").returncode == 1
    assert server.hits.total() == 0


@pytest.mark.parametrize(
    ("reachable", "expected"),
    [
        ({"first", "second"}, {"first": "not built", "second": "not built"}),
        ({"first"}, {"first": "not built", "second": "unavailable"}),
        ({"second"}, {"second": "not built"}),
        (set(), {"spare": "not built"}),
    ],
)
def test_a_stand_in_is_built_only_when_nothing_in_its_chain_can_be_had(study, server, reachable, expected):
    for name, fallback in (("first", "second"), ("second", "spare")):
        url = server.add(f"/{name}.csv", Reply(REAL, status=200 if name in reachable else 404))
        study.write(name=name, source={"url": url}, models=MODELS, fallback=fallback)
    study.write({"x": [1, 2, 3], "y": [1, 3, 2]}, name="spare", models=MODELS, default=False)
    settings = load_settings({"offline": False})
    for name in ("first", "second"):
        assert run_stage(settings, "probe", name, "", None) == 0
    assert {entry.dataset: entry.status for entry in State(settings).listing()} == expected
    planned = study.snakemake("-n", **ONLINE).stdout
    assert set(re.findall(r"results/(\w+)/report.html", planned)) == {
        name for name, status in expected.items() if status != "unavailable"
    }
