"""Tables and text for a paper, as LaTeX, Markdown and Word."""
