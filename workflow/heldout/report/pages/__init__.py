"""The HTML pages, which lay out the text, tables and figures."""
