"""Any text as LaTeX or Markdown that shows that text, on one line."""

import re
import unicodedata

from pylatexenc.latexencode import get_builtin_uni2latex_dict

# Many of pylatexenc's commands need a package. Those for these characters need none.
WITHOUT_PACKAGES = re.compile(
    "(?![ŉƕƞΐ‑‵])[ -ɏ\u0370-\u03d1ϕϖϱϵ\u2000-\u20cf"
    "℃℉ℏℓ№℗℘℞℠™℧℮ℵ←↑→↓↔↕↖↗↘↙↦↩↪⇌⇐⇑⇒⇓⇔⇕∀∂∃∆∇∈∉∋∌∏∑−∓∕∗∘∙√∛∜∝∞∠∣∥∧∨∩∪∫∮∶∷∼≁≃≄≅≇≈≉≍≐≔≠≡≢≤≥≪≫≺≻≼≽"
    "⊂⊃⊄⊅⊆⊇⊕⊖⊗⊘⊙⊢⊣⊤⊥⋀⋁⋂⋃⋄⋅⋆⋮⋯⋱⌈⌉⌊⌋△▽○◦◯⟨⟩⟵⟶⟷⟸⟹⟺ﬀﬁﬂﬃﬄ]"
)
LATEX = {
    **{
        chr(code): command
        for code, command in get_builtin_uni2latex_dict().items()
        if WITHOUT_PACKAGES.match(chr(code))
    },
    **{'"': r"\textquotedbl", "`": r"\textasciigrave", "|": r"\textbar", "‑": "-"},
    **{"⩽": r"\ensuremath{\leq}", "⩾": r"\ensuremath{\geq}"},
    # After a row's \\, these would be read as its arguments. They need only the braces.
    **{"[": "[", "]": "]", "*": "*"},
}
# From Cyrillic to Chinese. They are left to the document's own fonts and packages.
OTHER_SCRIPTS = re.compile("[\u0400-\u1cff\u2e80-\ud7ff]")
# Fonts set two of these as one dash or quotation mark. LuaTeX does so even across empty braces.
LIGATURE = re.compile(r"([-,'])(?=\1)")
MARKUP = re.compile(r"[\\`*_\[\]<>|$~&#!^@]|-(?=-)|^[-+](?= )")
LIST_NUMBER = re.compile(r"^(\d+)([.)] )")


def one_line(text: str) -> str:
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(text.split())


def _latex_letter(letter: str) -> str:
    if letter in LATEX:
        return f"{{{LATEX[letter]}}}"
    if letter.isascii() or OTHER_SCRIPTS.match(letter):
        return letter
    # pdfLaTeX stops at a character that nothing has declared, so it is given the code point instead.
    return (
        rf"{{\ifdefined\Umathcode {letter}\else\ifcsname u8:\detokenize{{{letter}}}\endcsname {letter}"
        rf"\else[U+{ord(letter):04X}]\fi\fi}}"
    )


def latex_text(text: str) -> str:
    letters = unicodedata.normalize("NFC", one_line(text))
    return LIGATURE.sub(r"\1{\\kern0pt}", "".join(map(_latex_letter, letters)))


def markdown_text(text: str) -> str:
    return LIST_NUMBER.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", one_line(text)))
