"""Models that are no GLM, whose parameters are fitted together: ordinal, zero-inflated and the like."""
