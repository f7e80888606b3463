"""Run settings: `--config`, then the environment, then config/config.yaml."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from heldout.config.base import Label, Section
from heldout.config.load import read_yaml
from heldout.config.messages import explain
from heldout.errors import HeldoutError

SETTINGS_FILE = Path("config/config.yaml")
FROM_ENVIRONMENT = ("mirror", "offline", "blockwise_above")


def _split_names(value: Any) -> Any:
    if isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    return value or ()


class Settings(Section):
    datasets: Annotated[tuple[Label, ...], BeforeValidator(_split_names)] = ()
    """Build only these, and never fall back."""
    mirror: Annotated[Path | None, BeforeValidator(lambda value: str(value) if value else None)] = None
    """A folder that is searched, as <mirror>/<source>/<file>, before the network."""
    offline: bool = False
    """Open no connection."""
    fallback: bool = True
    """Whether an unreachable dataset is replaced by its stand-in."""
    blockwise_above: Annotated[int, Field(ge=0)] = 5_000_000
    """The size of a design, in rows × columns, above which it is fitted block by block."""


def _own(content: Mapping[str, Any]) -> Mapping[str, Any]:
    """A workflow that uses this one as a module keeps these settings under `heldout:`."""
    section = content.get("heldout", content)
    return section if isinstance(section, Mapping) else {}


def load_settings(overrides: Mapping[str, Any]) -> Settings:
    has_content = SETTINGS_FILE.is_file() and any(
        line.partition(b"#")[0].strip() for line in SETTINGS_FILE.read_bytes().splitlines()
    )
    stored = read_yaml(SETTINGS_FILE) if has_content else {}
    environment = {
        key: value for key in FROM_ENVIRONMENT if (value := os.environ.get(f"HELDOUT_{key.upper()}"))
    }
    try:
        return Settings.model_validate({**_own(stored), **environment, **_own(overrides)})
    except ValidationError as error:
        raise HeldoutError(
            explain(error, Settings, f"the run settings (--config, {SETTINGS_FILE})")
        ) from None
