"""A finding's change to the dataset file, as the lines of YAML to write."""

import io
import re
from typing import Any

from ruamel.yaml import YAML

NO_WRAPPING = 1_000_000


def as_yaml(content: dict[str, Any], width: int = NO_WRAPPING, inline: bool = False) -> str:
    """Keeps the order of the keys. With `inline`, the innermost lists and maps are written in brackets."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None if inline else False
    yaml.width = width
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump(content, text)
    return text.getvalue()


def lines_to_write(patch: dict[str, Any]) -> str:
    # In a merge patch, null removes a key.
    return re.sub(r"(?m)^( *)(.+): null$", r"\1# Remove \2.", as_yaml(patch)).rstrip()
