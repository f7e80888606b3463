"""The manual's pages, and the examples in them. docs/development.md gives the conventions."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from studies import ROOT

PAGES = [
    *("README.md", "config/README.md", "data/samples/README.md"),
    *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md")),
]
FENCE = re.compile(
    r"^(?P<not_run> *<!-- not run: .+ -->\n)?(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>.*)\n"
    r"(?P<text>(?s:.*?))^ *(?P=fence) *$",
    re.MULTILINE,
)
HERE_DOCUMENT = re.compile(r"<<'?(\w+)'?\n.*?^\1$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    is_run: bool

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """The path that a comment on its first line gives."""
        match = re.match(r"# (\S+\.yaml)\n", self.text)
        return match and Path(match[1])

    @property
    def keys(self):
        return YAML(typ="safe", pure=True).load(self.text)

    @property
    def as_dataset(self):
        """With the two required keys, where it leaves them out."""
        required = {"source": {"path": "table.csv"}, "models": {"m": {"formula": "y ~ x"}}}
        return self.keys if "extends" in self.keys else required | self.keys


@cache
def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(language=None, pages=PAGES):
    found = [
        Block(
            page=page,
            line=text_of(page).count("\n", 0, match.start("fence")) + 1,
            language=match["language"].strip(),
            text=re.sub(rf"(?m)^{match['indent']}", "", match["text"]),
            is_run=not match["not_run"],
        )
        for page in pages
        for match in FENCE.finditer(text_of(page))
    ]
    return [block for block in found if language in (None, block.language)]


def prose_of(page):
    return FENCE.sub("", text_of(page))


def spans_of(page):
    """The code in its running text and tables."""
    return [" ".join(span.replace(r"\|", "|").split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def commands_in(script):
    """The words of each simple command, without its redirections and variables."""
    commands = []
    for line in HERE_DOCUMENT.sub("", script).replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        commands.append([])
        for word in words:
            if word in ("&&", "||", "|", ";"):
                commands.append([])
            elif word in (">", ">>", "<"):
                next(words)
            elif commands[-1] or not re.match(r"[A-Z_]+=", word):
                commands[-1].append(word)
    return list(filter(None, commands))
