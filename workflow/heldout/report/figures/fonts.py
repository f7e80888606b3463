"""Fonts for the scripts that matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

OWN_FONT = "DejaVu Sans"


@cache
def _letters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):
        font = FT2Font(path)
        # A font of coloured bitmaps cannot be drawn at any size.
        return frozenset(font.get_charmap()) if font.scalable else frozenset()
    return frozenset()


@cache
def _installed_font_with(letter: str) -> str | None:
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Regular" not in path, path)):
        if ord(letter) in _letters(path):
            font_manager.fontManager.addfont(path)
            return FT2Font(path).family_name
    return None


def choose_fonts(texts: list[Text]) -> str:
    """Gives each text the installed fonts that it needs, and returns the letters that none has."""
    own = _letters(str(font_manager.findfont(OWN_FONT)))
    missing = ""
    for text in texts:
        lacking = [letter for letter in text.get_text() if ord(letter) not in own and letter.isprintable()]
        fonts = {letter: _installed_font_with(letter) for letter in lacking}
        if found := sorted(set(filter(None, fonts.values()))):
            text.set_fontfamily([OWN_FONT, *found])
        missing += "".join(letter for letter, font in fonts.items() if font is None)
    return "".join(dict.fromkeys(missing))


def missing_font_note(letters: str) -> str:
    return (
        f"A font is missing: none that is installed has “{letters[:12]}”, so boxes stand in for them. "
        "Install the Noto font of that script (for Chinese, Japanese or Korean, Noto Sans CJK) and delete "
        "this page to have it drawn again. The SVG keeps them as text."
    )
