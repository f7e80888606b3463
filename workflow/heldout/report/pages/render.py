"""Rendering pages. Everything that is put into a template is escaped."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from heldout import __version__, paths
from heldout.display import formats
from heldout.display.changes import lines_to_write
from heldout.language.english import counted, first_sentence

TEMPLATES = paths.PACKAGE / "report" / "pages" / "templates"


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    body: Markup


@cache
def environment() -> Environment:
    """Finds the templates of report/ by file name, and any other by its path in the package."""
    loader = FileSystemLoader([TEMPLATES, paths.PACKAGE])
    found = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    filters = (formats.number, formats.exact, formats.score, formats.metric_in_sentence, first_sentence)
    found.filters |= {function.__name__: function for function in filters}
    found.filters |= {"count": "{:,}".format, "plural": counted, "lines_to_write": lines_to_write}
    found.globals["version"] = __version__
    found.globals["split_names"] = formats.SPLIT_NAMES
    found.globals["parts"] = found.get_template("parts.html").module
    return found


def compile_templates() -> None:
    for path in TEMPLATES.glob("*.html"):
        environment().get_template(path.name)


def render(template: str, **values: Any) -> Markup:
    return Markup(environment().get_template(template).render(**values))
