"""`heldout schema`: the JSON Schema of a dataset file, for editors."""

import json

from heldout.config.dataset import Dataset


def schema_text() -> str:
    schema = Dataset.model_json_schema()
    # What a file leaves out, the one that it extends supplies.
    schema |= {"if": {"required": ["extends"]}, "else": {"required": schema.pop("required")}}
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(heading | schema | {"title": "A heldout dataset"}, indent=1, ensure_ascii=False) + "\n"
