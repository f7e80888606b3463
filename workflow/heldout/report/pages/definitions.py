"""Explaining each statistical term where a reader of a page first meets it."""

import html
import re

from markupsafe import Markup

from heldout.display.glossary import Term, terms_in

# Definitions go before these tags, which end a passage. A user's text is escaped, and so holds none.
PASSAGE_END = re.compile(r"(?=<h2 id=|<h4|</?details|<article|</?section|</main>)")
NOT_PROSE = re.compile(r'(?s)<(style|script|nav|pre|code)\b.*?</\1>|<p class="files">.*?</p>|<[^>]*>')
DEFINITION = Markup("<li><dfn>{0.name}</dfn>: {0.meaning}</li>")


def with_definitions(page: str) -> str:
    """What is explained inside a folded part is explained again outside it, since it may never be opened."""
    explained: list[set[Term]] = [set()]
    passages = []
    for passage in PASSAGE_END.split(page):
        if passage.startswith("<details"):
            is_open = " open" in passage.partition(">")[0]
            explained.append(explained[-1] if is_open else set(explained[-1]))
        elif passage.startswith("</details"):
            explained.pop()
        new = terms_in(html.unescape(NOT_PROSE.sub(" ", passage)), but=explained[-1])
        explained[-1].update(new)
        passages.append(passage)
        if new:
            passages.append(f'<ul class="terms">{"".join(map(DEFINITION.format, new))}</ul>\n')
    return "".join(passages)
