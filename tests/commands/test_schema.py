import json

import pytest
from jsonschema import Draft202012Validator

from heldout.config.load import read_yaml
from studies import ROOT

PUBLISHED = json.loads((ROOT / "config/dataset.schema.json").read_text(encoding="utf-8"))
VALIDATOR = Draft202012Validator(PUBLISHED)
LEAST = {"source": {"path": "a.csv"}, "models": {"m": {"formula": "y ~ x"}}}


def test_the_published_schema_is_in_step(heldout):
    Draft202012Validator.check_schema(PUBLISHED)
    assert json.loads(heldout("schema").text) == PUBLISHED, "run: heldout schema > config/dataset.schema.json"


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/datasets/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_datasets_meet_it(path):
    # An editor sees dates and keys as text.
    content = json.loads(json.dumps(read_yaml(path), default=str))
    assert [error.message for error in VALIDATOR.iter_errors(content)] == []


@pytest.mark.parametrize(
    ("content", "is_valid"),
    [
        (LEAST, True),
        ({"extends": "bikes"}, True),
        ({"source": LEAST["source"]}, False),
        (LEAST | {"modles": {}}, False),
        (LEAST | {"models": {"m": {"formula": "y ~ x", "family": "poison"}}}, False),
        (LEAST | {"models": {"m": {"formula": "y ~ x", "ridge": "cv"}}, "predict": "new.csv"}, True),
    ],
)
def test_what_it_accepts(content, is_valid):
    assert VALIDATOR.is_valid(content) == is_valid
