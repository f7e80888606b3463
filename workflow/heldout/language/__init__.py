"""The one safe grammar of expressions and formulas."""
