"""An encoding of a formula, learned on training rows and replayed on any rows."""
